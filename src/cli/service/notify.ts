import { execFile } from "node:child_process";
import { systemClock } from "../../kernel/clock.js";
import type { Log } from "../../kernel/log.js";

const SEND_MS = 20_000;
const FEEDS_PER_PERIOD = 3;

/**
 * Tells systemd that Mote is ready, and feeds its watchdog from the event loop until `stop`, so that a hung loop
 * starves it. Node cannot write to a Unix datagram socket. A program run for each message holds no memory in between.
 */
export function reportToSystemd(log: Log, stop: AbortSignal): void {
  const { PATH, NOTIFY_SOCKET, WATCHDOG_USEC } = process.env;
  const send = (state: string): void => {
    execFile("systemd-notify", [state], { env: { PATH, NOTIFY_SOCKET }, timeout: SEND_MS }, (error) => {
      if (error && !stop.aborted) log.warn(`systemd was not told ${state}: ${error.message.trim()}`);
    });
  };
  send("READY=1");
  const everyMs = Number(WATCHDOG_USEC) / 1000 / FEEDS_PER_PERIOD;
  if (!(everyMs > 0) || stop.aborted) return;
  const feed = (): void => {
    send("WATCHDOG=1");
    cancel = systemClock.after(everyMs, feed);
  };
  let cancel = systemClock.after(everyMs, feed);
  stop.addEventListener("abort", () => cancel());
}
