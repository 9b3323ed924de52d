import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import type { Sound } from "../speech.js";

/** Also the start of the names of its settings. */
export type Direction = "STT" | "TTS";

/** Of one sentence: two minutes at 48 kHz are more than any needs. */
export const SPEECH_SECONDS_MAX = 120;
export const SPEECH_BYTES_MAX = SPEECH_SECONDS_MAX * 48_000 * 2;
export const TEXT_BYTES_MAX = 256 * 1024;

export function tooSlow(who: string, waitS: number): MoteError {
  return new MoteError("timeout", `${who} did not answer within ${waitS} s (SPEECH_TIMEOUT_S).`);
}

/** A server's own words, fit for a message. Some repeat the key that they were sent. */
export function quoted(words: string, key: string): string {
  const safe = key ? words.replaceAll(key, "***") : words;
  return clip(safe.replace(/\s+/g, " ").replace(/^ |(?<![. ])[. ]+$/g, ""), 200);
}

/** 16-bit samples, copied because a buffer may start at an odd address. */
export function soundOf(pcm: Buffer, rate: number): Sound {
  const samples = new Int16Array(pcm.length >> 1);
  pcm.copy(new Uint8Array(samples.buffer));
  return { rate, samples };
}
