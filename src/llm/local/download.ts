import { abortable, type Clock, sleep } from "../../kernel/clock.js";
import { type CompleteOptions, ModelError } from "../model.js";
import { type Download, describeProgress } from "../store/store.js";

const REPORT_MS = 1000;

/** How long bytes must have flowed before their rate says anything about the end. */
const RATE_WINDOW_MS = 5000;

export interface NamedDownload extends Download {
  name: string;
}

interface Wait extends Pick<CompleteOptions, "signal" | "onStatus"> {
  clock: Clock;
  waitMs: number;
  /** A shorter wait, for a download that has brought nothing yet. */
  silenceMs?: number;
}

export function notReady({ name, progress }: NamedDownload): ModelError {
  const status = `Downloading ${describeProgress(name, progress)}`;
  return new ModelError("missing", `The local model is not ready yet. ${status}. Ask again when that is done.`);
}

/** The downloaded file, if it is likely to arrive within `waitMs`. Giving up leaves the download running. */
export async function awaitDownload(
  download: NamedDownload,
  { clock, waitMs, silenceMs = waitMs, signal, onStatus }: Wait,
): Promise<string> {
  const { name, progress, done } = download;
  const startedMs = clock.uptimeMs();
  let first: { atMs: number; bytes: number } | undefined;
  for (;;) {
    const { bytes, totalBytes } = progress;
    const nowMs = clock.uptimeMs();
    if (bytes > 0 && (!first || bytes < first.bytes)) first = { atMs: nowMs, bytes };
    const flowedMs = nowMs - (first?.atMs ?? nowMs);
    const leftBytes = totalBytes - bytes;
    const leftMs =
      first && flowedMs >= RATE_WINDOW_MS && leftBytes > 0 ? (leftBytes * flowedMs) / (bytes - first.bytes) : 0;
    const deadlineMs = startedMs + (first ? waitMs : silenceMs);
    if (nowMs + leftMs >= deadlineMs) throw notReady(download);
    onStatus(`Downloading ${describeProgress(name, progress)}`);
    const settled = new AbortController();
    const tick = sleep(clock, Math.min(REPORT_MS, deadlineMs - nowMs), settled.signal);
    const arrived = await abortable(Promise.race([done, tick]), signal).finally(() => settled.abort());
    if (arrived) return arrived;
  }
}
