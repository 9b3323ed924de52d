import { abortable, type Clock, within } from "../../kernel/clock.js";
import { MoteError } from "../../kernel/errors.js";
import type { Sound, Station } from "../speech.js";
import { type Device, openDevice } from "./device.js";
import { fileOutput } from "./files.js";
import { bytesOf } from "./pcm.js";
import { resample } from "./resample.js";

/** How far a player may fall behind the sound that it was given. */
const GRACE_MS = 10_000;

/** Stops at once on abort, even while the next piece is still being made. */
async function forEach(
  sounds: AsyncIterable<Sound>,
  signal: AbortSignal,
  use: (sound: Sound) => Promise<void>,
): Promise<void> {
  const pieces = sounds[Symbol.asyncIterator]();
  try {
    while (!signal.aborted) {
      const piece = await abortable(pieces.next(), signal);
      if (piece.done) return;
      if (piece.value.samples.length > 0) await use(piece.value);
    }
  } finally {
    pieces.return?.().catch(() => {});
  }
}

async function playOn(device: string, clock: Clock, sounds: AsyncIterable<Sound>, signal: AbortSignal): Promise<void> {
  let player: Device | undefined;
  let rate = 0;
  let doneAtMs = 0;
  const failure = (why: string): MoteError =>
    new MoteError(
      "unavailable",
      `The speaker "${device}" failed: ${why}. Plug it in, or set VOICE_OUTPUT (see aplay -L).`,
    );
  const inTime = async <T>(work: Promise<T>): Promise<T> => {
    const waitMs = Math.max(0, doneAtMs - clock.uptimeMs()) + GRACE_MS;
    const result = await within(clock, waitMs, abortable(work, signal));
    if (result === undefined) throw failure("it stopped taking sound");
    return result;
  };
  try {
    await forEach(sounds, signal, async (sound) => {
      rate ||= sound.rate;
      player ??= await openDevice("play", device, rate);
      const { stdin, ended } = player;
      const { samples } = resample(sound, rate);
      doneAtMs = Math.max(doneAtMs, clock.uptimeMs()) + (1000 * samples.length) / rate;
      const taken = new Promise<boolean>((resolve) => stdin?.write(bytesOf(samples), (error) => resolve(!error)));
      if (!(await inTime(taken))) throw failure((await inTime(ended)).why);
    });
    if (!player) return;
    player.stdin?.end();
    const { isClean, why } = await inTime(player.ended);
    if (!isClean) throw failure(why);
  } finally {
    player?.kill();
  }
}

export function speaker(output: string, clock: Clock): Station["play"] {
  const keep = output.startsWith("file:") ? fileOutput(output.slice(5)) : undefined;
  return async (sounds, signal) => {
    try {
      if (keep || output === "none") await forEach(sounds, signal, async (sound) => keep?.(sound));
      else await playOn(output, clock, sounds, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };
}
