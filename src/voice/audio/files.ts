import { closeSync, constants, openSync } from "node:fs";
import { open, readFile, stat } from "node:fs/promises";
import { Socket } from "node:net";
import { addAbortSignal } from "node:stream";
import { type Clock, sleep } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { expandPath } from "../../kernel/paths.js";
import { FRAME_SAMPLES, RATE, type Sound } from "../speech.js";
import { bytesOf } from "./pcm.js";
import { Framer, resample } from "./resample.js";
import { decodeWav, wavHeader } from "./wav.js";

const FILE_BYTES_MAX = 64 * 2 ** 20;
const INPUT_SECONDS_MAX = 600;
const HEADER_BYTES = 44;
/** Two seconds, which end a request that runs to the very end of the input. */
const SILENCE = Buffer.alloc(4 * RATE);
const FORMAT = { rate: RATE, width: 2, channels: 1 };

async function* readWav(path: string, clock: Clock, signal: AbortSignal): AsyncIterable<Int16Array> {
  const { rate, samples } = decodeWav(await readFile(path), INPUT_SECONDS_MAX);
  const framer = new Framer({ ...FORMAT, rate });
  const bytes = Buffer.concat([bytesOf(samples), Buffer.alloc(4 * rate)]);
  let dueMs = clock.uptimeMs();
  for (let at = 0; at < bytes.length; at += 4096) {
    for (const frame of framer.push(bytes.subarray(at, at + 4096))) {
      dueMs += (1000 * FRAME_SAMPLES) / RATE;
      await sleep(clock, Math.max(0, dueMs - clock.uptimeMs()), signal);
      yield frame;
    }
  }
}

/** As a socket, since a file stream would wait in a thread that nothing can interrupt. */
async function* readPipe(path: string, signal: AbortSignal): AsyncIterable<Int16Array> {
  const openPipe = (): number => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  // Held throughout, so that a writer who comes between two readers loses nothing.
  const keeper = openPipe();
  try {
    while (!signal.aborted) {
      const framer = new Framer(FORMAT);
      const pipe = addAbortSignal(signal, new Socket({ fd: openPipe(), writable: false }));
      for await (const chunk of pipe) yield* framer.push(chunk);
      yield* framer.push(SILENCE);
    }
  } finally {
    closeSync(keeper);
  }
}

export async function* readFileInput(name: string, clock: Clock, signal: AbortSignal): AsyncIterable<Int16Array> {
  const path = expandPath(name);
  const facts = await stat(path);
  if (facts.isFIFO()) return yield* readPipe(path, signal);
  if (!facts.isFile() || facts.size > FILE_BYTES_MAX) {
    throw new MoteError("invalid", `${path} is neither a named pipe nor a WAV file of up to 64 MB.`);
  }
  yield* readWav(path, clock, signal);
}

/** Gathers all that is said in one WAV file, which is valid after each piece and starts over when it is full. */
export function fileOutput(name: string): (sound: Sound) => Promise<void> {
  const path = expandPath(name);
  let rate: number | undefined;
  let written = 0;
  return async (sound) => {
    rate ??= sound.rate;
    const bytes = bytesOf(resample(sound, rate).samples);
    try {
      const file = await open(path, constants.O_WRONLY | constants.O_CREAT | constants.O_NONBLOCK, 0o600);
      try {
        const isWhole = (await file.stat()).size === HEADER_BYTES + written;
        if (!isWhole || written + bytes.length > FILE_BYTES_MAX) written = 0;
        await file.truncate(HEADER_BYTES + written);
        await file.write(bytes, 0, bytes.length, HEADER_BYTES + written);
        written += bytes.length;
        await file.write(wavHeader(rate, written), 0, HEADER_BYTES, 0);
      } finally {
        await file.close();
      }
    } catch (error) {
      throw new MoteError("storage", `Speech cannot be written to ${path}: ${messageOf(error)}. Check VOICE_OUTPUT.`);
    }
  };
}
