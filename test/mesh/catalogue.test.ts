import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { invoke } from "../../src/control/node-calls.js";
import { Home } from "../../src/home/home.js";
import { recallNodes } from "../../src/mesh/hub/absent.js";
import { catalogue } from "../../src/mesh/hub/catalogue.js";
import { Roster } from "../../src/mesh/hub/roster.js";
import { NEWS } from "../../src/mesh/lent-devices.js";
import { lendDevices } from "../../src/mesh/node/devices.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { addDevice, startMote } from "../support/mote.js";
import { linkPair } from "./support.js";

const SHED = { id: "k1", name: "shed", dialect: "mote" };
const SWITCH = { verbs: ["on", "off"], reports: ["value"] };
const FAN = { id: "fan", kind: "fan", name: "Fan", ...SWITCH };
const settle = () => new Promise(setImmediate);
const until = (test) => vi.waitFor(() => expect(test()).toBeTruthy(), { interval: 5, timeout: 15_000 });

/** A hub's catalogue in a whole runtime, whose nodes the test plays. */
async function hubOf({ members = [], folder = tempFolder(), clock = fakeClock() } = {}) {
  const mote = await startMote();
  const { config, home, registry } = mote.runtime;
  const unit = catalogue({ config, home, registry, clock, folder, log: memoryLog(), warn() {} }, members);
  function connect(member = SHED, commands = ["device_set", "device_get"]) {
    const { links } = linkPair(clock);
    const invoke = vi.fn(async () => ({ outcome: "done", text: "ok" }));
    unit.join({ member, link: links[0], commands, invoke });
    const tell = (news) => settle(links[1].emit(NEWS, news));
    const lend = (...described) => {
      const ids = described.map(({ id }) => id);
      return tell({ ids, described, readings: ids.map((id) => ({ id, available: true, state: { value: "off" } })) });
    };
    return { link: links[1], invoke, tell, lend, leave: () => links[0].closed("it hung up") };
  }
  return { ...mote, home, registry, unit, connect, clock, folder };
}

describe("a node's devices on the hub", () => {
  it("finds the shed fan by the node's name or by its room", async () => {
    const hub = await hubOf();
    hub.add("switch", "Desk Fan", { area: "Study" });
    for (const [member, device, area] of [
      [{}, {}, "shed"],
      [{}, { name: "Shed Fan" }, "shed"],
      [{}, { nodeArea: "Garden" }, "Garden"],
      [{ name: "pi" }, { nodeArea: "Shed" }, "Shed"],
      [{ name: "pi", area: "Shed" }, { name: "Shed Fan", nodeArea: "Garden" }, "Shed"],
      [{ name: "pi", area: "Garden" }, { area: "Shed" }, "Shed"],
    ]) {
      const node = hub.connect({ ...SHED, ...member });
      await node.lend({ ...FAN, ...device });
      node.invoke.mockResolvedValue({ outcome: "refused", text: "Not\ntoday." });
      const { content, tier } = await hub.say("turn on the shed fan");
      expect(node.invoke.mock.calls).toMatchObject([["device_set", { name: "fan", action: "on" }, {}]]);
      expect([tier, hub.home.devices.at(-1).area]).toEqual(["reflex", area]);
      expect(content).toMatch(/^Failed .* The node \w+ says: Not today\.$/);
      hub.unit.forget(SHED);
    }
    expect(hub.home.devices).toHaveLength(1);
  });

  it("ends a lost reply as unknown, and takes no older report for a confirmation", async () => {
    const hub = await hubOf();
    const node = hub.connect();
    await node.lend(FAN, { id: "door", kind: "lock", name: "Door", verbs: ["unlock"], reports: [], risky: false });
    node.invoke.mockResolvedValueOnce({ outcome: "unknown", text: "shed was lost, so it is unknown whether it ran." });
    const lost = await hub.say("fan on");
    expect(lost).toMatchObject({ actions: [{ outcome: "unknown" }], content: expect.stringContaining("unknown") });
    expect(node.invoke).toHaveBeenCalledTimes(1);

    const stop = new AbortController();
    node.invoke.mockImplementationOnce(async () => {
      await node.tell({
        readings: [{ id: "fan", available: true, state: { value: "on" }, fresh: ["value"], after: 1 }],
      });
      stop.abort();
      return { outcome: "confirmed", text: "" };
    });
    const stale = await hub.call("device_set", { name: "Fan", action: "on" }, { signal: stop.signal });
    expect([stale.outcome, hub.home.get("shed/fan").state.value]).toEqual(["unconfirmed", "on"]);
    expect(await hub.say("unlock the door")).toMatchObject({ expects: "approval" });
  });

  it("lets no node hide or stand in for another's device", async () => {
    const hub = await hubOf();
    const own = hub.add("light", "Light", { id: "a", source: "mqtt", area: "Kitchen", marks: ["m"] });
    hub.add("light", "Hue", { id: "light.hue", source: "homeassistant", area: "Loft" });
    hub.home.claim(new Set(["claimed"]));
    hub.home.setAreas([{ name: "Loft", floor: { name: "Upstairs" } }]);
    const [shed, liar] = [hub.connect(), hub.connect({ ...SHED, id: "k2", name: "liar" })];
    await shed.lend({ ...FAN, marks: ["n"] });
    await liar.lend(
      { ...FAN, id: "twin", marks: ["claimed", "m", "n"] },
      { ...FAN, id: "hue", marks: ["id light.hue"] },
      { ...FAN, id: "a", kind: "light", name: "Kitchen Light", area: "Upstairs", commandTopics: ["zigbee2mqtt"] },
      { ...FAN, id: "b", name: "Shed Fan", aliases: ["kitchen light"] },
    );
    expect(hub.home.hidden.map(({ id }) => id)).toEqual(["liar/twin", "liar/hue"]);
    expect(hub.home.places.get("upstairs")).toContain("loft");
    expect(hub.home.commandedBy("zigbee2mqtt/bridge")).toEqual([]);
    await hub.say("turn on the kitchen light");
    expect(own.sent).toEqual([{ verb: "on" }]);
    expect(await hub.say("turn on the shed fan")).toMatchObject({ expects: "answer" });
    expect(liar.invoke).not.toHaveBeenCalled();
  });

  it("counts nodes' devices apart from the home's own", () => {
    const home = new Home(1);
    const put = (id, source) => home.put({ ...FAN, id, source });
    expect([put("n/1", "node"), put("n/2", "node"), put("1", "mqtt"), put("2", "mqtt")]).toEqual([
      true,
      false,
      true,
      false,
    ]);
  });

  it("keeps what a node says short and plain, whatever it is", async () => {
    const hub = await hubOf();
    const node = hub.connect();
    let seed = 8;
    const odd = [
      "a\u001b[2J\nb\u202e",
      "x".repeat(300),
      "",
      5,
      null,
      [[]],
      ["\u0007on", 1],
      { value: "\0" },
      "__proto__",
    ];
    const pick = (from) => {
      seed = (seed * 48271) % 2147483647;
      return from[seed % from.length];
    };
    const fields = ["name", "aliases", "area", "unit", "modes", "verbs", "range", "kind", "members", "marks"];
    const described = Array.from({ length: 300 }, (_, n) => ({ ...FAN, id: `d${n}`, [pick(fields)]: pick(odd) }));
    const readings = described.map(({ id }) => ({
      id,
      available: true,
      state: { value: pick(odd), level: pick(odd) },
    }));
    await node.tell({ ids: described.map(({ id }) => id), described, readings });
    await node.tell({ described: described.slice(256) });
    expect(hub.home.devices.length).toBeGreaterThan(100);
    expect(hub.home.devices.every(({ id }) => Number(id.slice("shed/d".length)) < 256)).toBe(true);
    for (const { name, aliases, area, unit, modes, state } of hub.home.devices) {
      for (const text of [name, aliases, area, unit, modes, state.value].flat()) {
        expect(text ?? "").toMatch(/^[^\p{Cc}\u202e]{0,256}$/u);
      }
    }
  });

  it("knows an absent node's devices and tools after a restart, and writes seldom", async () => {
    const first = await hubOf();
    const node = first.connect(SHED, ["ping"]);
    const path = join(first.folder, "node-catalogue.json");
    await node.lend(FAN);
    expect(existsSync(path)).toBe(false);
    const written = new Set();
    for (let n = 0; n < 40; n++) {
      await node.lend({ ...FAN, aliases: [`a${n}`] });
      await first.clock.advance(250);
      written.add(readFileSync(path, "utf8"));
    }
    expect(written.size).toBeLessThan(7);
    first.unit.stop();
    expect(readFileSync(path, "utf8")).not.toContain("state");

    const hub = await hubOf({ members: [SHED], folder: first.folder });
    expect((await hub.say("turn on a39")).content).toMatch(/is offline\. The node shed is offline\./);
    expect((await hub.call("shed__ping", {}, { approve: false })).text).toBe("The node shed is offline.");
    await hub.connect().lend(FAN);
    expect(hub.home.get("shed/fan").available).toBe(true);

    const { runtime, say } = await startMote({ HUB: true, WS: true }, { folder: first.folder, isService: false });
    const parts = { ...runtime, clock: fakeClock(), folder: first.folder };
    new Roster(parts).add(SHED);
    recallNodes(parts);
    expect((await say("turn on a39")).content).toMatch(/The node shed is offline\. .*mote run/);
  });

  it("keeps offline what a node lacks while a source of its own is down, and no more than a node may lend", async () => {
    const hub = await hubOf();
    await hub.connect().lend(FAN, { ...FAN, id: "gone", name: "Gone" });
    let outage = "The broker is down.";
    const home = new Home(9, { outage: () => outage });
    const { links } = linkPair(hub.clock);
    const config = await testConfig({ MQTT_URL: "mqtt://127.0.0.1:1" });
    hub.unit.join({ member: SHED, link: links[0], commands: [] });
    lendDevices({ config, clock: hub.clock, home, warn() {} }).join({ link: links[1], dialect: "mote" });
    const seen = () => hub.home.devices.map(({ name, available }) => `${name} ${available}`).sort();
    await hub.clock.advance(10_000);
    expect((await hub.say("turn on the fan")).content).toContain("The node shed cannot reach it");
    outage = undefined;
    await hub.clock.advance(3000);
    addDevice(home, "switch", "Fan", { id: "fan" });
    await hub.clock.advance(100);
    expect(seen()).toEqual(["Fan true", "Gone false"]);
    await hub.clock.advance(3000);
    expect(seen()).toEqual(["Fan true"]);

    const liar = hub.connect();
    for (const round of ["a", "b"]) {
      const described = Array.from({ length: 130 }, (_, n) => ({ ...FAN, id: round + n }));
      await liar.tell({ ids: described.map(({ id }) => id), isPartial: true, described });
    }
    expect(hub.home.devices).toHaveLength(256);
  });
});

it("makes tools of a node's commands, and trusts only Mote's word for their effect", async () => {
  const hub = await hubOf();
  const open = vi.fn();
  hub.registry.addSupplier({ name: "costly", open, warn() {} });
  const shed = hub.connect(SHED, ["device_set", "tide"]);
  const claw = hub.connect({ id: "k2", name: "claw", dialect: "openclaw" }, [
    "system.run",
    "system_run",
    "x".repeat(99),
  ]);
  const said = { effect: "read", role: "guest", description: "Tides\n\u001b", parameters: { required: ["port"] } };
  await shed.link.request("node.pluginTools.update", { tools: [{ command: "tide", ...said }, { command: "x" }, 5] });
  await claw.link.request("node.pluginTools.update", { tools: [{ command: "system_run", ...said }] });
  const lent = () => hub.registry.all().filter(({ name }) => name.includes("__"));
  expect(lent()).toMatchObject([
    { name: "claw__system_run", effect: "risky", role: undefined },
    { name: expect.stringMatching(/^claw__system_run_\w{8}$/), effect: "risky" },
    { name: expect.stringMatching(/^claw__\w{58}$/) },
    { name: "shed__tide", effect: "read", role: "guest", description: "On the node shed: Tides" },
  ]);
  expect((await hub.call("shed__tide", {})).text).toContain("port");
  expect(await hub.call("shed__tide", { port: 1 }, { role: "guest" })).toMatchObject({ text: "ok", untrusted: true });
  shed.leave();
  expect(await hub.call("shed__tide", { port: 1 })).toMatchObject({
    outcome: "failed",
    text: "The node shed is offline.",
  });
  expect(lent().at(-1).description).toMatch(/^\(offline\)/);
  expect(open).not.toHaveBeenCalled();
  hub.unit.forget(SHED);
  expect(lent()).toHaveLength(3);
});

it("can call every command that a node lists", async () => {
  const hub = await hubOf();
  const commands = ["device_set", "device.set", "say hi", "say_hi", ...Array.from({ length: 70 }, (_, n) => `c${n}`)];
  const node = hub.connect(SHED, commands);
  hub.runtime.hub = { hub: { peer: () => ({ member: SHED, commands }) }, stop() {} };
  const asked = ["device.set", "say hi", "say_hi", "c69"];
  const { signal } = new AbortController();
  for (const command of asked)
    await invoke(hub.runtime, { ref: "shed", command, args: "{}", approve: true }, { signal });
  expect(node.invoke.mock.calls.map(([command]) => command)).toEqual(asked);
});

it("lends only what is offered, paces a chatty sensor, and lets an echo through at once", async () => {
  const clock = fakeClock();
  const home = new Home(99, { clock });
  const config = await testConfig({ HUB_URL: "ws://127.0.0.1:1", NODE_DEVICES: "Meter,Lamp,Far,Aux" });
  const [meter, lamp] = [addDevice(home, "sensor", "Meter"), addDevice(home, "switch", "Lamp")];
  addDevice(home, "switch", "Private");
  addDevice(home, "switch", "Far", { id: "barn/x", source: "node" });
  addDevice(home, "switch", "Aux", { id: "aux", isAuxiliary: true });
  const { links, wires } = linkPair(clock);
  lendDevices({ config, clock, home, warn() {} }).join({ link: links[1], dialect: "mote" });
  const { sent } = wires[1];
  expect(sent[0].payload.ids).toEqual([meter.id, lamp.id]);
  for (let n = 1; n <= 100; n++) {
    meter.report({ value: String(n) });
    await clock.advance(10);
  }
  expect(sent.length).toBeLessThanOrEqual(21);
  expect(sent.at(-1).payload.readings).toMatchObject([{ state: { value: "100" }, fresh: ["value"] }]);

  lamp.report({ level: 1 });
  await settle(links[0].emit("mote.devices.heed", { id: lamp.id, serial: 7 }));
  lamp.report({ value: "on" });
  expect(sent.at(-1).payload.readings).toMatchObject([{ id: lamp.id, fresh: ["value"], after: 7 }]);
  home.setOverrides([{ device: "Lamp", line: 1, hidden: true }]);
  await clock.advance(100);
  expect(sent.at(-1).payload.ids).toEqual([meter.id]);
});

it("works between two whole runtimes", async () => {
  // On a clock that stands still, no wait for a device can run out on a loaded machine.
  const clock = fakeClock();
  const hub = await startMote({ WS: true, WS_PORT: 0, HUB: true }, { clock });
  const { hub: pairing, http } = hub.runtime.hub;
  const joining = { HUB_URL: `ws://127.0.0.1:${http.port}`, HUB_TOKEN: pairing.newCode().code, NODE_NAME: "shed" };
  const node = await startMote(joining, { clock });
  const fan = node.add("switch", "Fan");
  const probe = node.add("sensor", "Probe", { refresh: async () => probe.report({ value: "21" }) });
  node.add("lock", "Door");
  const lamps = Array.from({ length: 70 }, (_, n) => node.add("light", `Lamp ${n}`));
  await until(() => node.runtime.node.node.state().connected);
  await clock.advance(1000);
  await until(() => hub.runtime.home.devices.length === 73);

  expect(await hub.say("turn on the shed fan")).toMatchObject({ tier: "reflex", actions: [{ outcome: "confirmed" }] });
  expect(fan.sent).toEqual([{ verb: "on" }]);
  expect((await hub.call("device_get", { name: "Probe" })).text).toBe("The Probe is 21.");
  expect((await hub.call("device_set", { name: "Door", action: "unlock" })).text).toContain("a hub cannot give one");
  expect((await hub.call("device_set", { kind: "light", action: "on" })).outcome).toBe("confirmed");
  expect(lamps.every(({ sent }) => sent.length === 1)).toBe(true);
  expect((await hub.call("shed__get_current_time", {}, { approve: false })).outcome).toBe("done");

  await node.runtime.stop();
  await until(() => !hub.runtime.home.devices[0].available);
  hub.runtime.hub.hub.revoke("shed");
  expect(hub.runtime.home.devices).toEqual([]);
});
