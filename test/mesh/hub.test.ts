import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { startHttpPort } from "../../src/kernel/net/http-server.js";
import { Hub } from "../../src/mesh/hub/hub.js";
import { slug } from "../../src/mesh/hub/names.js";
import { MOTE_MARK, plain } from "../../src/mesh/protocol.js";
import { SocketWire } from "../../src/mesh/wire.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { seeded } from "../support/seeded.js";
import { bareNode, fakeNode } from "./fake-node.js";

const defaults = await testConfig({ HUB: true, WS_TOKEN: "the-token-of-the-owner" });
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));
const why = ({ answer }) => `${answer.error?.code}/${answer.error?.details.code}`;
const WAITS = "NOT_PAIRED/PAIRING_REQUIRED";

function setUp(settings = {}, folder = tempFolder()) {
  const parts = { config: { ...defaults, ...settings }, clock: fakeClock(), log: memoryLog(), folder };
  const hub = new Hub(parts);
  const events = [];
  const joined = ({ member, link }) => {
    events.push(`join ${member.name}`);
    link.onEnd(() => events.push(`leave ${member.name}`));
  };
  hub.start([{ join: joined, forget: ({ name }) => events.push(`forget ${name}`) }]);
  onTestFinished(() => hub.stop());
  const pair = async (options) => {
    const node = await fakeNode(hub, { token: hub.newCode().code, ...options });
    return Object.assign(node, { peer: hub.peer(hub.members().at(-1).id) });
  };
  const logged = (pattern) => parts.log.lines.filter((line) => pattern.test(line));
  return { ...parts, hub, events, pair, logged };
}

describe("the handshake", () => {
  it("challenges, and says hello", async () => {
    const { pair, clock } = setUp();
    const { frames, answer, peer } = await pair({ caps: [MOTE_MARK] });
    expect(frames[0]).toMatchObject({ type: "event", event: "connect.challenge", payload: { ts: clock.now() } });
    expect(answer.payload).toMatchObject({ type: "hello-ok", protocol: 4, policy: { tickIntervalMs: 10_000 } });
    expect(answer.payload.features.methods).toContain(MOTE_MARK);
    expect(peer.member).toMatchObject({ name: "shed", dialect: "mote" });
  });

  it.each([
    ["INVALID_REQUEST/PROTOCOL_MISMATCH", { extra: { minProtocol: 2, maxProtocol: 2 } }, 1002],
    ["INVALID_REQUEST/ROLE_NOT_ALLOWED", { extra: { role: "operator" } }],
    ["INVALID_REQUEST/ROLE_NOT_ALLOWED", { extra: { scopes: ["operator.admin"] } }],
    ["INVALID_REQUEST/INVALID_CONNECT", { forge: (params) => delete params.client }],
    ["INVALID_REQUEST/DEVICE_AUTH_NONCE_MISMATCH", { forge: ({ device }) => Object.assign(device, { nonce: "old" }) }],
    ["INVALID_REQUEST/DEVICE_AUTH_SIGNATURE_INVALID", { forge: ({ device }) => Object.assign(device, { id: "ab" }) }],
    ["NOT_PAIRED/DEVICE_IDENTITY_REQUIRED", { key: null }],
  ])("refuses with %s, whatever the code", async (expected, options, closeCode = 1008) => {
    const { hub, logged } = setUp();
    const node = await fakeNode(hub, { token: hub.newCode().code, ...options });
    expect(why(node)).toBe(expected);
    expect(await node.closed).toContain(`(${closeCode} `);
    expect([hub.members(), hub.pending(), logged(/turned away/).length]).toEqual([[], [], 1]);
  });

  it("lets in a node that believes it is 1970, and reports the skew once", async () => {
    const { hub, pair, clock, logged } = setUp();
    const node = await pair({ signedAt: 0 });
    expect(hub.list()[0]).toMatchObject({ online: true, skewS: -clock.now() / 1000 });
    await node.request("node.event", { event: "mote.clock", payloadJSON: '{"now":5000}' });
    expect(hub.list()[0].skewS).toBe(5 - clock.now() / 1000);
    expect(logged(/skew/)).toHaveLength(1);
  });

  it("replaces a node's connection with its next, and takes its new commands", async () => {
    const { hub, pair, events, logged } = setUp();
    const first = await pair();
    await fakeNode(hub, { key: first.key, name: "Other", commands: ["echo", "more"] });
    expect(await first.closed).toMatch(/replaced/);
    expect(events).toEqual(["join shed", "leave shed", "join shed"]);
    expect(hub.list()).toMatchObject([{ name: "shed", online: true, commands: ["echo", "more"] }]);
    expect(logged(/also offers more/)).toHaveLength(1);
  });

  it("nods at OpenClaw's reports, and serves no chat or administration", async () => {
    const node = await setUp().pair();
    const methods = [
      "node.event",
      "node.runnerInventory.update",
      "node.skills.update",
      "chat.send",
      "node.pair.approve",
    ];
    const answers = await Promise.all(methods.map((method) => node.request(method, {})));
    expect(answers.map(({ ok }) => ok)).toEqual([true, true, true, false, false]);
  });
});

describe("pairing", () => {
  it("waits for approval with no write, outlives a restart, and ends at revoking", async () => {
    const { hub, folder, config } = setUp();
    const asked = await fakeNode(hub, { token: config.WS_TOKEN });
    const { key } = asked;
    expect([why(asked), readdirSync(folder)]).toEqual([WAITS, []]);
    hub.approve(asked.answer.error.details.requestId, { name: "Pump House", area: "Garden" });
    const next = setUp({}, folder);
    const node = await fakeNode(next.hub, { key });
    expect(next.hub.find(key.id.slice(0, 6))).toEqual({
      id: key.id,
      name: "pump-house",
      area: "Garden",
      dialect: "openclaw",
    });
    const { code } = next.hub.newCode();
    next.hub.revoke("pump-house");
    expect(await node.closed).toMatch(/revoked/);
    expect(next.events.at(-1)).toBe("forget pump-house");
    expect(why(await fakeNode(next.hub, { key, token: code }))).toBe(WAITS);
    next.hub.revoke("shed");
    expect([next.hub.pending(), setUp({}, folder).hub.members()]).toEqual([[], []]);
  });

  it("takes a code once and in time, however it is typed, and lets its node go on sending it", async () => {
    const { hub, clock } = setUp();
    const [{ code }, late] = [hub.newCode(), hub.newCode()];
    const { key, answer } = await fakeNode(hub, { token: code.toLowerCase().replace("-", " ") });
    expect([answer.ok, (await fakeNode(hub, { key, token: code })).answer.ok]).toEqual([true, true]);
    expect(why(await fakeNode(hub, { token: code }))).toBe(WAITS);
    await clock.advance(late.lastsS * 1000 + 1);
    expect(hub.pending()).toEqual([]);
    expect(why(await fakeNode(hub, { token: late.code }))).toBe(WAITS);
  });

  it("slows guesses from one address, but does not count a repeated token", async () => {
    const { hub, clock, pair } = setUp();
    await times(12, () => fakeNode(hub, { token: "stale" }));
    expect((await pair()).answer.ok).toBe(true);
    await times(10, (n) => fakeNode(hub, { token: `0000000${n}` }));
    expect((await pair()).answer.error.message).toMatch(/Too many wrong/);
    expect((await pair({ address: "10.0.0.3" })).answer.ok).toBe(true);
    await clock.advance(60_000);
    expect((await pair()).answer.ok).toBe(true);
  });

  it("keeps a real request through a flood of others, with few lines of log", async () => {
    const { hub, log } = setUp({ HUB_UNSIGNED: true });
    await fakeNode(hub);
    await times(200, (n) => fakeNode(hub, { key: null, id: `n${n}`, name: "Fake", address: "10.0.0.66" }));
    expect([hub.pending().length, log.lines.length]).toEqual([128, 10]);
    expect(() => hub.approve("fake")).toThrow(/could be/);
    expect(hub.approve("shed").name).toBe("shed");
  });

  it("leaves the code unspent when the hub is full", async () => {
    const { hub, pair, config } = setUp({ HUB_NODES_MAX: 1 });
    await pair();
    const token = hub.newCode().code;
    expect((await fakeNode(hub, { token })).answer.error.message).toMatch(/HUB_NODES_MAX/);
    config.HUB_NODES_MAX = 2;
    await fakeNode(hub, { token });
    expect(hub.members().map(({ name }) => name)).toEqual(["shed", "shed-2"]);
  });

  it("makes a name and a printable line of any text", () => {
    const pieces = [..."aZ9-_ ./\n\0\x1b\x9b\u202eé漢😀\ud800", "[2J", "x".repeat(22)];
    const random = seeded(8);
    const draw = () => random.pick(pieces);
    for (let n = 0; n < 500; n++) {
      const text = Array.from({ length: n % 12 }, draw).join("");
      expect(slug(text, n % 2 ? "-12" : "")).toMatch(/^[a-z][a-z0-9-]{0,23}$/);
      expect(plain(text)).toMatch(/^\P{C}{0,64}$/u);
    }
  });
});

describe("an openvela node", () => {
  const CONNECT = `{"type":"req","id":"r1","method":"connect","params":{"minProtocol":3,"maxProtocol":3,"role":"node","scopes":[],
       "client":{"id":"watch-01","displayName":"...","version":"1.0.0","platform":"vela","deviceFamily":"watch","mode":"node"},
       "caps":["node.invoke"],"commands":["<every tool name>"],"auth":{"token":"..."}}}`;
  const RESULT = `{"type":"req","id":"r2","method":"node.invoke.result","params":{"id":"i1","nodeId":"watch-01","ok":true,"payloadJSON":"<raw tool text>"}}`;

  it("is served frame for frame, once it is allowed and approved", async () => {
    const { hub, config, clock } = setUp();
    const replay = async () => {
      const node = await bareNode(hub);
      node.wire.send(CONNECT);
      await clock.advance(0);
      return node;
    };
    expect((await replay()).frames[1].error.message).toMatch(/HUB_UNSIGNED/);
    config.HUB_UNSIGNED = true;
    expect(why({ answer: (await replay()).frames[1] })).toBe(WAITS);
    const { id } = hub.approve("watch-01");
    const node = await replay();
    expect(node.frames[1]).toMatchObject({ id: "r1", ok: true, payload: { type: "hello-ok", protocol: 3 } });
    const call = (params) => hub.peer(id).invoke("<every tool name>", params);
    const receipt = call({ a: 1 });
    expect(await call({ a: "é".repeat(4096) })).toMatchObject({
      outcome: "refused",
      text: expect.stringContaining("8191"),
    });
    expect(node.calls).toMatchObject([{ nodeId: "watch-01", paramsJSON: '{"a":1}' }]);
    node.wire.send(RESULT.replace("i1", node.calls[0].id));
    expect(await receipt).toEqual({ outcome: "done", text: "<raw tool text>" });
    config.HUB_UNSIGNED = false;
    await clock.advance(500);
    expect(await node.closed).toMatch(/HUB_UNSIGNED/);
  });

  it("cannot pose as a signed node, and is held to its token", async () => {
    const { hub, pair, folder } = setUp({ HUB_UNSIGNED: true });
    const signed = await pair();
    const claim = (token) => fakeNode(hub, { key: null, id: signed.key.id, token });
    const { requestId } = (await claim("its-secret")).answer.error.details;
    await claim("an impostor's");
    expect(hub.approve(requestId)).toMatchObject({ id: `openvela:${signed.key.id}`, name: "shed-2" });
    expect(why(await claim("an impostor's"))).toBe("INVALID_REQUEST/AUTH_TOKEN_MISMATCH");
    expect(why(await claim())).toBe("INVALID_REQUEST/AUTH_TOKEN_MISSING");
    expect((await claim("its-secret")).answer.ok).toBe(true);
    expect([hub.find(signed.key.id).name, hub.peer(signed.key.id)]).toEqual(["shed", signed.peer]);
    expect(readFileSync(join(folder, "nodes.json"), "utf8")).not.toContain("its-secret");
  });
});

describe("a call", () => {
  const no = (code, message = "No.") => ({ ok: false, error: { code, message } });

  it.each([
    [[MOTE_MARK], { payloadJSON: '{"outcome":"confirmed","text":"On."}' }, "confirmed", "On."],
    [[MOTE_MARK], { payloadJSON: "a\x1b[2J\nb" }, "done", "a[2J\nb"],
    [[MOTE_MARK], no("REFUSED"), "refused", "No."],
    [[MOTE_MARK], no("CONFIRMED"), "failed", "No."],
    [[], { payload: { outcome: "confirmed", text: "" } }, "done", '{"outcome":"confirmed","text":""}'],
    [[], { payloadJSON: '{"timedOut":true}' }, "unknown", '{"timedOut":true}'],
    [[], { payloadJSON: '{"success":false}' }, "failed", '{"success":false}'],
    [[], no("TIMEOUT"), "unknown", "No."],
    [[], no("UNAVAILABLE"), "failed", "No."],
  ])("reads a result (%j, %j)", async (caps, result, outcome, text) => {
    const { peer } = await setUp().pair({ caps, serve: () => result });
    expect(await peer.invoke("echo", {})).toEqual({ outcome, text });
  });

  it("is cancelled at its deadline or on request, and a late result is no offence", async () => {
    const { hub, pair, clock } = setUp();
    const node = await pair();
    const stop = new AbortController();
    const receipts = [{ timeoutMs: 900, key: "k" }, { signal: stop.signal }].map((how) =>
      node.peer.invoke("echo", {}, how),
    );
    stop.abort();
    await clock.advance(900);
    expect(await Promise.all(receipts)).toMatchObject([{ outcome: "unknown" }, { outcome: "unknown" }]);
    expect(node.calls).toMatchObject([{ timeoutMs: 900, idempotencyKey: "k" }, { timeoutMs: 30_000 }]);
    const cancelled = node.frames.filter(({ event }) => event === "node.invoke.cancel");
    expect(cancelled.map(({ payload }) => payload.invokeId)).toEqual(node.calls.map(({ id }) => id).reverse());
    expect((await node.reply(node.calls[0])).ok).toBe(true);
    expect((await (await fakeNode(hub, { key: node.key })).reply(node.calls[0])).ok).toBe(true);
  });

  it("costs a node its link when it is the third in a row to get no result at all", async () => {
    const { pair, clock, logged } = setUp();
    const node = await pair();
    const stall = async (count) => {
      const receipts = times(count, () => node.peer.invoke("echo", {}, { timeoutMs: 100 }));
      await clock.advance(100);
      return receipts;
    };
    for (const count of [5, 1]) await stall(count);
    await node.reply(node.calls[0]);
    for (const count of [1, 1]) await stall(count);
    expect(node.peer.link.endedBecause).toBeUndefined();
    expect(await stall(1)).toMatchObject([{ outcome: "unknown" }]);
    expect(logged(/cut off: it stalled/)).toHaveLength(1);
  });

  it.each([false, true])("has lost its link by its deadline only if that is silent: %s", async (isMute) => {
    const { pair, clock } = setUp();
    const { peer, wire } = await pair();
    Object.assign(wire, { isMute });
    const receipt = peer.invoke("echo", {}, { timeoutMs: 8000 });
    await clock.advance(8000);
    expect((await receipt).outcome).toBe("unknown");
    expect(peer.link.endedBecause).toBe(isMute ? "it went silent" : undefined);
  });

  it("is unknown when the link goes silent, and is not sent when it cannot be", async () => {
    const { pair, clock, logged } = setUp();
    const { peer, wire, calls, frames } = await pair();
    expect((await peer.invoke("undeclared", {})).outcome).toBe("refused");
    expect((await peer.invoke("echo", {}, { signal: AbortSignal.abort() })).outcome).toBe("refused");
    const receipts = times(65, () => peer.invoke("echo", {}, { timeoutMs: 600_000 }));
    await clock.advance(50_000);
    expect(frames.filter(({ event }) => event === "tick")).toHaveLength(5);
    wire.isMute = true;
    await clock.advance(30_000);
    expect((await receipts).map(({ outcome }) => outcome)).toEqual([...Array(64).fill("unknown"), "refused"]);
    expect([(await peer.invoke("echo", {})).outcome, calls.length]).toEqual(["failed", 64]);
    expect(logged(/shed was cut off: it went silent/)).toHaveLength(1);
  });

  it("costs the node none of its allowance, and a burst of reports fits in it", async () => {
    const node = await setUp().pair({ serve: () => ({}) });
    const answers = await times(1900, () => node.request("node.event", {}));
    expect(answers.every(({ ok }) => ok)).toBe(true);
    for (let n = 0; n < 200; n++) expect((await node.peer.invoke("echo", {})).outcome).toBe("done");
  });
});

describe("bad input", () => {
  const event = (chars) => JSON.stringify({ type: "event", event: "x", payload: "x".repeat(chars) });

  it.each([
    ["never made", (node, call) => node.reply({ id: call.id })],
    ["another node's id", (node, call) => node.reply(call)],
    ["second connect", (node) => node.request("connect", node.params)],
    ["no frame", (node) => node.wire.send("[]")],
    ["oversized", (node) => node.wire.send(event(600_000))],
    ["frames a second", (node) => times(2100, () => node.wire.send(event(0)))],
    ["MB a second", (node) => times(20, () => node.wire.send(event(500_000)))],
  ])("cuts off a node (%s), and no other", async (reason, misbehave) => {
    const { pair, clock, logged } = setUp();
    const [good, bad] = [await pair(), await pair({ name: "Bad" })];
    const receipt = good.peer.invoke("echo", {});
    await clock.advance(0);
    misbehave(bad, good.calls[0]);
    await bad.closed;
    expect(logged(/bad was cut off/)).toEqual([expect.stringContaining(reason)]);
    good.reply(good.calls[0], { payloadJSON: "mine" });
    expect(await receipt).toEqual({ outcome: "done", text: "mine" });
  });

  it("makes a repeat offender wait", async () => {
    const { hub, pair, clock } = setUp();
    const { key } = await pair();
    for (let n = 0; n < 3; n++) await (await fakeNode(hub, { key })).reply({ id: "made-up" });
    expect(why(await fakeNode(hub, { key }))).toBe("UNAVAILABLE/COOLING_OFF");
    expect((await pair()).answer.ok).toBe(true);
    await clock.advance(15_000);
    expect((await fakeNode(hub, { key })).answer.ok).toBe(true);
  });

  it("drops idle strangers, the most numerous first, and lets a node through them", async () => {
    const { hub, pair, clock, logged } = setUp({ HUB_NODES_MAX: 1 });
    const slow = await bareNode(hub, { address: "10.0.0.9" });
    const idle = await times(80, () => bareNode(hub));
    expect(await idle[0].closed).toMatch(/too many/);
    expect((await pair()).answer.ok).toBe(true);
    await clock.advance(10_000);
    expect(await slow.closed).toMatch(/in time/);
    expect(logged(/turned away/)).toHaveLength(3);
  });
});

describe("the port", () => {
  it("takes nodes on any path, a node's token as no owner's, and no large frame from a stranger", async () => {
    const { hub, config, log, folder, logged } = setUp({ WS_PORT: 0 });
    const http = await startHttpPort({ config, log, folder, ready: () => true });
    onTestFinished(() => http.stop());
    hub.listen(http);
    const open = (headers) => new WebSocket(`ws://127.0.0.1:${http.port}/any/path`, { headers });
    const token = hub.newCode().code;
    const [{ message }] = await once(open({ Authorization: `Bearer ${token}` }), "error");
    expect(message).toMatch(/401/);

    const socket = open();
    await bareNode(hub, { wire: new SocketWire(socket) });
    socket.send("x".repeat(70_000), { fin: false });
    expect((await once(socket, "close"))[0]).toBe(1009);

    const node = await fakeNode(hub, { token, wire: new SocketWire(open()) });
    expect((await node.request("node.event", "x".repeat(200_000))).ok).toBe(true);
    await node.request("node.event", "x".repeat(600_000));
    expect(logged(/oversized/)).toHaveLength(2);

    const pinger = open();
    const { closed } = await fakeNode(hub, { key: node.key, wire: new SocketWire(pinger) });
    pinger.ping();
    await once(pinger, "pong");
    for (let n = 0; n < 3000; n++) pinger.ping();
    await closed;
    expect(logged(/flooded/)).toHaveLength(1);
  });
});
