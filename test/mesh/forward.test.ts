import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Forwarding } from "../../src/mesh/hub/forwarding.js";
import { quote } from "../../src/mesh/hub/forwarding-tool.js";
import { Link } from "../../src/mesh/link.js";
import { forwardedChat } from "../../src/mesh/node/forwarded-chat.js";
import { fakeClock } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { startMote } from "../support/mote.js";
import { linkPair, wirePair } from "./support.js";

const signal = new AbortController().signal;
const settled = () => new Promise(setImmediate);

async function start(settings) {
  const [mote, clock] = [await startMote(settings), fakeClock()];
  const { config, log, bus, registry, home } = mote.runtime;
  return { ...mote, clock, config, bus, parts: { config, log, bus, registry, home, clock, warn() {} } };
}

/** A link whose far end is played by the test, in raw frames. */
function rawLink(clock) {
  const [near, far] = wirePair();
  far.listen({ frame() {}, closed() {} });
  return { link: new Link(near, { clock }), sent: near.sent, write: (text) => far.send(text) };
}

/** A hub on whose channels someone is in the chats `a` and `chat`. */
async function startHub() {
  const hub = await start();
  const [forwarding, notices] = [new Forwarding(hub.parts), []];
  for (const channel of ["cli", "websocket", "mqtt"]) {
    hub.bus
      .inbox(channel)
      .onNotice(async ({ content }, to) => /^(a|chat)$/.test(to.chat) && notices.push({ ...to, content }) > 0);
  }
  function join(dialect, raw = rawLink(hub.clock)) {
    const peer = { member: { id: "1", name: "shed", dialect }, link: raw.link };
    forwarding.join(peer);
    async function forward(channel, chat_id, content, rest) {
      const params = { payload: { channel, chat_id, content, ...rest } };
      raw.write(JSON.stringify({ type: "req", id: "r", method: "chat.forward", params }));
      await settled();
      return raw.sent.at(-1);
    }
    return { ...raw, peer, forward };
  }
  return { ...hub, forwarding, notices, join };
}

async function startNode(settings) {
  const node = await start(settings);
  const unit = forwardedChat(node.parts);
  function join(dialect, raw = rawLink(node.clock)) {
    unit.join({ link: raw.link, dialect });
    return raw;
  }
  return { ...node, join };
}

describe("a hub", () => {
  it("sends out an openvela node's message under its name, and never runs it", async () => {
    const { join, notices, add } = await startHub();
    const fan = add("switch", "Fan");
    const { write, sent, forward } = join("openvela");
    write(
      '{"type":"req","id":"r3","method":"chat.forward","params":{"payload":{"channel":"websocket","chat_id":"a","content":"turn on the fan"}}}',
    );
    await settled();
    expect(sent).toEqual([{ type: "res", id: "r3", ok: true, payload: { type: "ok" } }]);
    await forward("cli", "console", "x".repeat(5000));
    await forward("mqtt", "a", "hi");
    expect(notices).toEqual([
      { channel: "websocket", sender: "owner", chat: "a", content: 'Node shed says: "turn on the fan"' },
      { channel: "cli", sender: "owner", chat: "chat", content: `Node shed says: "${"x".repeat(1999)}…"` },
      { channel: "mqtt", sender: "owner", chat: "a", content: 'Node shed says: "hi"' },
    ]);
    expect(fan.sent).toEqual([]);
  });

  it("says why it has not sent a message out, and a new link buys no more of them", async () => {
    const { join, notices, config, clock } = await startHub();
    const codeOf = async (...message) => (await join("openvela").forward(...message)).error?.code;
    for (const [channel, chat] of [
      ["feishu", "a"],
      ["websocket", "b"],
      ["hub", "0:hub:a"],
    ]) {
      expect((await join("openvela").forward(channel, chat, "hi")).error.message).toMatch(/^Nobody got it/);
    }
    expect([await codeOf("cli", "a", " "), await codeOf("cli", "a", 5)]).toEqual(["INVALID", "BAD_FRAME"]);
    for (let n = 0; n < 17; n++) await codeOf("cli", "a", "hi");
    expect(await codeOf("cli", "a", "hi")).toBe("BUSY");
    await clock.advance(60_000);
    expect(await codeOf("cli", "a", "hi")).toBeUndefined();
    config.HUB_NODE_ROLE = "none";
    expect([await codeOf("cli", "a", "hi"), notices.length]).toEqual(["REFUSED", 18]);
  });

  it("shows what a call has left to be said, and does not count a Mote's retries against it", async () => {
    const { join, notices, log } = await startHub();
    const { forward } = join("mote");
    for (let n = 0; n < 25; n++) expect((await forward("hub", "0:cli:b", "hi")).error.code).toBe("UNAVAILABLE");
    await forward("hub", "6f871b1d912d key 7", "Time is up.", { notice: true });
    expect(notices).toMatchObject([{ channel: "cli", chat: "chat", content: 'Node shed says: "Time is up."' }]);
    expect(log.join()).not.toContain("nobody got");
  });

  it("keeps any text on one line, inside its quotes", () => {
    const text = fc.string({ unit: fc.constantFrom(...'a?" \n\r\u2028\u202e\u001b\u0085”') });
    const isQuoted = (words) => /^Node shed says: "[a?' ]*"$/.test(quote({ name: "shed" }, words));
    fc.assert(fc.property(text, isQuoted), { seed: 1 });
  });

  it("gives each say its own reply, and takes neither a late reply nor a notice for it", async () => {
    const { join, forwarding, clock, notices } = await startHub();
    const { peer, sent, forward } = join("mote");
    const say = (text) => ({ reply: forwarding.say(peer, text, signal), chat: sent.at(-1).payload.chat_id });
    const slow = say("slow");
    await clock.advance(30_000);
    const [one, two] = [say("one"), say("two")];
    await forward("hub", slow.chat, "late");
    await forward("hub", one.chat, "stuck", { notice: true });
    await forward("hub", two.chat, "2");
    await forward("hub", one.chat, "1");
    const lost = say("lost");
    peer.link.cut("it went silent");
    expect(await Promise.all([slow, one, two, lost].map(({ reply }) => reply))).toEqual([
      undefined,
      "1",
      "2",
      undefined,
    ]);
    expect(notices.map(({ content }) => content)).toEqual(['Node shed says: "late"', 'Node shed says: "stuck"']);
    await expect(forwarding.say(peer, "hi", signal)).rejects.toThrow("shed is offline");
  });

  it("has node_say for an owner, while some node can take it", async () => {
    const { join, call, runtime } = await startHub();
    const has = async () => (await runtime.registry.described()).some(({ name }) => name === "node_say");
    join("openclaw");
    expect(await has()).toBe(false);
    const { sent, forward, link } = join("openvela");
    const args = { node: "shed", text: "battery?" };
    expect(await call("node_say", args, { role: "member" })).toMatchObject({ outcome: "refused" });
    expect(await call("node_say", args, { approve: false })).toMatchObject({ needsApproval: true });
    expect((await call("node_say", { ...args, node: "shad" })).text).toContain("Try shed.");
    expect((await call("node_say", { ...args, text: "é".repeat(4000) })).text).toContain("Send less text");
    const said = call("node_say", args);
    const payload = { channel: "hub", chat_id: "0:test:test", content: "battery?" };
    await eventually(() => expect(sent).toEqual([{ type: "event", event: "chat.forward", payload }]));
    await forward("hub", "0:test:test", "80%");
    expect(await said).toMatchObject({ outcome: "done", text: 'Node shed says: "80%"', untrusted: true });
    link.cut("it went silent");
    expect(await has()).toBe(false);
  });
});

describe("a node", () => {
  it("takes an openvela hub's event as a member's input, and replies to the same channel and chat", async () => {
    const { join, add, bus } = await startNode();
    const [fan, callers] = [add("switch", "Fan"), []];
    bus.tap(({ caller }) => callers.push(caller));
    const { write, sent, link } = join("openvela");
    write('{"type":"evt","event":"chat.forward","payload":{"content":"turn on the fan"}}');
    write(
      '{"type":"evt","event":"chat.forward","payload":{"channel":"feishu","chat_id":"oc_1","content":"turn on the fan"}}',
    );
    const payload = { channel: "feishu", chat_id: "oc_1", content: "Turned on the Fan." };
    await eventually(() =>
      expect(sent).toEqual([{ type: "req", id: "1", method: "chat.forward", params: { payload } }]),
    );
    expect([fan.sent.length, callers[0]]).toMatchObject([1, { channel: "hub", role: "member" }]);

    link.cut("it went silent");
    expect(await bus.notify(callers[0], "Tea.")).toBe(false);
    const next = join("openvela");
    const isDelivered = bus.notify(callers[0], "Tea.");
    next.write('{"type":"res","id":"1","ok":true,"payload":{"type":"ok"}}');
    expect([await isDelivered, next.sent[0].params]).toEqual([true, { payload: { ...payload, content: "Tea." } }]);
  });

  it("keeps every frame to an openvela hub under 4096 bytes, and loses nothing before the eighth", async () => {
    const { join, bus } = await startNode();
    const unit = fc.string({ unit: fc.constantFrom(...'a"\n\u0001é中😀'), minLength: 1 });
    const fits = (text, times, chat) => {
      const [{ sent, link }, content] = [join("openvela"), text.repeat(times)];
      void bus.notify({ channel: "hub", sender: "mqtt", chat }, content);
      link.cut("done");
      const whole = sent.map(({ params }) => params.payload.content).join("");
      for (const frame of sent) expect(Buffer.byteLength(JSON.stringify(frame))).toBeLessThan(4096);
      expect(whole === content || (sent.length === 8 && content.startsWith(whole.replace(/…$/, "")))).toBe(true);
    };
    fc.assert(fc.property(unit, fc.integer({ min: 1, max: 3000 }), unit, fits), { seed: 1, numRuns: 20 });
  });
});

it("carries a conversation between two Motes, within the node's offer", async () => {
  const [hub, node] = [await startHub(), await startNode({ NODE_DEVICES: ["*Fan"] })];
  const [roof, heater] = [node.add("switch", "Roof Fan"), node.add("switch", "Heater")];
  node.add("switch", "Door Fan");
  expect(await node.call("hub_say", { text: "Frost." })).toMatchObject({ outcome: "failed" });
  const { links } = linkPair(hub.clock);
  const { peer } = hub.join("mote", { link: links[0] });
  node.join("mote", { link: links[1] });
  const say = (text) => hub.forwarding.say(peer, text, signal);
  expect(await say("turn on the fan")).toMatch(/^Which.*\?$/);
  expect(await say("the roof one")).toBe("Turned on the Roof Fan.");
  await say("turn on the heater");
  expect([roof.sent.length, heater.sent.length]).toEqual([1, 0]);

  expect(await node.call("hub_say", { text: "Frost." })).toMatchObject({ outcome: "done", untrusted: true });
  expect((await node.call("hub_say", { text: "Frost.", chat_id: "b" })).text).toContain("Nobody got it");
  expect(hub.notices).toEqual([{ channel: "cli", sender: "owner", chat: "chat", content: 'Node shed says: "Frost."' }]);
});
