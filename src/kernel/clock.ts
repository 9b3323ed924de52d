import { existsSync, readFileSync } from "node:fs";
import { localTime, twoDigits } from "./zone.js";

export type Cancel = () => void;

export interface Clock {
  /** Wall time in ms, for people to read. A board with no RTC steps it, so never measure with it. */
  now(): number;
  /** Monotonic ms since boot, for limits and deadlines. */
  uptimeMs(): number;
  after(delayMs: number, callback: () => void): Cancel;
  /** The same for as long as `uptimeMs` counts on, also in another process. Undefined where that cannot be known. */
  bootId?(): string | undefined;
}

const BOOT_ID = "/proc/sys/kernel/random/boot_id";

export const systemClock: Clock = {
  bootId: () => (existsSync(BOOT_ID) ? readFileSync(BOOT_ID, "utf8").trim() : undefined),
  now: () => Date.now(),
  uptimeMs() {
    const time = process.hrtime();
    return time[0] * 1e3 + time[1] / 1e6;
  },
  after(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
};

/** Settles like `work`, or rejects with the signal's reason as soon as it aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** The result of `work`, or undefined if that takes too long. */
export function within<T>(clock: Clock, waitMs: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject).finally(clock.after(waitMs, () => resolve(undefined)));
  });
}

export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  let cancel: Cancel | undefined;
  const timer = new Promise<void>((resolve) => {
    cancel = clock.after(delayMs, resolve);
  });
  return signal ? abortable(timer, signal).finally(cancel) : timer;
}

export const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);

/** "14:05 on Friday, 1 March 2030". `zone` is TIME_ZONE. */
export function describeTime(wallMs: number, zone = ""): string {
  const { year, month, day, hour, minute, weekday } = localTime(wallMs, zone);
  return `${twoDigits(hour)}:${twoDigits(minute)} on ${DAYS[weekday]}, ${day} ${MONTHS[month - 1]} ${year}`;
}
