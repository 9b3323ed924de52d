import { setImmediate as tick } from "node:timers/promises";
import { onTestFinished } from "vitest";
import feishu from "../../channels/apps/feishu.js";
import telegram from "../../channels/apps/telegram.js";
import wechat from "../../channels/apps/wechat.js";
import { Pairing } from "../../src/kernel/chats/pairing.js";
import { request } from "../../src/kernel/net/web-client.js";
import { tempFolder } from "../support/basics.js";
import { toLoopback } from "../support/web.js";
import { APP_MOCKS } from "./app-mocks.js";

const CHANNELS = { telegram, feishu, wechat };
const SKIPPED_MS_MAX = 10_000;

/** Skips short waits and counts them as passed. Longer ones end only by `advance`. */
function hastyClock() {
  let elapsed = 0;
  const long = new Set();
  return {
    // Like a board with no RTC.
    now: () => elapsed,
    uptimeMs: () => elapsed,
    after(delayMs, callback) {
      const timer = { at: elapsed + Math.ceil(delayMs), callback };
      if (delayMs > SKIPPED_MS_MAX) {
        long.add(timer);
        return () => long.delete(timer);
      }
      const soon = setImmediate(() => {
        elapsed = Math.max(elapsed, timer.at);
        callback();
      });
      return () => clearImmediate(soon);
    },
    advance(ms) {
      elapsed += ms;
      for (const timer of [...long]) if (timer.at <= elapsed && long.delete(timer)) timer.callback();
    },
  };
}

export async function until(isTrue) {
  for (const endMs = Date.now() + 10_000; !isTrue(); await tick()) {
    if (Date.now() > endMs) throw new Error(`It never became true: ${isTrue}`);
  }
}

/** One app's channel on a scripted bus, connected to its mock. Sender 7 is an owner and 8 a member. */
export async function serveApp(name, agent, { allow = ["7:owner", "8"], prepare, ...parts } = {}) {
  const mock = await APP_MOCKS[name]();
  const { config, log, status } = agent;
  Object.assign(config, mock.settings, { [`${name.toUpperCase()}_ALLOW`]: allow });
  const [clock, folder] = [hastyClock(), tempFolder()];
  mock.now = clock.uptimeMs;
  prepare?.(mock);
  const web = (wanted) => request(wanted, config, toLoopback);
  const app = {
    mock,
    clock,
    folder,
    /** Waits until this many have been sent in all, and gives their texts. */
    async texts(count) {
      await until(() => mock.sent.length >= count);
      return mock.sent.map(({ text }) => text);
    },
    /** Delivers a message, and gives the next one that is sent. */
    async ask(message) {
      const before = mock.sent.length;
      mock.deliver(typeof message === "string" ? { text: message } : message);
      return (await app.texts(before + 1))[before];
    },
    async restart() {
      await app.running?.stop();
      app.pairing = new Pairing({ config, clock, log, folder });
      const own = { web, clock, folder, pairing: async () => app.pairing, transcribe: async () => "", ...parts };
      app.running = await agent.run(CHANNELS[name], own);
      await until(() => status.detail !== "starting");
    },
  };
  await app.restart();
  onTestFinished(() => app.running.stop());
  return app;
}
