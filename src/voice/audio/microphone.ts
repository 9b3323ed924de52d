import { type Clock, sleep, within } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { FRAME_SAMPLES, RATE } from "../speech.js";
import { openDevice } from "./device.js";
import { readFileInput } from "./files.js";
import { bytesOf } from "./pcm.js";

const FRAME_BYTES = 2 * FRAME_SAMPLES;
/** Two seconds. */
const RING_BYTES = 64 * FRAME_BYTES;
/** Half a second, so that a device that fails right after each start is one outage. */
const RECOVERED_FRAMES = 16;
const STALL_MS = 5000;
const RETRY_MS_MIN = 250;
const RETRY_MS_MAX = 5000;

/** A fixed pool of frames. A room cannot be told to wait, so when it is full the oldest goes. */
class Ring {
  readonly #bytes = Buffer.alloc(RING_BYTES);
  readonly #frame = new Int16Array(FRAME_SAMPLES);
  #written = 0;
  #read = 0;

  write(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; ) {
      const copied = chunk.copy(this.#bytes, this.#written % RING_BYTES, at);
      at += copied;
      this.#written += copied;
    }
    this.#read = Math.max(this.#read, Math.ceil((this.#written - RING_BYTES) / FRAME_BYTES) * FRAME_BYTES);
  }

  take(): Int16Array | undefined {
    if (this.#written - this.#read < FRAME_BYTES) return undefined;
    this.#bytes.copy(bytesOf(this.#frame), 0, this.#read % RING_BYTES);
    this.#read += FRAME_BYTES;
    return this.#frame;
  }
}

async function* record(device: string, clock: Clock, signal: AbortSignal): AsyncIterable<Int16Array> {
  const recorder = await openDevice("record", device, RATE);
  const ring = new Ring();
  let why: string | undefined;
  let wake = (_: true): void => {};
  const stop = (): void => wake(true);
  recorder.stdout?.on("data", (chunk: Buffer) => {
    ring.write(chunk);
    wake(true);
  });
  void recorder.ended.then((end) => {
    why = end.why;
    wake(true);
  });
  signal.addEventListener("abort", stop);
  try {
    while (!signal.aborted) {
      const frame = ring.take();
      if (frame) yield frame;
      else if (why) throw new MoteError("unavailable", why);
      else {
        const news = new Promise<true>((resolve) => {
          wake = resolve;
        });
        if (!(await within(clock, STALL_MS, news))) why = `no sound came for ${STALL_MS / 1000} s`;
      }
    }
  } finally {
    signal.removeEventListener("abort", stop);
    recorder.kill();
  }
}

/** One attempt, which throws the cause when it fails. Only a WAV file ends by itself. */
export function capture(input: string, clock: Clock, signal: AbortSignal): AsyncIterable<Int16Array> {
  return input.startsWith("file:") ? readFileInput(input.slice(5), clock, signal) : record(input, clock, signal);
}

export function microphoneProblem(input: string, error: unknown): string {
  const fix = input.startsWith("file:") ? "Check VOICE_INPUT." : "Plug it in, or set VOICE_INPUT (see arecord -L).";
  return `The microphone "${input}" gives no sound: ${messageOf(error).replace(/\.$/, "")}. ${fix}`;
}

/** Captures across outages, and warns once for each. */
export async function* listen(
  input: string,
  clock: Clock,
  warn: (problem: string | undefined) => void,
  signal: AbortSignal,
): AsyncIterable<Int16Array> {
  let failures = 0;
  while (!signal.aborted) {
    let frames = 0;
    try {
      for await (const frame of capture(input, clock, signal)) {
        if (failures > 0 && ++frames === RECOVERED_FRAMES) {
          failures = 0;
          warn(undefined);
        }
        yield frame;
      }
      return;
    } catch (error) {
      if (signal.aborted) return;
      if (failures === 0) warn(microphoneProblem(input, error));
      await sleep(clock, Math.min(RETRY_MS_MIN * 2 ** failures++, RETRY_MS_MAX), signal).catch(() => {});
    }
  }
}
