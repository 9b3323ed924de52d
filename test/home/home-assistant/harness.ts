import { onTestFinished, vi } from "vitest";
import startHomeAssistant from "../../../src/home/sources/home-assistant/index.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../../support/basics.js";
import { MockHomeAssistant } from "./mock-server.js";

export const until = (check) => vi.waitFor(check, { timeout: 10_000, interval: 5 });

/** `entities` holds `[state, attributes, more]` by id. */
export async function startServer(entities = {}, answers = {}, ...listen) {
  const server = await new MockHomeAssistant().listen(...listen);
  onTestFinished(() => server.close());
  for (const [id, [state, attributes = {}, more]] of Object.entries(entities)) {
    server.add(id, { state, attributes, ...more });
  }
  Object.assign(server.answers, answers);
  return server;
}

/** The source alone, on a fake clock, with a sink that keeps what it is told. */
export async function startSource(server, settings = {}, folder = tempFolder()) {
  const clock = fakeClock(Date.now());
  const devices = new Map();
  const seen = { clock, folder, devices, skipped: new Map(), order: [], claim: [], areas: [], problem: "starting" };
  const sink = {
    put(spec) {
      seen.order.push("put");
      devices.set(spec.id, { state: {}, ...devices.get(spec.id), ...spec });
      return true;
    },
    remove: (id) => devices.delete(id) || seen.skipped.delete(id),
    skip: ({ id, reason }) => seen.skipped.set(id, reason),
    report(id, state, live, ageMs) {
      const device = devices.get(id);
      Object.assign(device, { state: { ...device.state, ...state }, live, ageMs });
    },
    setAvailable: (id, available, outage) => Object.assign(devices.get(id) ?? {}, { available, outage }),
    setAreas: (areas) => Object.assign(seen, { areas }),
    claim(marks) {
      seen.order.push("claim");
      seen.claim = [...marks].sort();
    },
  };
  const status = {
    up: () => Object.assign(seen, { problem: undefined }),
    down: (problem) => Object.assign(seen, { problem }),
  };
  const config = await testConfig({ HA_URL: server.url, HA_TOKEN: server.token, ...settings });
  const source = startHomeAssistant({ config, clock, log: memoryLog(), folder, sink, status, warn() {} });
  onTestFinished(() => source.stop());
  await source.firstAttempt;

  /** Moves the clock in steps that are too small to run out a request, until the check holds. */
  const eventually = (check) => until(() => clock.advance(50).then(check));
  return Object.assign(seen, { eventually, stop: source.stop, get: (id) => devices.get(id) });
}

export async function startBoth(entities, answers) {
  const server = await startServer(entities, answers);
  return { server, home: await startSource(server) };
}

export const callsOf = (server) => server.requests.filter(({ type }) => type === "call_service");

export const refuse = (code, message) => () => {
  throw Object.assign(new Error(message), { code });
};
