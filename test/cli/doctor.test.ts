import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { Health } from "../../src/kernel/health.js";
import { freePort, memoryLog } from "../support/basics.js";
import { cli } from "../support/cli.js";

async function findings({ run }) {
  return JSON.parse((await run("doctor --json")).stdout).map(({ result, check }) => `${result} ${check}`);
}

it("holds a warning without losing readiness, and logs each change once", () => {
  const log = memoryLog();
  const health = new Health(log);
  const warn = health.warning("file");
  for (const problem of [undefined, "line 2", "line 2"]) warn(problem);
  expect([health.ready, health.warnings()]).toEqual([true, [{ name: "file", detail: "line 2" }]]);
  warn(undefined);
  expect(health.warnings()).toEqual([]);
  expect(log.lines).toEqual(["warn: file: line 2", "info: file: in order again"]);
});

it("reports Home Assistant and the broker each for itself", async () => {
  const closed = `127.0.0.1:${await freePort()}`;
  const homeAssistant = { MOTE_HA_URL: `http://${closed}`, MOTE_HA_TOKEN: "a-token" };
  const [alone, both] = await Promise.all(
    [cli(homeAssistant), cli({ ...homeAssistant, MOTE_MQTT_URL: `mqtt://${closed}` })].map(findings),
  );
  expect(alone).toEqual(expect.arrayContaining(["fail home assistant", "off broker"]));
  expect(both.filter((line) => line.startsWith("fail")).sort()).toEqual(["fail broker", "fail home assistant"]);
});

it("fails a mistake in the overrides file, while the service stays ready", async () => {
  const mote = cli({ MOTE_MQTT_URL: "embedded", MOTE_MQTT_EMBEDDED_PORT: String(await freePort()) });
  writeFileSync(join(mote.home, "overrides.json"), "{\n  nonsense");
  await mote.serve();
  expect(await findings(mote)).toContainEqual(expect.stringMatching(/^fail overrides/));
});
