import { onTestFinished } from "vitest";
import { Settings } from "../../src/kernel/config/settings.js";
import { isFinal } from "../../src/kernel/frames.js";
import { Runtime } from "../../src/runtime.js";
import { tempFolder } from "./basics.js";

const QUIET = { BOARD: "generic", LLM_LOCAL_MODEL: "none", WS: false, CONFIRM_WAIT_MS: 100, MEMORY_BUDGET_MB: 65536 };

/**
 * A whole runtime in this process, stopped when the current test ends. `options` are those of `Runtime`, and `folder`.
 * `say` resolves to the last frame; the ones before it, and notices, collect in `frames`.
 */
export async function startMote(settings = {}, { folder = tempFolder(), ...options } = {}) {
  const log = [];
  const frames = [];
  // A test's clock can pass days at once, and the real network would be read for every two seconds of them.
  const presets = { ...QUIET, NETWORK_WATCH: "readNetwork" in options };
  const loaded = await Settings.load({ folder, env: {}, presets, overrides: settings });
  const runtime = new Runtime(loaded, { isService: true, writeLog: (line) => log.push(line), ...options });
  onTestFinished(() => runtime.stop());
  await runtime.start();

  const say = (content, { chat = "test", role = "owner", sender = role, channel = "test", area, ...origin } = {}) =>
    new Promise((resolve) => {
      const send = (frame) => void (isFinal(frame) ? resolve(frame) : frames.push(frame));
      const frame = JSON.stringify({ type: "message", content, area });
      runtime.bus.inbox(channel).offer(frame, { sender, role, defaultChat: chat, send, ...origin });
    });

  /** One call through the action path, as an owner who says yes unless `approve` is false. */
  const call = (name, args, { role = "owner", approve = true, signal = new AbortController().signal } = {}) => {
    const caller = { channel: "test", sender: role, chat: "test", role };
    return runtime.toolbox.perform({ name, args }, { caller, signal, isApproved: () => approve });
  };

  return { runtime, folder, log, frames, say, call, add: (...spec) => addDevice(runtime.home, ...spec) };
}

const STOCK = {
  light: { verbs: ["on", "off", "set"], reports: ["value", "level"], state: { value: "off" } },
  switch: { verbs: ["on", "off"], reports: ["value"], state: { value: "off" } },
  cover: { verbs: ["open", "close", "stop", "set"], reports: ["value", "level"], state: { value: "closed", level: 0 } },
  lock: { verbs: ["lock", "unlock"], reports: ["value"], state: { value: "locked" } },
  sensor: { verbs: [], reports: ["value"], state: {} },
  binary_sensor: { verbs: [], reports: ["value"], state: { value: "off" } },
  scene: { verbs: ["run"], reports: ["value"], state: {} },
};

function obey(kind, { verb, value }) {
  if (verb === "set") return { value: kind === "light" ? "on" : value > 0 ? "open" : "closed", level: value };
  const states = {
    open: { value: "open", level: 100 },
    close: { value: "closed", level: 0 },
    stop: { value: "stopped" },
  };
  return states[verb] ?? { value: { lock: "locked", unlock: "unlocked" }[verb] ?? verb };
}

/** Puts a device straight into the home. It obeys and reports unless `silent`, and keeps what it was sent in `sent`. */
export function addDevice(home, kind, name, { silent = false, state, ...spec } = {}) {
  const { state: initial, ...stock } = STOCK[kind] ?? STOCK.sensor;
  const id = spec.id ?? `test-${home.devices.length}`;
  const sent = [];
  const report = (fresh, live = true, ageMs = 0) => home.report(id, fresh, live, ageMs);
  const send = async (command) => {
    sent.push(command);
    if (!silent) setImmediate(() => report(obey(kind, command)));
  };
  home.put({ id, source: "test", kind, name, ...stock, send, ...spec });
  report(state ?? initial, false);
  return { id, sent, report };
}
