import { onTestFinished } from "vitest";
import startDiscovery from "../../../src/home/sources/discovery/index.js";
import { MoteError } from "../../../src/kernel/errors.js";
import { covers } from "../../../src/kernel/net/topics.js";
import { fakeClock, memoryLog, testConfig } from "../../support/basics.js";
import { memoryStatus } from "../../support/broker.js";

/** A broker and a link to it in one, which delivers at once. */
export function memoryMqtt() {
  const watchers = new Set();
  const deliver = ({ listener }, topic, payload, retained) => listener({ topic, payload, retained, oversized: false });
  const replay = (one) => {
    for (const [topic, payload] of [...mqtt.retained])
      if (covers(one.filter, topic)) deliver(one, topic, payload, true);
  };
  const mqtt = {
    connected: true,
    retained: new Map(),
    subscriptions: new Set(),
    subscribeCount: 0,
    published: [],
    /** Publishes as a device. Anything but text or a Buffer is sent as JSON. */
    emit(topic, value, { retain = false } = {}) {
      const payload = Buffer.from(typeof value === "string" || Buffer.isBuffer(value) ? value : JSON.stringify(value));
      if (retain && payload.length > 0) mqtt.retained.set(topic, payload);
      else if (retain) mqtt.retained.delete(topic);
      for (const one of [...mqtt.subscriptions]) if (covers(one.filter, topic)) deliver(one, topic, payload, false);
    },
    setConnected(connected) {
      mqtt.connected = connected;
      for (const watcher of [...watchers]) watcher(connected);
      if (connected) for (const one of [...mqtt.subscriptions]) replay(one);
    },
    subscribe(filter, listener) {
      const one = { filter, listener };
      mqtt.subscribeCount++;
      mqtt.subscriptions.add(one);
      if (mqtt.connected) replay(one);
      return () => mqtt.subscriptions.delete(one);
    },
    async publish(topic, payload, options = {}) {
      if (!mqtt.connected) throw new MoteError("unavailable", "Nothing was sent.");
      mqtt.published.push({ topic, payload, ...options });
      mqtt.emit(topic, payload, options);
    },
    onConnection(watcher) {
      watchers.add(watcher);
      return () => watchers.delete(watcher);
    },
    settled: async () => {},
  };
  return mqtt;
}

export function recordingSink(devicesMax = 4096) {
  const sink = {
    devices: new Map(),
    skipped: new Map(),
    reports: [],
    putCount: 0,
    all: () => [...sink.devices.values()],
    named: (name) => sink.all().find((device) => device.name === name),
    reasons: () => [...sink.skipped.values()].map(({ reason }) => reason),
    put(spec) {
      const before = sink.devices.get(spec.id);
      if (!before && sink.devices.size >= devicesMax) return false;
      sink.putCount++;
      sink.devices.set(spec.id, { ...spec, state: before?.state ?? {}, available: before?.available ?? true });
      return true;
    },
    remove(id) {
      sink.devices.delete(id);
      sink.skipped.delete(id);
    },
    skip(entry) {
      sink.devices.delete(entry.id);
      sink.skipped.set(entry.id, entry);
    },
    report(id, state, live, ageMs) {
      sink.reports.push({ ...state, live, ageMs });
      Object.assign(sink.devices.get(id).state, state);
    },
    setAvailable(id, available, outage) {
      Object.assign(sink.devices.get(id), { available, outage });
    },
  };
  return sink;
}

const defaults = await testConfig();

/** Discovery at work, stopped when the current test ends. */
export function discovery({
  mqtt = memoryMqtt(),
  sink = recordingSink(),
  clock = fakeClock(),
  prefix = "homeassistant",
} = {}) {
  const [log, status] = [memoryLog(), memoryStatus()];
  const { stop } = startDiscovery({
    config: { ...defaults, MQTT_DISCOVERY_PREFIX: prefix },
    log,
    mqtt,
    sink,
    status,
    clock,
  });
  onTestFinished(stop);
  /** Announces under `PREFIX/path/config`, and returns the newest device. */
  const announce = (path, config) => {
    mqtt.emit(`${prefix}/${path}/config`, config, { retain: true });
    return sink.all().at(-1);
  };
  /** Sends a command, and returns what that published as "topic payload". */
  const send = async (device, verb, value, text?) => {
    const before = mqtt.published.length;
    await device.send({ verb, value, text });
    return mqtt.published.slice(before).map(({ topic, payload }) => `${topic} ${payload}`);
  };
  return { mqtt, sink, clock, log, status, stop, announce, send };
}
