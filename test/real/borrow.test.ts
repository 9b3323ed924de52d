import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import * as z from "zod/mini";
import { systemClock } from "../../src/kernel/clock.js";
import { isFinal } from "../../src/kernel/frames.js";
import { LOAN } from "../../src/mesh/loans.js";
import { Borrowing } from "../../src/mesh/node/borrowing.js";
import { encodeWav } from "../../src/voice/audio/wav.js";
import { mockLlm } from "../support/mock-llm.js";
import { startMote } from "../support/mote.js";
import { mockSite } from "../support/web.js";

const soon = (check) => vi.waitFor(check, { timeout: 10_000, interval: 2 });
const remote = ({ url }) => ({ LLM_REMOTE_URL: url, LLM_REMOTE_MODEL: "mock" });
const startHub = (settings) => startMote({ WS: true, WS_PORT: 0, HUB: true, ...settings });

async function startNode(hub, settings = {}, options = {}) {
  const { hub: pairing, http } = hub.runtime.hub;
  const link = { HUB_URL: `ws://127.0.0.1:${http.port}`, HUB_TOKEN: pairing.newCode().code };
  const node = await startMote({ ...link, NODE_NAME: "shed", NODE_AREA: "shed", ...settings }, options);
  if (options.isService !== false) await soon(() => expect(node.runtime.node.node.state().connected).toBe(true));
  const peer = () => pairing.peer(node.runtime.node.node.state().id);
  const offer = (frame, send = () => {}) =>
    node.runtime.bus
      .inbox("test")
      .offer(JSON.stringify(frame), { sender: "owner", role: "owner", defaultChat: "test", isSpoken: true, send });
  const speak = (content) =>
    new Promise((resolve) => offer({ type: "message", content }, (frame) => isFinal(frame) && resolve(frame)));
  return { ...node, peer, speak, cancel: () => offer({ type: "cancel" }) };
}

/** The messages that reach a runtime from its nodes. */
function arrivals({ runtime }) {
  const seen = [];
  runtime.bus.tap((event) => event.direction === "in" && event.caller.channel === "node" && seen.push(event));
  return seen;
}

/** A Mote node's own link, for sending what an honest one would not. */
async function bareLink(hub) {
  const join = vi.spyOn(Borrowing.prototype, "join");
  await startNode(hub);
  const [{ link }] = join.mock.lastCall;
  join.mockRestore();
  return link;
}

describe("a node that borrows", () => {
  it("streams the hub's answer, keeps plain commands, and says so when the hub is away", async () => {
    const llm = await mockLlm(["Paris is the capital. It lies on the Seine.", "Madrid."]);
    const hub = await startHub(remote(llm));
    const seen = arrivals(hub);
    const node = await startNode(hub);
    const fan = node.add("switch", "Fan");

    expect(await node.say("what is the capital of France?")).toMatchObject({
      tier: "remote",
      content: expect.stringMatching(/Seine/),
    });
    expect(node.frames).toContainEqual(
      expect.objectContaining({ type: "delta", content: expect.stringMatching(/^Paris/) }),
    );
    expect(await node.say("turn on the fan")).toMatchObject({ tier: "reflex" });
    expect((await node.say("/help")).tier).toBe("command");
    expect(seen.map(({ caller }) => caller)).toMatchObject([
      { role: "member", area: "shed", sender: node.peer().member.id },
    ]);

    await node.say("/new");
    await node.say("and the capital of Spain?");
    expect(JSON.stringify(llm.requests[1])).not.toContain("France");

    await node.say("/model local-only");
    expect((await node.say("tell me a story")).content).not.toMatch(/hub/);
    expect(seen).toHaveLength(2);

    await hub.runtime.stop();
    await soon(() => expect(node.runtime.node.node.state().connected).toBe(false));
    expect(await node.say("tell me a story", { chat: "b" })).toMatchObject({
      code: "unavailable",
      content: expect.stringMatching(/hub is away/),
    });
    await node.say("turn off the fan", { chat: "b" });
    expect(fan.sent).toMatchObject([{ verb: "on" }, { verb: "off" }]);
  });

  it.each([false, true])("reaches the hub's devices and keeps track of 'it' (own model: %s)", async (hasModel) => {
    const own = await mockLlm(() => "A joke.");
    const hub = await startHub();
    const kitchen = hub.add("light", "Kitchen Light", { area: "kitchen" });
    const node = await startNode(hub, hasModel ? remote(own) : {});
    const light = node.add("light", "Bench Light", { area: "shed" });

    await node.say("turn on the bench light");
    expect(await node.say("turn on the kitchen light")).toMatchObject({ actions: [{ outcome: "confirmed" }] });
    expect((await node.say("/undo")).content).toMatch(/hub did that/);
    await node.say("set it to 40%");
    await node.say("brighter");
    await node.say("turn it off");
    await node.say("undo that");
    expect(kitchen.sent.map(({ verb }) => verb).slice(0, 4)).toEqual(["on", "set", "set", "off"]);
    expect(kitchen.sent).toHaveLength(5);
    expect(light.sent).toHaveLength(1);
    expect((await node.say("is the kitchen light on?")).content).toMatch(/Kitchen Light/);

    // The hub calls back into the node that is waiting for it.
    await soon(() => expect(hub.runtime.home.devices).toHaveLength(2));
    await node.say("turn off the bench light and the kitchen light");
    expect([light, kitchen].map(({ sent }) => sent.at(-1).verb)).toEqual(["off", "off"]);
    await node.say("tell me a joke");
    expect(own.requests).toHaveLength(hasModel ? 1 : 0);
  });

  it("failure mode 26: takes the lamp of its own room, and passes the answer to a question on", async () => {
    const hub = await startHub();
    const [den, hall] = ["den", "hall"].map((area) => hub.add("light", "Lamp", { area }));
    const inDen = await startNode(hub, { NODE_AREA: "den" });
    const porch = inDen.add("light", "Lamp", { area: "porch" });
    await inDen.say("lamp off");
    expect([den, hall, porch].map(({ sent }) => sent.length)).toEqual([1, 0, 0]);
    expect(await hub.say("lamp off")).toMatchObject({ expects: "answer" });
    inDen.peer().member.area = "hall";
    await inDen.say("lamp on");
    expect(hall.sent).toHaveLength(1);

    const inHall = await startNode(hub, { NODE_AREA: "hall" });
    const ceiling = inHall.add("light", "Ceiling Light", { area: "hall" });
    await inHall.say("turn on the lamp");
    expect([ceiling.sent.length, hall.sent.splice(1).length]).toEqual([0, 1]);
    for (const role of ["guest", "none"]) {
      hub.runtime.config.HUB_NODE_ROLE = role;
      await inHall.say("turn on the lamp");
    }
    expect(ceiling.sent).toHaveLength(2);
    hub.runtime.config.HUB_NODE_ROLE = "member";

    const nowhere = await startNode(hub, { NODE_AREA: "" });
    const fan = nowhere.add("switch", "Fan");
    expect(await nowhere.say("lamp off")).toMatchObject({ expects: "answer" });
    await nowhere.say("the hall one");
    expect(hall.sent).toHaveLength(2);
    await nowhere.say("/new");
    await nowhere.say("lamp on");
    await nowhere.say("turn on the fan");
    await nowhere.say("the hall one");
    expect([fan.sent.length, hall.sent.length]).toEqual([1, 2]);
  });

  it("failure mode 31: acts and answers once for speech that two nodes heard", async () => {
    let aheadMs = 0;
    const clock = { ...systemClock, uptimeMs: () => aheadMs };
    const hub = await startMote({ WS: true, WS_PORT: 0, HUB: true }, { clock });
    const state = { value: "heat", target: 20 };
    const heat = hub.add("climate", "Thermostat", { verbs: ["temperature"], reports: ["target"], state });
    const [den, hall] = ["den", "hall"].map((area) => hub.add("light", "Lamp", { area }));
    const [a, b] = [await startNode(hub), await startNode(hub)];

    const first = a.speak("make it two degrees warmer");
    await soon(() => expect(heat.sent).toHaveLength(1));
    aheadMs += 150;
    expect(await b.speak("Make it two degrees warmer.")).toMatchObject({ type: "response", content: "" });
    heat.report({ target: 22 });
    expect((await first).content).toMatch(/22/);
    expect(heat.sent).toHaveLength(1);

    aheadMs += 3000;
    await Promise.all([a.speak("turn on the den lamp"), b.speak("turn on the hall lamp")]);
    expect([den.sent.length, hall.sent.length]).toEqual([1, 1]);
    void b.speak("make it two degrees warmer");
    await soon(() => expect(heat.sent).toHaveLength(2));
  });

  it("cancels on the hub, never sends twice, and gets notices after a reconnect", async () => {
    const llm = await mockLlm(() => "hang");
    const hub = await startHub(remote(llm));
    const seen = arrivals(hub);
    const ends = [];
    hub.runtime.bus.tap(({ frame }) => frame && isFinal(frame) && ends.push(frame.code));
    // Only the wait before dialling again is this short and this uneven.
    const after = (ms, then) => systemClock.after(ms < 1500 && ms % 1 ? 1 : ms, then);
    const node = await startNode(hub, {}, { clock: { ...systemClock, after } });

    const cancelled = node.say("tell me a story");
    await soon(() => expect(llm.requests).toHaveLength(1));
    node.cancel();
    expect(await cancelled).toMatchObject({ code: "cancelled", content: "Cancelled." });

    const lost = node.say("tell me another story");
    await soon(() => expect(llm.requests).toHaveLength(2));
    const old = node.peer();
    old.link.cut("a test");
    const [{ caller }] = seen;
    expect(await hub.runtime.bus.notify(caller, "Too early.")).toBe(false);
    expect((await lost).content).toMatch(/unknown/);
    await soon(() => expect(node.runtime.node.node.state().connected).toBe(true));
    expect([seen.length, ends]).toEqual([2, ["cancelled", "cancelled"]]);

    expect(await hub.runtime.bus.notify(caller, "The tea is ready.")).toBe(true);
    expect(node.frames.at(-1)).toMatchObject({ type: "notice", content: "The tea is ready.", chat_id: "test" });
    node.runtime.bus.inbox("test").onNotice(async () => false);
    expect(await hub.runtime.bus.notify(caller, "Nobody is there.")).toBe(false);
  });

  it("says that it was the hub that stopped a request", async () => {
    const llm = await mockLlm(() => "hang");
    const hub = await startHub(remote(llm));
    const asked = (await startNode(hub)).say("tell me a story");
    await soon(() => expect(llm.requests).toHaveLength(1));
    await hub.runtime.stop();
    expect((await asked).content).toBe("The hub says: Mote is shutting down.");
  });

  it("joins for a one-off command only when that needs the hub", async () => {
    const hub = await startHub();
    const kitchen = hub.add("light", "Kitchen Light", { area: "kitchen" });
    const node = await startNode(hub, {}, { isService: false });
    node.add("switch", "Fan");
    await node.say("turn on the fan");
    expect(node.runtime.node).toBeUndefined();
    await node.say("turn on the kitchen light", { channel: "hub" });
    expect(node.runtime.node).toBeUndefined();
    await node.say("turn on the kitchen light");
    expect(kitchen.sent).toHaveLength(1);
  });
});

describe("a hub that lends", () => {
  it("shows its model the tools of a few nodes, and of many only those that are meant", async () => {
    const llm = await mockLlm(() => "Fine.");
    const { runtime, say } = await startMote({ ...remote(llm), LLM_REMOTE_CONTEXT: 128_000 });
    const lend = (node, effect = "read") => {
      const tool = { name: `${node}__probe`, description: "Probes.", effect, input: z.object({}), keywords: [node] };
      runtime.registry.lend([{ ...tool, run: () => "" }]);
    };
    const shown = async (text) => {
      await say(text, { chat: text });
      return JSON.stringify(llm.requests.at(-1)).match(/\w+(?=__probe)/g);
    };
    lend("shed");
    expect(await shown("tell me a story")).toEqual(["shed"]);
    for (let n = 0; n < 200; n++) lend(`pi${n}`, n % 2 ? "act" : "read");
    expect(await shown("tell me a joke")).toBeNull();
    expect(await shown("how are things on pi8?")).toEqual(["pi8"]);
    expect(await shown("/plan an overhaul of pi7")).toEqual(["pi7"]);
  });

  it("holds a node to its role, its share of the inbox, and plain requests", async () => {
    const hub = await startHub(remote(await mockLlm(() => "hang")));
    const devices = [hub.add("lock", "Front Door"), hub.add("light", "Lamp")];
    const link = await bareLink(hub);
    let job = 0;
    const ask = (text, more) =>
      link.request(LOAN.ask, { job: ++job, text, chat: "c", role: "owner", thread: "unbroken", ...more });

    expect((await ask("unlock the front door")).content).toMatch(/owner's approval/);
    expect((await ask("turn on the lamp", { role: "guest" })).content).toMatch(/guest/);
    expect(devices.flatMap(({ sent }) => sent)).toEqual([]);
    await expect(ask(" \n/sessions")).rejects.toThrow(/commands/);
    for (const chat of "abcd") ask("tell me a story", { chat }).catch(() => {});
    await expect(ask("turn on the lamp")).rejects.toThrow(/Too many/);
    expect((await hub.say("turn on the lamp")).type).toBe("response");

    for (const job of [1, 2]) await link.request(LOAN.record, { job, audio: "AAAA" });
    await expect(link.request(LOAN.record, { job: 3, audio: "AAAA" })).rejects.toThrow(/too much/);
    hub.runtime.config.HUB_NODE_ROLE = "none";
    await expect(ask("turn on the lamp")).rejects.toThrow(/HUB_NODE_ROLE/);
    await expect(link.request(LOAN.record, { job: 1, audio: "AAAA" })).rejects.toThrow(/HUB_NODE_ROLE/);
  });

  it("hears and speaks for a node, and keeps overheard speech from a service", async () => {
    const samples = Int16Array.from({ length: 70_000 }, (_, n) => n % 9000);
    const service = await mockSite(({ url }, response) =>
      url.endsWith("speech") ? response.end(encodeWav({ rate: 16_000, samples })) : { text: "hello there" },
    );
    const hub = await startHub({ STT: service.url, TTS: service.url });
    const node = await startNode(hub, { STT: "hub", TTS: "hub" });
    const voice = await node.runtime.voice();
    const { signal } = new AbortController();
    const utterance = { samples, speechFrames: 50 };

    expect(() => voice.speech.expectModels()).not.toThrow();
    vi.spyOn((await hub.runtime.voice()).speech.engine, "transcribe").mockResolvedValue("other talk");
    expect(await voice.speech.transcribe({ ...utterance, isPrivate: true }, signal)).toBe("other talk");
    expect(service.seen).toEqual([]);
    const cut = new AbortController();
    const dropped = voice.speech.transcribe(utterance, cut.signal);
    const heard = Promise.all([1, 2, 3].map(() => voice.speech.transcribe(utterance, signal)));
    cut.abort(new Error("stopped"));
    await expect(dropped).rejects.toThrow("stopped");
    expect(await heard).toEqual(Array(3).fill("hello there"));
    const [borrowed, own] = await Promise.all(
      [node, hub].map(async ({ runtime }) => encodeWav(await (await runtime.voice()).soundOf("Hello.", signal))),
    );
    expect([borrowed.length > samples.byteLength, borrowed.equals(own)]).toEqual([true, true]);

    const played = [];
    const station = {
      name: "den",
      async *listen(leaving) {
        yield* await delay(60_000, [], { signal: leaving });
      },
      async play(sounds) {
        for await (const sound of sounds) played.push(sound.samples.length);
      },
    };
    voice.converse(station);
    const notify = (chat) => node.runtime.bus.notify({ channel: "voice", sender: "speaker", chat }, "Tea is ready.");
    expect([await notify("hall"), await notify("den")]).toEqual([false, true]);
    expect(played.reduce((sum, length) => sum + length)).toBe(samples.length);

    await hub.runtime.stop();
    await soon(() => expect(node.runtime.node.node.state().connected).toBe(false));
    await expect(voice.speech.transcribe(utterance, signal)).rejects.toThrow(/hub is away/);
    expect(await notify("den")).toBe(false);
  });
});
