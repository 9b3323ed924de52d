import { vi } from "vitest";
import { Bus } from "../../src/kernel/bus.js";
import { MemoryGuard } from "../../src/kernel/memory-guard.js";
import { Runner } from "../../src/tasks/jobs/runner.js";
import { Journal } from "../../src/toolbox/journal.js";
import { startMote } from "./mote.js";

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

const syncing = [];
const { begin } = Journal.prototype;
const { look } = Runner.prototype;
let looks = 0;

/** Lets all that has started come to rest, the journal's real disk writes too. */
async function settle() {
  do {
    await Promise.allSettled(syncing.splice(0));
    for (let n = 0; n < 3; n++) await new Promise(setImmediate);
  } while (syncing.length > 0);
}

/** One boot of a board, whose wall clock can be set. */
export function boardClock(iso) {
  let [offset, uptime, lastDelayMs] = [Date.parse(iso), 0, 0];
  const timers = new Set();
  const boot = String(Math.random());
  return {
    now: () => offset + uptime,
    uptimeMs: () => uptime,
    bootId: () => boot,
    after(delayMs, callback) {
      // The polls of users' files, which would go to the disk for every second that passes.
      if (delayMs === 1000 && callback.constructor.name === "AsyncFunction") return () => {};
      const timer = { at: uptime + delayMs, callback };
      lastDelayMs = delayMs;
      timers.add(timer);
      return () => timers.delete(timer);
    },
    step(ms) {
      offset += ms;
    },
    async advance(ms) {
      const end = uptime + ms;
      await settle();
      for (;;) {
        let next;
        for (const timer of timers) if (timer.at <= end && (!next || timer.at < next.at)) next = timer;
        if (!next) break;
        timers.delete(next);
        [uptime, lastDelayMs] = [next.at, 0];
        const read = looks;
        next.callback();
        // Most wake-ups only look at the clock, and a year has millions of them.
        if (lastDelayMs === 0 || looks !== read) await settle();
      }
      uptime = end;
    },
  };
}

/** A runtime on such a clock. `told` has every notice, and `text` is the reply of a schedule_ tool. */
export async function startJobs(clock, settings = {}, options = {}) {
  const told = [];
  vi.spyOn(Bus.prototype, "notify").mockImplementation(async ({ chat }, content) => {
    told.push({ chat, content, at: clock.now() });
    return true;
  });
  vi.spyOn(Journal.prototype, "begin").mockImplementation(function (...args) {
    const begun = begin.apply(this, args);
    syncing.push(begun);
    return begun;
  });
  // It would read /proc for every second that passes.
  vi.spyOn(MemoryGuard.prototype, "start").mockReturnValue();
  Runner.prototype.look = function () {
    looks++;
    look.call(this);
  };
  const mote = await startMote({ TIME_ZONE: "UTC", ...settings }, { clock, ...options });
  await mote.runtime.agenda.outbox();
  const jobs = await mote.runtime.agenda.jobs();
  const text = async (tool, args, as) => (await mote.call(`schedule_${tool}`, args, as)).text;
  return { ...mote, jobs, told, text, heard: () => told.splice(0).map(({ content }) => content) };
}

export const command = (name, action, value) => ({ tool: "device_set", args: { name, action, value } });
