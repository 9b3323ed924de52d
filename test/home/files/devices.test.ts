import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { readOverrides } from "../../../src/home/overrides-format.js";
import { readDevices } from "../../../src/home/sources/file/format.js";
import startFile from "../../../src/home/sources/file/index.js";
import { memoryLog, tempFolder } from "../../support/basics.js";
import { memoryStatus } from "../../support/broker.js";
import { memoryMqtt, recordingSink } from "../sources/harness.js";
import { pollClock } from "./poll-clock.js";

const FAN = {
  kind: "switch",
  area: "Shed",
  command_topic: "shed/fan/set",
  state_topic: "shed/fan",
  payload_on: "1",
  payload_off: 0,
};
const PROBE = { Kind: "Sensor", "~": "shed", stat_t: "~/t", unit: "°C", alias: "Probe", unique_id: "t1" };

async function start(devices, more = {}) {
  const folder = tempFolder();
  const path = join(folder, "devices.json");
  writeFileSync(path, JSON.stringify(devices, null, 2));
  const context = { folder, mqtt: memoryMqtt(), sink: recordingSink(), clock: pollClock(), ...more };
  const warn = (problem) => Object.assign(context, { problem });
  const { stop } = await startFile({ ...context, log: memoryLog(), status: memoryStatus(), warn });
  onTestFinished(stop);
  const save = (edited) => {
    if (edited) writeFileSync(path, JSON.stringify(edited, null, 2));
    else rmSync(path);
    return context.clock.advance(2000);
  };
  return Object.assign(context, { save });
}

describe("devices.json", () => {
  it("commands and reads devices on plain topics", async () => {
    const { sink, mqtt } = await start({ "Shed Fan": FAN, "Shed Temperature": PROBE });
    await sink.named("Shed Fan").send({ verb: "off" });
    mqtt.emit("shed/fan", "1");
    mqtt.emit("shed/t", "4.5");
    expect(mqtt.published).toMatchObject([{ topic: "shed/fan/set", payload: "0" }]);
    expect(sink.all()).toMatchObject([
      { source: "file", kind: "switch", area: "Shed", state: { value: "on" } },
      { kind: "sensor", aliases: ["Probe"], unit: "°C", state: { value: "4.5" } },
    ]);
  });

  it("applies edits while running, and keeps the state of what they leave alone", async () => {
    const { sink, mqtt, save } = await start({ "Shed Fan": FAN, Old: PROBE });
    const { id } = sink.named("Old");
    mqtt.emit("shed/t", "4.5");
    await save({ New: PROBE, Bell: { kind: "binary sensor", state_topic: "bell" } });
    expect(sink.all()).toMatchObject([{ id, name: "New", state: { value: "4.5" } }, { name: "Bell" }]);
    await save(undefined);
    expect([sink.all(), mqtt.subscriptions.size]).toEqual([[], 0]);
  });

  it("keeps every device while the file has a mistake", async () => {
    const context = await start({ "Shed Fan": FAN });
    await context.save({ Pump: { ...FAN, command_topic: "pump/#" } });
    expect(context.problem).toMatch(/devices\.json:5: "Pump": command_topic: .*wildcard.*last good version/);
    expect(context.sink.all()).toMatchObject([{ name: "Shed Fan" }]);
  });

  it("says that it needs a broker", async () => {
    expect((await start({ "Shed Fan": FAN }, { mqtt: undefined })).problem).toMatch(/Set MQTT_URL/);
  });

  it.each([
    [{ kind: "switch", comand_topic: "a" }, /^f:4: .*"comand_topic" is not.*nearest is "command_topic"/],
    [{ ...FAN, payload_lock: "x" }, /^f:9: .*"payload_lock" is not a key that this switch takes/],
    [{ ...FAN, availabilty_topic: "x" }, /^f:9: .*nearest is "availability_topic"/],
    [{ ...FAN, availability: [{ topic: "x", payload_availible: "1" }] }, /^f:9: .*nearest is "payload_available"/],
    [{ kind: "switch", availability_topic: "x" }, /^f:2: .*command_topic: is missing/],
    [{ kind: "light", schema: "jsno", command_topic: "a" }, /^f:4: .*schema/],
    [{ kind: "light", brightness_command_topic: "a" }, /^f:2: .*command_topic: is missing/],
    [{ kind: "light", command_topic: "a", rgb_comand_topic: "b" }, /^f:5: .*nearest is "rgb_command_topic"/],
    [{ kind: "swich" }, /^f:3: .*"kind" must be light, switch/],
    [{ command_topic: "a" }, /^f:2: .*"kind" must be/],
    [{ ...FAN, value_template: "{{ oops" }, /^f:9: .*value_template/],
    [{ ...FAN, state_topic: "shed/fan " }, /^f:6: .*ends with a space/],
    [{ ...FAN, payload_on: true }, /^f:7: .*in quotes/],
    [{ ...FAN, cmd_t: "b" }, /^f:2: .*set twice/],
    [{ ...FAN, qos: 3 }, /^f:9: .*0, 1 or 2/],
  ])("names the line and the cause in %j", async (entry, message) => {
    await expect(readDevices(JSON.stringify({ A: entry }, null, 2), "f")).rejects.toThrow(message);
  });

  it("refuses a repeated unique_id", async () => {
    await expect(readDevices(JSON.stringify({ A: PROBE, B: PROBE }, null, 2), "f")).rejects.toThrow(/:16: .*line 2/);
  });

  it("reads the examples of the manual", async () => {
    const page = readFileSync(new URL("../../../docs/home-files.md", import.meta.url), "utf8");
    const [overrides, devices] = [...page.matchAll(/```jsonc\n(.*?)```/gs)].map(([, text]) => text);
    expect(await readOverrides(overrides, "f")).toHaveLength(4);
    expect(await readDevices(devices, "f")).toHaveLength(3);
  });
});
