import { abortable, type Clock, sleep } from "../../kernel/clock.js";
import { type CompleteOptions, ModelError } from "../model.js";
import { type Download, describeProgress } from "../store/store.js";

const REPORT_MS = 1000;

/** How long bytes must have flowed before their rate says anything about the end. */
const RATE_WINDOW_MS = 5000;

export interface NamedDownload extends Download {
  name: string;
}

export interface Wait extends Pick<CompleteOptions, "signal" | "onStatus"> {
  clock: Clock;
  waitMs: number;
}

/** The downloaded file, if it is likely to arrive within `waitMs`. Giving up leaves the download running. */
export async function awaitDownload(
  { name, progress, done }: NamedDownload,
  { clock, waitMs, signal, onStatus }: Wait,
): Promise<string> {
  const deadlineMs = clock.uptimeMs() + waitMs;
  let first: { atMs: number; bytes: number } | undefined;
  for (;;) {
    const { bytes, totalBytes } = progress;
    const nowMs = clock.uptimeMs();
    const status = `Downloading ${describeProgress(name, progress)}`;
    if (bytes > 0 && (!first || bytes < first.bytes)) first = { atMs: nowMs, bytes };
    const flowedMs = nowMs - (first?.atMs ?? nowMs);
    const leftBytes = totalBytes - bytes;
    const leftMs =
      first && flowedMs >= RATE_WINDOW_MS && leftBytes > 0 ? (leftBytes * flowedMs) / (bytes - first.bytes) : 0;
    if (nowMs + leftMs >= deadlineMs) {
      throw new ModelError("missing", `The local model is not ready yet. ${status}. Ask again when that is done.`);
    }
    onStatus(status);
    const settled = new AbortController();
    const tick = sleep(clock, Math.min(REPORT_MS, deadlineMs - nowMs), settled.signal);
    const arrived = await abortable(Promise.race([done, tick]), signal).finally(() => settled.abort());
    if (arrived) return arrived;
  }
}
