import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { resolveConfig } from "../../src/kernel/config/layers.js";

/** A folder that is removed when the current test ends. */
export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), "mote-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((done) => server.close(done));
  return port;
}

/** The defaults with `overrides` on top. Assign to it to change a live symbol. */
export async function testConfig(overrides = {}) {
  const folder = join(tmpdir(), "mote-test-no-such-folder");
  return (await resolveConfig({ folder, env: {}, overrides: { BOARD: "generic", ...overrides } })).config;
}

/** A log that keeps its lines as "level: message". */
export function memoryLog() {
  const lines = [];
  const at = (level) => (message) => void lines.push(`${level}: ${message}`);
  return { lines, debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

/** A clock that moves only when told to. */
export function fakeClock(start = Date.UTC(2030, 0, 15, 12)) {
  let elapsed = 0;
  const timers = new Set();
  return {
    now: () => start + elapsed,
    uptimeMs: () => elapsed,
    after(delayMs, callback) {
      const timer = { at: elapsed + delayMs, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    /** Runs each timer that falls due, letting promises settle in between. */
    async advance(ms) {
      const end = elapsed + ms;
      for (;;) {
        await new Promise(setImmediate);
        const [next] = [...timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
        if (!next) break;
        timers.delete(next);
        elapsed = next.at;
        next.callback();
      }
      elapsed = end;
    },
  };
}
