import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { connectedLink, eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { startMosquitto } from "./support/mosquitto.js";

/** A built `mote` with no model on Mosquitto, and three switches, of which the heater never answers. */
async function house() {
  const broker = await startMosquitto();
  onTestFinished(broker.stop);
  const link = await connectedLink(broker);
  const retain = (topic, payload) => link.publish(topic, payload, { retain: true });
  const [said, commands] = [[], []];
  for (const name of ["Pump", "Feeder", "Heater"]) {
    const config = { name, unique_id: name, state_topic: name, command_topic: `${name}/set` };
    await retain(`homeassistant/switch/${name}/config`, JSON.stringify(config));
    await retain(name, "OFF");
    link.subscribe(`${name}/set`, ({ payload }) => {
      commands.push(`${name} ${payload}`);
      if (name !== "Heater") void retain(name, payload);
    });
  }
  link.subscribe("agent/out", ({ payload }) => said.push(JSON.parse(payload.toString())));
  await link.settled();
  const mote = cli({ MOTE_MQTT_URL: broker.url, MOTE_TIME_ZONE: "UTC", MOTE_CONFIRM_WAIT_MS: "10000" });
  let service = await mote.serve();
  const restart = async () => {
    await service.kill("SIGKILL");
    service = await mote.serve();
  };
  const ask = async (content) => {
    await link.publish("agent/in", JSON.stringify({ content, chat_id: "hall", id: content }));
    await eventually(() => expect(said.find(({ id }) => id === content)).toMatchObject({ tier: "reflex" }));
  };
  const notices = () => said.filter(({ type }) => type === "notice").map((each) => `${each.chat_id}: ${each.content}`);
  return { mote, restart, ask, commands, notices };
}

it("runs a timed action and a daily one after kill -9, each once", async () => {
  const { mote, restart, ask, commands, notices } = await house();
  const minute = new Date(Date.now() + 70_000).toISOString().slice(11, 16);
  await ask("turn on the pump for 4 seconds");
  await ask(`turn on the feeder every day at ${minute}`);
  expect(commands).toEqual(["Pump ON"]);
  await restart();
  await vi.waitFor(() => expect(notices()).toContainEqual(expect.stringMatching(/^hall: .*Feeder/)), 80_000);
  await restart();
  await sleep(2000);
  expect(commands).toEqual(["Pump ON", "Pump OFF", "Feeder ON"]);
  expect(JSON.parse((await mote.run("jobs list --json")).stdout)).toHaveLength(1);
});

it("reports an action that was cut off as unknown, and does not repeat it", async () => {
  const { mote, restart, ask, commands, notices } = await house();
  const holdsHeater = (path) => existsSync(path) && /heater/i.test(readFileSync(path, "utf8"));
  const holders = () => ["jobs.json", "notices.json"].filter((name) => holdsHeater(join(mote.home, name)));
  await ask("turn on the heater in 1 second");
  await eventually(() => expect(commands).toEqual(["Heater ON"]));
  expect(holders()).toEqual(["jobs.json"]);
  await restart();
  await eventually(() => expect(notices()).toEqual([expect.stringMatching(/^hall: .*Heater.*unknown/)]));
  // We can hear the notice before Mote hears the broker's receipt. A kill in between rightly repeats it.
  await eventually(() => expect(holders()).toEqual([]));
  await restart();
  await sleep(2000);
  expect([commands, notices().length]).toEqual([["Heater ON"], 1]);
});

it("takes a task up again after kill -9, with no action made twice", async () => {
  const { mote, restart, commands } = await house();
  const id = (await mote.run(["task", "submit", "turn on the pump, wait 4 seconds, then turn off the pump"])).stdout;
  await eventually(async () => expect((await mote.run(`task logs ${id.trim()} kind=step`)).stdout).toContain("wait 4"));
  await restart();
  expect((await mote.run(`task logs ${id.trim()} --wait`)).stdout).toContain("completed");
  expect(commands).toEqual(["Pump ON", "Pump OFF"]);
});

it("manages jobs, rules and tasks from the command line", async () => {
  const { mote, commands } = await house();
  const run = async (...args) => {
    const { status, stdout, stderr } = await mote.run(args);
    expect(status, stderr).toBe(0);
    return stdout;
  };
  const listed = async (what) => JSON.parse(await run(what, "list", "--json"));
  await run("jobs", "add", "every weekday at 6:30", "turn on the pump");
  expect(await run("jobs", "change", "pump", "every weekday at 7:15 am")).toContain("7:15");
  expect(await mote.run(["jobs", "add", '{"when":{"at":"2031-02-30T07:00"}}'])).toMatchObject({ status: 1 });
  await run("jobs", "cancel", (await listed("jobs"))[0].id);
  expect(await listed("jobs")).toEqual([]);

  const sentence = "when the pump turns on, turn on the feeder";
  expect(await mote.run(["rules", "add", sentence])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/--yes/),
  });
  await run("rules", "add", sentence, "--yes");
  const [rule] = await listed("rules");
  await run("rules", "edit", rule.id, JSON.stringify({ ...rule, cooldown_s: 60 }), "--yes");
  expect(await listed("rules")).toMatchObject([{ name: rule.name, cooldown_s: 60 }]);
  expect(await run("rules", "dry-run", rule.id)).toContain("Feeder");
  expect(commands).toEqual([]);
  await run("rules", "remove", "all", "--yes");

  const task = JSON.parse(await run("task", "submit", '{"goal":"turn on the pump"}', "--wait", "--json"));
  expect(task).toMatchObject({ status: "completed", metrics: { steps: 1 } });
  await run("task", "rollback", task.id);
  expect(commands).toEqual(["Pump ON", "Pump OFF"]);
});
