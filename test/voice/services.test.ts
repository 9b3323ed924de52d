import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { request } from "../../src/kernel/net/web-client.js";
import { decodeWav, encodeWav } from "../../src/voice/audio/wav.js";
import openAiSpeech from "../../src/voice/services/openai.js";
import volcengineSpeech from "../../src/voice/services/volcengine.js";
import { readFrame } from "../../src/voice/services/volcengine-wire.js";
import { fakeClock, memoryLog, testConfig } from "../support/basics.js";
import { toLoopback } from "../support/web.js";

const KEY = "key-0123456789";
const samples = Int16Array.from({ length: 4000 }, (_, at) => at * 7 - 14_000).subarray(1);
const pcm = Buffer.from(samples.slice().buffer);

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

async function connect(create, settings) {
  const config = Object.assign(await testConfig(), settings);
  const clock = fakeClock();
  const stop = new AbortController();
  const service = create({ config, clock, log: memoryLog(), web: (wanted) => request(wanted, config, toLoopback) });
  const options = { language: "en", signal: stop.signal };
  const say = async () => {
    const sounds = [];
    for await (const sound of service.synthesize('Say "hi"', options)) sounds.push(sound);
    return sounds;
  };
  return { config, clock, stop, say, hear: () => service.transcribe(samples, options) };
}

describe("an OpenAI-compatible server", () => {
  /** `answer(url)` gives a status, a type and a body, or nothing to keep silent. */
  async function serve(answer) {
    const seen = [];
    const server = createServer(async (incoming, response) => {
      const { url, headers } = incoming;
      seen.push({ url, headers, body: Buffer.concat(await incoming.toArray()) });
      const [status, type, body] = answer(url) ?? [];
      if (status) response.writeHead(status, { "content-type": type }).end(body);
    });
    const url = await listen(server);
    return { url, seen, server, ...(await connect(openAiSpeech, { STT: url, TTS: url, STT_KEY: KEY })) };
  }
  const json = (status, value) => [status, "application/json", JSON.stringify(value)];

  test("gets the recording as a WAV file in a form", async () => {
    const { hear, seen } = await serve(() => json(200, { text: " Lights on. " }));
    expect(await hear()).toBe("Lights on.");
    const [{ headers, body }] = seen;
    expect(headers.authorization).toBe(`Bearer ${KEY}`);
    const { file, ...fields } = Object.fromEntries(await new Response(body, { headers }).formData());
    expect(fields).toEqual({ model: "whisper-1", language: "en", response_format: "json" });
    expect(decodeWav(Buffer.from(await file.arrayBuffer()), 1)).toEqual({ rate: 16_000, samples: samples.slice() });
  });

  test("is found however its URL is written", async () => {
    const routes = ["/v1/audio/transcriptions", "/bare/audio/transcriptions", "/x/audio/transcriptions?v=1"];
    const { hear, config, url } = await serve((text) => json(routes.includes(text) ? 200 : 404, { text }));
    const heard = [];
    for (const path of ["/", "/v1/", "/v1/audio/speech", "/bare", routes[2]]) {
      config.STT = url + path;
      heard.push(routes.indexOf(await hear()));
    }
    expect(heard).toEqual([0, 0, 0, 1, 2]);
  });

  test("may speak in WAV or bare samples, whatever it calls them", async () => {
    const wav = encodeWav({ rate: 22_050, samples });
    const unsized = Buffer.from(wav).fill(0xff, 4, 8).fill(0xff, 40, 44);
    const replies = [
      ["audio/mpeg", wav],
      ["audio/wav", unsized],
      ["application/octet-stream", pcm],
      ["audio/pcm;rate=8000", pcm],
    ];
    const { say, seen } = await serve(() => [200, ...replies.shift()]);
    for (const rate of [22_050, 22_050, 24_000, 8000])
      expect(await say()).toEqual([{ rate, samples: samples.slice() }]);
    expect(JSON.parse(seen[0].body)).toEqual({
      model: "tts-1",
      voice: "alloy",
      input: 'Say "hi"',
      response_format: "wav",
    });
    expect(seen[0].headers.authorization).toBeUndefined();
  });

  test.each([
    ["hear", json(401, { error: { message: "Wrong key key-01***" } }), /\(401\)\. Check STT_KEY\.$/],
    ["hear", json(400, { detail: `No model for ${KEY}` }), /No model for \*\*\*\. Check STT and STT_MODEL/],
    ["hear", [200, "text/html", "<p>Log in"], /no transcript/],
    ["hear", json(200, { text: "a".repeat(300_000) }), /sent more than/],
    ["say", json(403, {}), /Set TTS_KEY/],
    ["say", json(503, { error: "Loading" }), /503: Loading\. Try again/],
    ["say", [200, "audio/wav", "ID3 and so on"], /not WAV or PCM/],
    ["say", [200, "audio/wav", "RIFF"], /no usable audio/],
  ])("a fault is explained: %s %#", async (call, reply, message) => {
    await expect((await serve(() => reply))[call]()).rejects.toThrow(message);
  });

  test("is given up when it stays silent, or on abort", async () => {
    const { hear, say, clock, stop, server } = await serve(() => undefined);
    const late = expect(hear()).rejects.toThrow("30 s (SPEECH_TIMEOUT_S)");
    const [, response] = await once(server, "request");
    await Promise.all([clock.advance(30_000), late, once(response, "close")]);
    const said = say();
    stop.abort("stop");
    await expect(said).rejects.toBe("stop");
  });
});

describe("Volcengine", () => {
  function frame(kind, payload, { number, format = 0x10 } = {}) {
    const bytes = Buffer.isBuffer(payload) ? payload : Buffer.from(JSON.stringify(payload));
    const words = Buffer.from(Int32Array.from([number ?? [], bytes.length].flat()).buffer).swap32();
    return Buffer.concat([Buffer.from([0x11, kind, format, 0]), words, bytes]);
  }

  /** Sends `replies` once it has a whole and well-formed request. "close" hangs up. */
  async function serve(replies) {
    const seen = { chunks: [] };
    const server = createServer();
    const verifyClient = ({ req }) => req.headers.authorization === `Bearer;${KEY}`;
    const sockets = new WebSocketServer({ server, verifyClient }).on("connection", (socket, { url }) => {
      const send = (reply) => (reply === "close" ? socket.close() : socket.send(reply));
      socket.on("message", (bytes) => {
        const [head, payload] = [bytes.toString("hex", 0, 4), bytes.subarray(8)];
        const heads = seen.request ? ["11200000", "11220000"] : ["11101000"];
        if (!heads.includes(head) || bytes.readUInt32BE(4) !== payload.length) return socket.terminate();
        if (seen.request) seen.chunks.push(payload);
        else Object.assign(seen, { url, ...JSON.parse(payload) });
        if (url.includes("asr") && head !== "11220000") return;
        replies.forEach(send);
      });
    });
    const settings = { STT: "volcengine", VOLCENGINE_URL: await listen(server), VOLCENGINE_APP_ID: "42", STT_KEY: KEY };
    return { seen, sockets, ...(await connect(volcengineSpeech, settings)) };
  }

  test("hears a recording in chunks, and gives the final text", async () => {
    const result = (sequence, text) => Buffer.from(JSON.stringify({ code: 1000, sequence, result: [{ text }] }));
    const last = frame(0x90, gzipSync(result(-3, "Lights on")), { format: 0x11 });
    const { hear, seen } = await serve([
      frame(0x90, { code: 1000, sequence: 1 }),
      frame(0x90, result(2, "Light")),
      last,
    ]);
    expect(await hear()).toBe("Lights on");
    expect(seen).toMatchObject({
      url: "/api/v2/asr",
      app: { appid: "42", token: KEY, cluster: "volcengine_streaming_common" },
    });
    expect(seen.audio).toEqual({ format: "raw", rate: 16_000, bits: 16, channel: 1, language: "en-US" });
    expect(seen.chunks.map(({ length }) => length)).toEqual([3200, 3200, 1598]);
    expect(Buffer.concat(seen.chunks).equals(pcm)).toBe(true);
  });

  test("speaks in pieces with the same token, even if a frame splits a sample", async () => {
    const audio = (kind, number, bytes) => frame(kind, bytes, { number, format: 0 });
    const ack = Buffer.from([0x11, 0xb0, 0, 0]);
    const { say, seen, config } = await serve([
      ack,
      audio(0xb1, 1, pcm.subarray(0, 5)),
      audio(0xb3, -2, pcm.subarray(5)),
      "close",
    ]);
    Object.assign(config, { TTS_MODEL: "mine", TTS_VOICE: "bright" });
    expect(await say()).toEqual(
      [samples.slice(0, 2), samples.slice(2)].map((part) => ({ rate: 24_000, samples: part })),
    );
    expect(seen).toMatchObject({
      url: "/api/v1/tts/ws_binary",
      app: { token: KEY, cluster: "mine" },
      audio: { voice_type: "bright", encoding: "pcm", sample_rate: 24_000 },
      request: { text: 'Say "hi"', text_type: "plain", operation: "submit" },
    });
  });

  test.each([
    ["hear", [], { STT_KEY: "wrong" }, /401\. Check VOLCENGINE_APP_ID, STT_KEY/],
    ["hear", [], { VOLCENGINE_APP_ID: "" }, /Set VOLCENGINE_APP_ID/],
    ["say", [], { STT: "builtin" }, /Set TTS_KEY/],
    ["hear", [frame(0x90, { code: 1002, message: `bad ${KEY}` })], {}, /1002: bad \*\*\*\./],
    ["say", [frame(0xf0, { message: "no voice" }, { number: 3050 })], {}, /3050: no voice.*TTS_VOICE/],
    ["hear", [frame(0x90, { code: 1000 }).subarray(0, 10)], {}, /damaged frame/],
    ["hear", [frame(0x90, { code: 1000, sequence: 1, result: [{ text: "Turn off" }] }), "close"], {}, /closed the/],
  ])("a fault is explained: %s %#", async (call, replies, settings, message) => {
    const service = await serve(replies);
    Object.assign(service.config, settings);
    await expect(service[call]()).rejects.toThrow(message);
  });

  test("is hung up on when it stays silent, or on abort", async () => {
    const { hear, say, clock, stop, sockets } = await serve([]);
    const late = expect(hear()).rejects.toThrow("SPEECH_TIMEOUT_S");
    const [socket] = await once(sockets, "connection");
    await Promise.all([clock.advance(30_000), late, once(socket, "close")]);
    const said = say();
    stop.abort("stop");
    await expect(said).rejects.toBe("stop");
  });

  test("a frame that is cut short is never read as whole", () => {
    const kinds = fc.constantFrom([0x90], [0x91, 2], [0xb3, -2], [0xf0, 1001]);
    const property = fc.property(kinds, fc.uint8Array(), fc.nat(), ([kind, number], payload, cut) => {
      const whole = frame(kind, Buffer.from(payload), { number });
      expect(readFrame(whole)).toEqual({ kind: kind >> 4, number: number ?? 0, payload: Buffer.from(payload) });
      expect(readFrame(whole.subarray(0, cut % whole.length))).toBeUndefined();
    });
    fc.assert(property, { seed: 53, numRuns: 50 });
  });
});
