import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Bus } from "../../src/kernel/bus.js";
import { systemClock } from "../../src/kernel/clock.js";
import { MoteError } from "../../src/kernel/errors.js";
import wyomingSpeech from "../../src/voice/wyoming/client.js";
import { monoAt, Peer } from "../../src/voice/wyoming/peer.js";
import { satellite } from "../../src/voice/wyoming/satellite.js";
import { serveWyoming } from "../../src/voice/wyoming/server.js";
import { wyomingWaker } from "../../src/voice/wyoming/wake.js";
import { EventReader, encodeEvent } from "../../src/voice/wyoming/wire.js";
import { fakeClock, freePort, memoryLog, testConfig } from "../support/basics.js";
import { seeded } from "../support/seeded.js";

const until = (check) => vi.waitFor(check, { interval: 2, timeout: 10_000 });
const baseOf = async (settings = {}) => ({ config: await testConfig(settings), clock: fakeClock(), log: memoryLog() });

function testSignal() {
  const abort = new AbortController();
  onTestFinished(() => abort.abort());
  return abort.signal;
}
const peerOn = (socket) => new Peer(socket, { clock: systemClock, patienceMs: 20_000, signal: testSignal() });

/** A server that answers each type of event with what `script` has for it. */
async function mock(script) {
  const seen = { events: [], peers: [], types: () => seen.events.map(({ type }) => type) };
  const signal = testSignal();
  const server = createServer(async (socket) => {
    const peer = new Peer(socket, { clock: systemClock, patienceMs: 20_000, signal });
    seen.peers.push(peer);
    const next = () => peer.read().catch(() => peer.close());
    for (let event = await next(); event; event = await next()) {
      seen.events.push(event);
      for (const answer of script[event.type] ?? []) peer.post(...answer);
    }
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { ...seen, url: `tcp://127.0.0.1:${server.address().port}` };
}

async function* stream(items) {
  yield* items;
}

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

describe("the framing", () => {
  const readerOf = (...chunks) => new EventReader(stream(chunks.map((chunk) => Buffer.from(chunk))), 1024);

  it("gives the same events however the bytes are cut", async () => {
    const below = seeded(7).below;
    for (let round = 0; round < 60; round++) {
      const events = Array.from({ length: 1 + below(4) }, () => ({
        type: `t${below(9)}`,
        data: { text: 'é\n灯"{'.repeat(below(9)), none: null },
        payload: Buffer.from(Array.from({ length: below(3) * below(200) }, () => below(256))),
      }));
      const bytes = Buffer.concat(events.map(({ type, data, payload }) => encodeEvent(type, data, payload)));
      const chunks = [];
      for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
        chunks.push(bytes.subarray(at, at + below([3, 50, 2000][round % 3])));
      }
      const reader = readerOf(...chunks);
      for (const event of events) expect(await reader.read()).toEqual(event);
      await expect(reader.read()).rejects.toThrow(/closed/);
    }
  });

  it("merges inline data, and takes null for absent", async () => {
    const header = '{"type":"a","data":{"x":1,"y":1},"data_length":7,"payload_length":null}\r\n';
    const reader = readerOf(`${header}{"y":2}{"type":"b","data":null}\n`);
    expect((await reader.read()).data).toEqual({ x: 1, y: 2 });
    expect(await reader.read()).toMatchObject({ type: "b", data: {} });
  });

  it.each([
    ["GET / HTTP", /not the Wyoming/],
    ['{"type":1}\n', /not the Wyoming/],
    ['{"type":"a","payload_length":-1}\n', /not the Wyoming/],
    ['{"type":"a","data_length":2}\n[]', /not the Wyoming/],
    ['{"type":"a","data_length":1025}\n', /larger/],
    ['{"type":"a","payload_length":1e12}\n', /larger/],
    ["{".repeat(1025), /larger/],
    ['{"type":"a","payload_length":4}\nab', /closed/],
  ])("refuses bad input %#", (text, fault) => expect(readerOf(text).read()).rejects.toThrow(fault));
});

describe("the speech clients", () => {
  const options = () => ({ signal: testSignal(), language: "de" });

  it("sends the model, the language and every sample", async () => {
    const server = await mock({ "audio-stop": [["transcript-start"], ["transcript", { text: " Licht an " }]] });
    const speech = wyomingSpeech(await baseOf({ STT: server.url, STT_MODEL: "tiny" }));
    const samples = Int16Array.from({ length: 3000 }, (_, index) => index).subarray(5);
    expect(await speech.transcribe(samples, options())).toBe("Licht an");
    expect(server.events[0].data).toEqual({ name: "tiny", language: "de" });
    const sent = Buffer.concat(server.events.map(({ payload }) => payload));
    expect(sent.equals(Buffer.from(samples.slice().buffer))).toBe(true);
  });

  it("joins a sample that two chunks share", async () => {
    const chunk = (...bytes) => ["audio-chunk", monoAt(22050), Buffer.from(bytes)];
    const server = await mock({ synthesize: [chunk(1, 0, 2), chunk(1, 3, 0), ["audio-stop"]] });
    const speech = wyomingSpeech(await baseOf({ TTS: server.url, TTS_VOICE: "low" }));
    const sounds = await collect(speech.synthesize("Hi", options()));
    expect(sounds.flatMap(({ samples }) => [...samples])).toEqual([1, 258, 3]);
    expect(server.events[0].data).toEqual({ text: "Hi", voice: { name: "low" } });
  });

  it("names a server's error, its absence and its silence, and stops on abort", async () => {
    const server = await mock({ synthesize: [["error", { text: "no such voice" }]] });
    const base = await baseOf({ TTS: server.url, STT: `tcp://127.0.0.1:${await freePort()}` });
    const speech = wyomingSpeech(base);
    const hear = (more) => speech.transcribe(new Int16Array(8), { ...options(), ...more }).catch(String);
    await expect(collect(speech.synthesize("Hi", options()))).rejects.toThrow(/no such voice.*TTS_VOICE/);
    expect(await hear()).toMatch(/ECONNREFUSED.*STT/);

    base.config.STT = server.url;
    const abort = new AbortController();
    const [silent, stopped] = [hear(), hear({ signal: abort.signal })];
    await until(() => expect(server.types().filter((type) => type === "audio-stop")).toHaveLength(2));
    abort.abort(new Error("enough"));
    expect(await stopped).toMatch(/enough/);
    await base.clock.advance(30_000);
    expect(await silent).toMatch(/did not answer in 30 s/);
  });
});

describe("the wake word client", () => {
  async function start(word) {
    const models = [{ name: "alexa_v0.1" }, { name: "hey_jarvis_v0.1", phrase: null }];
    const server = await mock({ describe: [["info", { wake: [{ models }] }]] });
    const base = await baseOf({ VOICE_WAKE: server.url, VOICE_WAKE_WORD: word });
    const [onWake, warn] = [vi.fn(), vi.fn()];
    const waker = wyomingWaker(base, onWake, warn);
    onTestFinished(() => waker.close());
    await until(() => expect(warn).toHaveBeenCalled());
    return { ...base, server, waker, onWake, warn };
  }

  it("finds the model, wakes once for one word, and comes back after an outage", async () => {
    const { server, clock, onWake, warn } = await start("Hey, Jarvis");
    await until(() => expect(server.events[1]?.data).toEqual({ names: ["hey_jarvis_v0.1"] }));
    await server.peers[0].send("detection");
    await server.peers[0].send("detection");
    await server.peers[0].send("error", { text: "going down" });
    await until(() => expect(warn).toHaveBeenLastCalledWith(expect.stringMatching(/going down/)));
    expect(onWake).toHaveBeenCalledOnce();
    await clock.advance(500);
    await until(() => expect(warn).toHaveBeenLastCalledWith(undefined));
  });

  it("lists the models when the word has none", async () => {
    expect((await start("computer")).warn.mock.lastCall[0]).toMatch(/no model for "computer".*alexa_v0.1/);
  });
});

describe("a satellite", () => {
  async function start(path = "") {
    const server = await mock({ describe: [["info", { satellite: { area: "Hall" } }]], ping: [["pong"]] });
    const base = await baseOf();
    const [warn, heard] = [vi.fn(), []];
    const station = satellite(server.url + path, base, warn);
    const signal = testSignal();
    void (async () => {
      for await (const item of station.listen(signal)) heard.push(item);
    })();
    await until(() => expect(warn).toHaveBeenCalledWith(undefined));
    return { ...base, server, station, heard, warn };
  }

  it("that wakes itself keeps its microphone open until the exchange ends", async () => {
    const { server, station, heard } = await start("/Living%20Room");
    server.peers[0].post("run-pipeline", { start_stage: "asr" });
    server.peers[0].post("audio-chunk", monoAt(16000), Buffer.alloc(2048));
    await until(() => expect(heard).toEqual(["wake", new Int16Array(512), new Int16Array(512)]));
    expect(station).toMatchObject({ area: "Living Room", wakesItself: true });
    const before = server.events.length;
    for (const type of ["woken", "heard", "replying", "heard", "idle", "idle"]) station.show({ type, text: "x" });
    await until(() => expect(server.types().slice(before)).toEqual(["transcribe", "synthesize", "transcript"]));
  });

  it("is played to at the pace of speech, until it says that it has played", async () => {
    const { server, station, clock } = await start();
    const isDone = vi.fn();
    station.play(stream([{ rate: 16000, samples: new Int16Array(16000) }]), testSignal()).then(isDone);
    await until(() => expect(server.types().filter((type) => type === "audio-chunk")).toHaveLength(8));
    await clock.advance(4000);
    await until(() => expect(server.types()).toContain("audio-stop"));
    expect(isDone).not.toHaveBeenCalled();
    server.peers[0].post("played");
    await until(() => expect(isDone).toHaveBeenCalled());
  });

  it("gives its own room, and is dialled again when it goes", async () => {
    const { server, station, clock, warn } = await start();
    expect(station.area).toBe("Hall");
    server.peers[0].close();
    await until(() => expect(warn).toHaveBeenLastCalledWith(expect.stringMatching(/VOICE_SATELLITES/)));
    await expect(station.play(stream([]), testSignal())).rejects.toThrow(/not connected/);
    await clock.advance(500);
    await until(() => expect(warn).toHaveBeenLastCalledWith(undefined));
  });
});

describe("the conversation agent", () => {
  async function start() {
    const base = await baseOf({ WYOMING_PORT: await freePort() });
    const callers = [];
    const handle = async ({ text, caller }) => {
      callers.push(caller);
      if (text === "fail") throw new MoteError("unavailable", "No model.");
      return { type: "response", tier: "reflex", content: "Fine.", expects: text === "vague" ? "answer" : undefined };
    };
    const inbox = new Bus({ ...base, redact: String, admit() {}, handle }).inbox("wyoming");
    const options = { ...base, inbox, status: { up() {} }, areaOf: (id) => ({ a: "Den" })[id] };
    onTestFinished((await serveWyoming(options)).stop);
    const dial = () => connect(base.config.WYOMING_PORT, "127.0.0.1");
    const ask = (text, context) => peerOn(dial().end(encodeEvent("transcript", { text, context }))).read();
    return { ...base, options, callers, dial, ask };
  }

  it("answers as a member in the device's room, and gives an error as not handled", async () => {
    const { ask, callers } = await start();
    expect(await ask("hi", { device_id: "a" })).toMatchObject({ type: "handled", data: { text: "Fine." } });
    expect(callers[0]).toMatchObject({ channel: "wyoming", role: "member", area: "Den" });
    expect(await ask("fail", null)).toMatchObject({ type: "not-handled", data: { text: "No model." } });
    expect((await ask(" ")).type).toBe("not-handled");
  });

  it("takes an answer from the device that was asked, even in a new conversation", async () => {
    const { ask, callers } = await start();
    for (const turn of ["vague 1 a", "other 2 b", "answer 3 a", "more 3 a", "fresh 4 a"]) {
      const [text, conversation_id, satellite_id] = turn.split(" ");
      await ask(text, { conversation_id, satellite_id });
    }
    expect(callers.map(({ chat }) => chat)).toEqual(["1", "2", "1", "1", "4"]);
  });

  it("hangs up on garbage and on idleness, and only there", async () => {
    const { dial, clock } = await start();
    const [good, bad] = [peerOn(dial()), peerOn(dial().end("hello\n"))];
    expect(await bad.read()).toMatchObject({ type: "error", data: { code: "bad_frame" } });
    await good.send("ping", { text: "x" });
    expect(await good.read()).toMatchObject({ type: "pong", data: { text: "x" } });
    await clock.advance(60_000);
    await expect(good.read()).rejects.toThrow(/closed/);
  });

  it("says that its port is taken", async () => {
    await expect(serveWyoming((await start()).options)).rejects.toThrow(/is taken.*WYOMING_PORT/);
  });
});
