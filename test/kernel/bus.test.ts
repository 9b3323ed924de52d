import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { Bus } from "../../src/kernel/bus.js";
import { abortable, sleep } from "../../src/kernel/clock.js";
import { MoteError } from "../../src/kernel/errors.js";
import { isFinal, readFrame } from "../../src/kernel/frames.js";
import { fakeClock, memoryLog, testConfig } from "../support/basics.js";

const defaults = await testConfig();

/** A bus whose agent does what each message says: wait some ms, hang, refuse, crash, or answer at once. */
function startBus(settings = {}) {
  const [clock, log, frames, inbounds] = [fakeClock(), memoryLog(), [], []];
  async function handle(inbound) {
    const { text, signal, emit } = inbound;
    inbounds.push(inbound);
    emit({ type: "status", content: "working" });
    if (text === "refuse") throw new MoteError("refused", "No, hunter2.");
    if (text === "crash") throw new Error("hunter2");
    if (text === "hang") await abortable(new Promise(() => {}), signal);
    if (/^\d+$/.test(text)) await sleep(clock, Number(text), signal);
    return { type: "response", tier: "reflex", content: text };
  }
  const redact = (text) => text.replace("hunter2", "***");
  const bus = new Bus({ config: { ...defaults, ...settings }, clock, log, redact, admit() {}, handle });
  const offer = (content, chat = "a", { id, send = (frame) => void frames.push(frame), sender = "me" } = {}) =>
    bus
      .inbox("test")
      .offer(JSON.stringify({ type: "message", content, id }), { sender, role: "owner", defaultChat: chat, send });
  const finals = () => frames.filter(isFinal).map(({ code, content }) => code ?? content);
  return { bus, clock, log, frames, inbounds, offer, finals };
}

it("runs one chat in order, and holds no other chat or sender up", async () => {
  const { offer, finals, clock } = startBus();
  offer("500");
  offer("second");
  offer("other chat", "b");
  offer("other sender", "a", { sender: "you" });
  await clock.advance(0);
  expect(finals()).toEqual(["other chat", "other sender"]);
  await clock.advance(500);
  expect(finals().slice(2)).toEqual(["500", "second"]);
});

it("refuses what is past a cap, naming the setting, and has room again later", async () => {
  const { offer, frames, finals, clock } = startBus({ CHAT_DEPTH_MAX: 2, INBOX_DEPTH_MAX: 3 });
  for (const chat of "aaabc") offer("10", chat);
  expect(frames.filter(isFinal).map(({ content }) => content.match(/\w+_MAX/)[0])).toEqual([
    "CHAT_DEPTH_MAX",
    "INBOX_DEPTH_MAX",
  ]);
  await clock.advance(20);
  offer("again", "c");
  await clock.advance(0);
  expect(finals()).toEqual(["busy", "busy", "10", "10", "10", "again"]);
});

it("has room for the next message as soon as a reply is out", async () => {
  const { offer, finals, clock, inbounds } = startBus({ CHAT_DEPTH_MAX: 1 });
  offer("first", "a", { send: (frame) => void (isFinal(frame) && offer("second")) });
  await clock.advance(0);
  expect([finals(), inbounds.length]).toEqual([["second"], 2]);
});

it("drops progress for a slow peer, but never a reply", async () => {
  const { offer, clock } = startBus({ OUTBOX_DEPTH_MAX: 1 });
  const sent = [];
  const send = ({ type }) => new Promise(() => sent.push(type));
  for (const text of ["x", "y"]) offer(text, "a", { send });
  await clock.advance(0);
  expect(sent).toEqual(["status", "response", "response"]);
});

it("lets only notices follow the last frame, and those without its id", async () => {
  const { offer, clock, inbounds, frames } = startBus();
  offer("x", "a", { id: 1 });
  await clock.advance(0);
  inbounds[0].emit({ type: "delta", content: "late" });
  inbounds[0].emit({ type: "notice", content: "jammed" });
  expect(frames.slice(2)).toEqual([{ type: "notice", content: "jammed", chat_id: "a" }]);
});

it("shows both directions to taps, and outlives one that throws", async () => {
  const { bus, offer, clock, finals } = startBus();
  const seen = [];
  bus.tap(() => expect.fail("a broken tap"));
  const untap = bus.tap(({ direction, frame }) => seen.push(frame?.type ?? direction));
  offer("x");
  await clock.advance(0);
  untap();
  offer("y");
  await clock.advance(0);
  expect([seen, finals()]).toEqual([
    ["in", "status", "response"],
    ["x", "y"],
  ]);
});

it("turns faults and deadlines into errors that hold no secret", async () => {
  const { offer, clock, frames, finals } = startBus({ TURN_TIMEOUT_S: 1, MODEL_WAIT_S: 0 });
  for (const text of ["refuse", "crash", "hang"]) offer(text);
  await clock.advance(1000);
  expect(finals()).toEqual(["refused", "internal", "timeout"]);
  expect(JSON.stringify(frames)).not.toContain("hunter2");
});

it("cancels past a full queue, and on closing", async () => {
  const { bus, offer, finals, clock } = startBus({ CHAT_DEPTH_MAX: 2 });
  for (const text of ["hang", "never runs", "/cancel"]) offer(text);
  offer("hang", "b");
  await clock.advance(0);
  expect(finals()).toEqual(["Cancelled.", "cancelled", "cancelled"]);
  await bus.close();
  offer("late");
  expect(finals().slice(3)).toEqual(["cancelled", "busy"]);
});

it("ends every message in exactly one final frame, and answers each chat in order", async () => {
  const text = fc.constantFrom("x", "5", "40", "hang", "refuse", "crash", "/cancel", "", "y".repeat(2000));
  const steps = fc.array(fc.tuple(text, fc.constantFrom("a", "b", "c"), fc.constantFrom(0, 0, 0, 10, 1000)), {
    minLength: 10,
    maxLength: 40,
  });
  const property = fc.asyncProperty(steps, async (messages) => {
    const limits = { CHAT_DEPTH_MAX: 3, INBOX_DEPTH_MAX: 5, FRAME_MAX_KB: 1, TURN_TIMEOUT_S: 1, MODEL_WAIT_S: 0 };
    const { bus, offer, clock, frames } = startBus(limits);
    for (const [id, [content, chat, pauseMs]] of messages.entries()) {
      offer(content, chat, { id });
      if (pauseMs) await clock.advance(pauseMs);
    }
    await bus.close();
    for (const id of messages.keys()) {
      const own = frames.filter((frame) => frame.id === id);
      expect(own.filter(isFinal)).toEqual([own.at(-1)]);
    }
    for (const chat of "abc") {
      const ids = frames.filter(({ chat_id, tier }) => chat_id === chat && tier === "reflex").map(({ id }) => id);
      expect(ids).toEqual(ids.toSorted((a, b) => a - b));
    }
  });
  await fc.assert(property, { seed: 2 });
});

it("finds the address of a huge frame without parsing it", () => {
  const rules = { bytesMax: 1024, defaultChat: "none", lenient: true };
  const content = `say "id": 5 ${"x".repeat(100_000)}`;
  const parse = vi.spyOn(JSON, "parse");
  onTestFinished(() => parse.mockRestore());
  const read = (frame) => readFrame(Buffer.from(JSON.stringify(frame, null, 1)), rules);
  expect(read({ chat_id: 'Küche "2"', content, id: 7 })).toMatchObject({
    address: { chat_id: 'Küche "2"', id: 7 },
    request: { error: { code: "too_large" } },
  });
  expect(read({ content, type: "response" })).toEqual({ address: { chat_id: "none" }, request: { type: "ignored" } });
  expect(Math.max(...parse.mock.calls.map(([text]) => text.length))).toBeLessThan(1024);
});
