/** What someone has left behind, once they are revoked. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { HANDLERS } from "../../src/control/serve.js";
import { defineChannel } from "../../src/index.js";
import { fakeClock, tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

/** Each lets a member in, and gives who they are and the way to revoke them. */
const DOORS = {
  async phone({ keyring }) {
    const { id } = (await keyring()).add("Ana", "member");
    return { channel: "http", sender: id, revoke: async () => (await keyring()).revoke(id) };
  },
  async "chat sender"({ pairing }) {
    (await pairing()).approve("telegram:7", "member");
    return { channel: "telegram", sender: "7", revoke: async () => (await pairing()).revoke("telegram:7") };
  },
  async node({ hub }) {
    return { channel: "node", sender: "n1", revoke: () => hub.hub.revoke("shed") };
  },
};

async function start(door) {
  const [folder, clock] = [tempFolder(), fakeClock()];
  const nodes = { version: 1, data: [{ id: "n1", name: "shed", dialect: "mote" }] };
  writeFileSync(join(folder, "nodes.json"), JSON.stringify(nodes));
  const mote = await startMote({ WS: true, WS_PORT: 0, HUB: true, HUB_MDNS: false }, { folder, clock });
  const { revoke, ...who } = await DOORS[door](mote.runtime);
  const call = (name, args, role = "member") =>
    mote.runtime.toolbox.perform(
      { name, args },
      { caller: { ...who, role, chat: "a" }, signal: new AbortController().signal, isApproved: () => true },
    );
  const say = (words, role = "member") => mote.say(words, { ...who, role });
  return { ...mote, clock, revoke, call, say, sayAs: mote.say };
}

it.each(Object.keys(DOORS))("stops the jobs and rules of a revoked %s, but ends what they began", async (door) => {
  const { add, say, call, clock, revoke, log, frames } = await start(door);
  const [lamp, heater, fan] = [add("light", "Lamp"), add("switch", "Heater"), add("switch", "Fan")];
  const gate = add("binary_sensor", "Gate", { deviceClass: "door" });
  await call("rule_add", { words: "when the gate opens, turn on the fan" });
  gate.report({ value: "on" });
  await until(() => expect(fan.sent).toHaveLength(1));
  await say("turn on the lamp in 2 minutes");
  await say("turn on the heater for 2 minutes");
  await say("remind me in 2 minutes to water the tulips");
  await call("schedule_add", { when: { in_s: 120 }, steps: [{ ask: "turn on the lamp" }] });

  await revoke();
  gate.report({ value: "off" });
  await clock.advance(121_000);
  gate.report({ value: "on" });
  await until(() => expect(log.filter((line) => /who is revoked/.test(line))).toHaveLength(5));
  expect([lamp.sent, fan.sent.length, heater.sent.map(({ verb }) => verb)]).toEqual([[], 1, ["on", "off"]]);
  expect(frames.filter(({ type }) => type === "notice")).toEqual([]);
  expect((await say("turn on the lamp")).content).toContain("revoked");
});

const COMMANDS = {
  phone: ["revokePhone", { ref: "Ana" }],
  "chat sender": ["chats", { do: "revoke", ref: "telegram:7" }],
  node: ["revokeNode", { ref: "shed" }],
};

it.each(Object.keys(DOORS))("removes the jobs and rules of a revoked %s, and nobody else's", async (door) => {
  const { add, say, call, runtime, log, sayAs } = await start(door);
  add("switch", "Heater");
  await call("rule_add", { words: "when the heater turns off, tell me" });
  await say("turn on the heater for 2 minutes");
  await say("remind me every day at 9 to water the tulips");
  await sayAs("remind me in 2 minutes to feed the cat", { role: "member" });

  const [method, params] = COMMANDS[door];
  await HANDLERS[method](runtime, params);
  const left = (await runtime.agenda.jobs()).list().map(({ text }) => /turn off the Heater|cat/.exec(text)?.[0]);
  expect([left.sort(), (await runtime.agenda.rules()).list()]).toEqual([["cat", "turn off the Heater"], []]);
  expect(log.join("")).toMatch(/Removed .*tulips.*Removed the rule .*Heater/s);
});

it("holds what an owner has approved to the role that they have now", async () => {
  const { add, say, clock, runtime, frames } = await start("chat sender");
  const door = add("lock", "Front Door");
  (await runtime.pairing()).approve("telegram:7", "owner");
  await say("unlock the front door in 2 minutes", "owner");
  await say("yes", "owner");
  (await runtime.pairing()).approve("telegram:7", "member");
  await clock.advance(121_000);
  await until(() =>
    expect(frames.at(-1)).toMatchObject({ type: "notice", content: expect.stringContaining("approval") }),
  );
  expect(door.sent).toEqual([]);
});

it("leaves it to a program's own channel whom it admits, whatever its name", async () => {
  const channels = [defineChannel({ name: "telegram", start: () => ({ stop() {} }) })];
  const { add, say } = await startMote({}, { channels });
  const lamp = add("light", "Lamp");
  await say("turn on the lamp", { channel: "telegram", sender: "7" });
  expect(lamp.sent).toHaveLength(1);
});
