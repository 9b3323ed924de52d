import { onTestFinished } from "vitest";
import start from "../../../src/home/sources/zigbee2mqtt/index.js";
import { fakeClock, memoryLog, testConfig } from "../../support/basics.js";
import { memoryStatus } from "../../support/broker.js";
import { memoryMqtt, recordingSink } from "../sources/harness.js";
import "../../../src/home/sources/zigbee2mqtt/bridge.js";

const defaults = await testConfig();

/** The source at work, stopped when the current test ends. */
export function zigbee({ mqtt = memoryMqtt(), sink = recordingSink(), clock = fakeClock(), settings = {} } = {}) {
  const config = { ...defaults, ...settings };
  const rig = {
    ...{ mqtt, sink, clock, config, status: memoryStatus(), warning: undefined },
    /** Resolves when the source has read the list that `publish` brings it. */
    listed(publish) {
      return new Promise((resolve) => {
        onWarn = resolve;
        publish();
      });
    },
    list: (list, base = "zigbee2mqtt") => rig.listed(() => mqtt.emit(`${base}/bridge/devices`, list, { retain: true })),
    /** Sends a command, and returns what that published. */
    async send(name, verb, argument) {
      await sink.named(name).send({ verb, [typeof argument === "string" ? "text" : "value"]: argument });
      return JSON.parse(mqtt.published.at(-1).payload);
    },
  };
  let onWarn;
  const warn = (problem) => {
    rig.warning = problem;
    onWarn?.();
  };
  const { stop } = start({ config, clock, log: memoryLog(), folder: "", sink, status: rig.status, warn, mqtt });
  onTestFinished(stop);
  return Object.assign(rig, { stop });
}

export const address = (n) => `0x${n.toString(16).padStart(16, "0")}`;

export function listing(n, name, exposes, description = "Test device") {
  const definition = { vendor: "Acme", description, exposes };
  return { ieee_address: address(n), friendly_name: name, type: "Router", endpoints: { 1: {} }, definition };
}
