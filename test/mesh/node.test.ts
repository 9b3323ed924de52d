import { cpSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import * as z from "zod/mini";
import { dial } from "../../src/mesh/dial.js";
import { isProven } from "../../src/mesh/identity.js";
import { fakeClock, tempFolder } from "../support/basics.js";
import { fakeBoard } from "../support/board.js";
import { startMote } from "../support/mote.js";
import { wirePair } from "./support.js";

vi.mock("../../src/mesh/dial.js", () => ({ dial: vi.fn() }));

const NOW = Date.UTC(2030, 0, 15, 12);
const until = (check) => vi.waitFor(check, { interval: 1, timeout: 15_000 });

const OPENCLAW = {
  challenge: `{"type":"event","event":"connect.challenge","payload":{"nonce":"abc","ts":${NOW},"capabilities":[]}}`,
  hello: {
    type: "hello-ok",
    protocol: 4,
    features: { methods: ["node.invoke.result"], events: ["tick"] },
    auth: { method: "token", role: "node", scopes: [], deviceToken: "issued-token", issuedAtMs: NOW },
    policy: { maxPayload: 26214400, maxBufferedBytes: 52428800, tickIntervalMs: 30000 },
  },
};
const MOTE = { ...OPENCLAW, hello: { features: { methods: ["mote.v1"] }, policy: { tickIntervalMs: 1000 } } };
const OPENVELA = {
  challenge: '{"type":"evt","event":"connect.challenge","payload":{"nonce":"..."}}',
  hello: { type: "hello-ok", server: { connId: "..." } },
};

/** A runtime whose dialling reaches a scripted hub. The hub acknowledges nothing but `connect`. */
async function rig(script, settings = {}, { clock = fakeClock(NOW), policy, ...options } = {}) {
  const hub = { ...script, dials: [], connects: [] };
  hub.say = (frame) => hub.wire.listener.frame(typeof frame === "string" ? frame : JSON.stringify(frame));
  hub.emit = (event, payload) => hub.say({ type: "event", event, payload });
  hub.told = (method) => hub.wire.sent.filter((frame) => frame.method === method).map(({ params }) => params);
  hub.drop = () => hub.wire.listener.closed("it hung up (1006)");
  let serial = 0;
  hub.send = (command, args, more) => {
    const call = { id: `call-${++serial}`, command, paramsJSON: JSON.stringify(args), ...more };
    hub.emit("node.invoke.request", call);
    return call.id;
  };
  hub.result = (id) =>
    until(
      () => hub.told("node.invoke.result").find((result) => result.id === id) ?? expect.fail(`no result for ${id}`),
    );
  hub.call = (...call) => hub.result(hub.send(...call));
  dial.mockImplementation(async () => {
    hub.dials.push(clock.uptimeMs());
    if (hub.isDown) throw new Error("It refused the connection.");
    const [near, far] = wirePair();
    const frame = (text) => {
      const { id, method, params } = JSON.parse(text);
      if (method !== "connect") return;
      hub.connects.push(params);
      const error = hub.refuse?.(params);
      hub.say({ type: "res", id, ok: !error, ...(error ? { error } : { payload: hub.hello }) });
      hub.afterHello?.();
    };
    far.listen({ frame, alive() {}, closed() {} });
    hub.wire = near;
    if (hub.challenge) setImmediate(() => hub.say(hub.challenge));
    return near;
  });
  const { folder = tempFolder() } = options;
  if (policy) writeFileSync(join(folder, "policy.json"), JSON.stringify({ rules: policy }));
  const all = { HUB_URL: "ws://127.0.0.1:1", NODE_NAME: "shed.local", ...settings };
  const mote = await startMote(all, { clock, ...options, folder });
  const state = () => mote.runtime.node.node.state();
  await until(() => expect(hub.dials).not.toEqual([]));
  await clock.advance(0);
  await clock.advance(0);
  const rejoin = async () => {
    hub.drop();
    do await clock.advance(500);
    while (!state().connected);
  };
  return { ...mote, hub, clock, state, rejoin };
}

/** A tool that counts its runs. With `wait` it runs until it is released or stopped. */
function pump(more) {
  const runs = [];
  const run = ({ wait, note }, { signal }) =>
    new Promise((resolve, reject) => {
      const text = note ?? `run ${runs.length + 1}`;
      runs.push({ signal, release: () => resolve(text) });
      signal.addEventListener("abort", () => reject(signal.reason));
      if (!wait) resolve(text);
    });
  const input = z.object({ wait: z.optional(z.boolean()), note: z.optional(z.string()) });
  return { name: "pump", description: "Pumps.", effect: "act", input, run, runs, ...more };
}
const textOf = ({ payloadJSON, error }) => error?.message ?? JSON.parse(payloadJSON).text;

describe("joining", () => {
  test("signs OpenClaw's challenge with its time, though the board believes it is 1970", async () => {
    const { hub, state, folder, runtime, rejoin, log } = await rig(OPENCLAW, {}, { clock: fakeClock(0) });
    const [connect] = hub.connects;
    expect(Object.keys(connect).sort().join()).toBe("caps,client,commands,device,maxProtocol,minProtocol,role,scopes");
    expect(connect).toMatchObject({ client: { id: "node-host" }, caps: ["mote.v1"], device: { signedAt: NOW } });
    expect(isProven(connect, "abc")).toBe(true);
    expect(state()).toMatchObject({ id: connect.device.id, connected: true, dialect: "openclaw" });
    expect(statSync(join(folder, "node.json")).mode & 0o077).toBe(0);
    expect(runtime.registry.all().map(({ name }) => name)).not.toContain("run_shell");

    hub.emit("node.pair.resolved", { decision: "approved" });
    await until(() => expect(hub.told("node.pluginTools.update")).toHaveLength(2));
    const [first] = hub.told("node.pluginTools.update")[1].tools;
    expect(Object.keys(first)).toEqual(["pluginId", "name", "description", "parameters", "command"]);
    await rejoin();
    expect(log.filter((line) => line.includes("days behind the hub"))).toHaveLength(1);
  });

  test("uses an issued token with its own hub only, and falls back to HUB_TOKEN", async () => {
    const settings = { HUB_TOKEN: "shared-token" };
    const { hub, rejoin, folder, runtime, log } = await rig(OPENCLAW, settings);
    await rejoin();
    const error = { code: "INVALID_REQUEST", message: "bad", details: { code: "AUTH_DEVICE_TOKEN_MISMATCH" } };
    hub.refuse = ({ auth }) => auth.token === "issued-token" && error;
    await rejoin();
    expect(hub.connects.map(({ auth }) => auth.token.split("-")[0])).toEqual(["shared", "issued", "issued", "shared"]);
    runtime.log.warn("issued-token");
    expect(log.join()).not.toContain("-token");
    await runtime.stop();
    const other = await rig(OPENCLAW, { HUB_URL: "ws://127.0.0.1:2" }, { folder });
    expect(other.hub.connects[0].auth).toBeUndefined();
    expect(other.state().id).toBe(hub.connects[0].device.id);
  });

  test("says once how to pair it, stays ready, and asks again every 2 to 3 s", async () => {
    const refuse = () => ({ code: "NOT_PAIRED", message: "", details: { code: "PAIRING_REQUIRED", requestId: "r-7" } });
    const { hub, clock, log, runtime, state } = await rig({ ...OPENCLAW, refuse });
    await clock.advance(12_000);
    expect(hub.dials.length).toBeGreaterThanOrEqual(4);
    expect(hub.dials.length).toBeLessThanOrEqual(7);
    expect(log.filter((line) => line.includes("openclaw devices approve r-7"))).toHaveLength(1);
    expect([runtime.health.ready, runtime.health.warnings()]).toEqual([
      true,
      [{ name: "node", detail: state().problem }],
    ]);
    hub.refuse = undefined;
    await clock.advance(5000);
    expect([state().connected, runtime.health.warnings()]).toEqual([true, []]);
  });

  test("notices silence by the hub's tick, and backs off from a second to half a minute", async () => {
    const { hub, clock, state } = await rig(MOTE);
    expect(hub.told("node.event")).toEqual([{ event: "mote.clock", payloadJSON: `{"now":${NOW}}` }]);
    await clock.advance(6000);
    [hub.wire.isMute, hub.isDown] = [true, true];
    await clock.advance(3000);
    expect(state().problem).toContain("it went silent");
    await clock.advance(200_000);
    const gaps = hub.dials.slice(2).map((at, n) => at - hub.dials[n + 1]);
    expect(hub.dials[1]).toBeLessThanOrEqual(10_000);
    expect(gaps.at(-1)).toBeGreaterThanOrEqual(15_000);
    expect(Math.max(...gaps)).toBeLessThanOrEqual(30_000);
  });

  test("gives up on a server that sends no challenge", async () => {
    const { clock, state } = await rig({});
    await clock.advance(15_000);
    expect(state().problem).toContain("No hub answered in 15 s");
  });

  test("tells the hub when a tool is disabled, and declares one that is new", async () => {
    const folder = tempFolder();
    writeFileSync(join(folder, "tools.json"), '{"version":1,"data":{"disabled":["pump"]}}');
    const { hub, clock, runtime } = await rig(MOTE, { NODE_TOOLS: "device_set,pump" }, { folder, tools: [pump()] });
    const listed = () => hub.told("node.pluginTools.update").at(-1).tools;
    expect(listed()).toMatchObject([{ name: "device_set", effect: "act", role: "member" }]);
    runtime.registry.setEnabled({ name: "device_set" }, false);
    await clock.advance(1000);
    await until(() => expect(listed()).toEqual([]));
    expect(textOf(await hub.call("device_set", { name: "x", action: "on" }))).toContain("disabled");
    runtime.registry.setEnabled({ name: "pump" }, true);
    await clock.advance(4000);
    expect(hub.connects.at(-1).commands).toEqual(["pump"]);
  });
});

describe("an openvela hub", () => {
  test("gets a unique id, 16 commands, raw text and small frames, and its ids may start again", async () => {
    const tools = Array.from({ length: 20 }, (_, n) => pump({ name: `pump${n}` }));
    const { hub, rejoin } = await rig(OPENVELA, { NODE_TOOLS: tools.map(({ name }) => name).join() }, { tools });
    const [{ client, commands }] = hub.connects;
    expect(client.id).toMatch(/^shed-local-[\da-f]{8}$/);
    expect(commands).toHaveLength(16);
    const request = `{"type":"evt","event":"node.invoke.request","payload":{"id":"i1","nodeId":"${client.id}","command":"pump0","paramsJSON":"{\\"note\\":42}"}}`;
    hub.say(request);
    expect(await hub.result("i1")).toEqual({ id: "i1", nodeId: client.id, ok: true, payloadJSON: "42" });
    hub.say(request);
    expect((await hub.call("pump1", { note: '"é\u0001'.repeat(2000) })).payloadJSON).toMatch(/^"é.*…$/);
    expect((await hub.call("run_shell", {})).error.code).toBe("COMMAND_ERROR");
    hub.say({ type: "req", id: "q", method: "node.invoke", params: { id: "i9", command: "pump2", paramsJSON: "{}" } });
    expect((await hub.result("i9")).payloadJSON).toBe("run 1");
    expect(hub.told("node.pluginTools.update")).toEqual([]);
    for (const frame of hub.wire.sent) expect(Buffer.byteLength(JSON.stringify(frame))).toBeLessThan(4096);
    expect(tools[0].runs).toHaveLength(1);
    await rejoin();
    hub.say(request);
    await hub.result("i1");
    expect(tools[0].runs).toHaveLength(2);
  });
});

describe("serving", () => {
  test("takes a call that comes with the hello, and holds each to the offer and the guard", async () => {
    const tools = [pump({ effect: "risky" }), pump({ name: "valve", effect: "risky" }), pump({ name: "secret" })];
    const policy = [{ tool: "valve", channel: "hub", decision: "allow" }];
    const settings = { NODE_TOOLS: "get_current_time,pump,valve", TOOL_RATE_MAX: 1 };
    const { hub, rejoin } = await rig(OPENCLAW, settings, { tools, policy });
    hub.afterHello = () => hub.send("get_current_time", {}, { id: "eager" });
    await rejoin();
    expect(JSON.parse((await hub.result("eager")).payloadJSON).outcome).toBe("done");
    expect((await hub.call("pump", {})).error).toEqual({
      code: "REFUSED",
      message: expect.stringContaining('{"tool":"pump","channel":"hub","decision":"allow"}'),
    });
    expect(textOf(await hub.call("secret", {}))).toContain("NODE_TOOLS");
    expect(textOf(await hub.call("valve", {}, { paramsJSON: "[" }))).toContain("one JSON object");
    expect(textOf(await hub.call("valve", {}))).toBe("run 1");
    expect(textOf(await hub.call("valve", {}))).toContain("TOOL_RATE_MAX");
    expect(tools.map(({ runs }) => runs.length)).toEqual([0, 1, 0]);
  });

  test("never shows or moves a device that is not lent, whatever is asked", async () => {
    const { hub, add } = await rig(OPENCLAW, { NODE_DEVICES: "shed*", NODE_AREA: "Yard" });
    const lent = add("switch", "Shed Fan");
    const kept = add("switch", "Safe Fan", { area: "Vault", id: "kept" });
    expect(textOf(await hub.call("device_get", {}))).toMatch(/^(The )?Shed Fan is off[^.]*\.$/i);
    expect(textOf(await hub.call("device_get", { area: "the yard" }))).toContain("Shed Fan is off");
    expect((await hub.call("device_set", { name: "fan", action: "on" })).ok).toBe(true);
    for (const name of [undefined, "Saef", "kept", [], ["fan", "kept"]]) {
      for (const more of [{}, { area: "Valut" }, { kind: "switch" }]) {
        const args = { name, ...more };
        for (const id of [hub.send("device_get", args), hub.send("device_set", { ...args, action: "off" })]) {
          expect(textOf(await hub.result(id))).not.toMatch(/safe fan|vault/i);
        }
      }
    }
    expect([lent.sent[0], kept.sent]).toMatchObject([{ verb: "on" }, []]);
  });

  test("holds forwarded chat to what is lent, and has a roomless device in its own area", async () => {
    const { hub, add, say } = await rig(OPENCLAW, { NODE_DEVICES: "fan,lamp", NODE_AREA: "Yard" });
    const lent = [add("switch", "Fan"), add("light", "Lamp")];
    const kept = add("light", "Safe Light", { area: "Vault" });
    const asked = ["turn on everything", "turn off the light", "turn on the vault fan", "turn on the saef lihgt"];
    for (const content of asked) hub.emit("chat.forward", { channel: "cli", chat_id: "a", content });
    await until(() => expect(hub.told("chat.forward")).toHaveLength(asked.length));
    expect(JSON.stringify(hub.told("chat.forward"))).not.toMatch(/Safe Light|Vault/);
    expect([...lent, kept].map(({ sent }) => sent.map(({ verb }) => verb))).toEqual([["on"], ["on", "off"], []]);
    expect(await say("turn off the yard fan")).toMatchObject({ actions: [{ outcome: "confirmed" }] });
  });

  test("refuses a call that is malformed, and keeps the link", async () => {
    const { hub, state } = await rig(OPENCLAW);
    for (const event of ["node.invoke.request", "node.invoke.cancel"]) hub.emit(event, null);
    for (const flaw of [{ paramsJSON: {} }, { command: "x".repeat(300) }, { timeoutMs: "soon" }]) {
      expect((await hub.call("device_get", {}, flaw)).error.code).toBe("REFUSED");
    }
    expect([state().connected, hub.dials.length]).toEqual([true, 1]);
  });

  test("stops a call at its deadline or when it is cancelled, and runs only so many at once", async () => {
    const [tool, meter] = [pump(), pump({ name: "meter", effect: "read" })];
    const { hub, clock } = await rig(OPENCLAW, { NODE_TOOLS: "pump,meter" }, { tools: [tool, meter] });
    const ids = [hub.send("pump", { wait: true }, { timeoutMs: 900 }), hub.send("pump", { wait: true })];
    await until(() => expect(tool.runs).toHaveLength(2));
    await clock.advance(900);
    expect((await hub.result(ids[0])).error).toMatchObject({
      code: "UNKNOWN",
      message: expect.stringContaining("deadline"),
    });
    hub.emit("node.invoke.cancel", { invokeId: ids[1] });
    expect(textOf(await hub.result(ids[1]))).toContain("cancelled");

    const last = Array.from({ length: 257 }, () => hub.send("meter", { wait: true })).at(-1);
    expect(textOf(await hub.result(last))).toContain("busy");
    await clock.advance(0);
    hub.drop();
    for (const { release } of meter.runs) release();
    await clock.advance(0);
    expect(meter.runs).toHaveLength(32);
  });

  test("runs a resent call once: while it runs, after a reconnect, and after a kill", async () => {
    const tool = pump();
    const { hub, rejoin, folder } = await rig(OPENCLAW, { NODE_TOOLS: "pump" }, { tools: [tool] });
    const slow = [{ wait: true }, { idempotencyKey: "slow" }];
    hub.send("pump", ...slow);
    await rejoin();
    await until(() => expect(tool.runs).toHaveLength(1));
    const again = hub.send("pump", ...slow);
    expect(tool.runs[0].signal.aborted).toBe(false);
    tool.runs[0].release();
    expect(textOf(await hub.result(again))).toBe("run 1");
    expect(textOf(await hub.call("pump", {}, slow[1]))).toContain("a different call");
    await hub.call("pump", {}, { id: "bare" });
    hub.send("pump", { wait: true }, { idempotencyKey: "cut" });
    await until(() => expect(tool.runs).toHaveLength(3));

    const copy = tempFolder();
    cpSync(join(folder, "journal.jsonl"), join(copy, "journal.jsonl"));
    const after = (await rig(OPENCLAW, { NODE_TOOLS: "pump" }, { tools: [tool], folder: copy })).hub;
    expect(textOf(await after.call("pump", ...slow))).toBe("run 1");
    expect(textOf(await after.call("pump", {}, { id: "bare" }))).toBe("run 2");
    expect((await after.call("pump", { wait: true }, { idempotencyKey: "cut" })).error.code).toBe("UNKNOWN");
    expect(tool.runs).toHaveLength(3);
  });
});

test("outputs go to their own safe level once the hub has stayed away, whatever the rules say", async () => {
  const led = (device, safe) => ({ type: "led", device, safe });
  const leds = ["a", "b"].flatMap((name) => [
    [`sys/class/leds/${name}/brightness`, 0],
    [`sys/class/leds/${name}/max_brightness`, 1],
    [`sys/class/leds/${name}/trigger`, "[none]"],
  ]);
  const board = fakeBoard({ Heater: led("a"), Vent: led("b", "on") }, { files: Object.fromEntries(leds) });
  const settings = { BOARD: "rig", SYSTEM_ROOT: board.root, NODE_SAFE_AFTER_S: 5, APPROVAL: "always" };
  const policy = [{ device: "Heater", channel: "failsafe", decision: "deny" }];
  const { hub, clock, call, rejoin, folder } = await rig(MOTE, settings, { folder: board.home, policy });
  const levels = () => ["a", "b"].map((name) => board.read(`sys/class/leds/${name}/brightness`)).join();
  const journalled = () => readFileSync(join(folder, "journal.jsonl"), "utf8").match(/"failsafe"/g)?.length ?? 0;
  await call("device_set", { name: "Heater", action: "on" });
  await call("device_set", { name: "Vent", action: "off" });
  await rejoin();
  await clock.advance(6000);
  expect([levels(), journalled()]).toEqual(["1,0", 0]);

  hub.isDown = true;
  hub.drop();
  await clock.advance(5000);
  await until(() => expect([levels(), journalled()]).toEqual(["0,1", 2]));
  await call("device_set", { name: "Heater", action: "on" });
  await clock.advance(6000);
  expect([levels(), journalled()]).toEqual(["1,1", 2]);
});
