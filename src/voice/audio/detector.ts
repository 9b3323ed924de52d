import { type Detector, FRAME_SAMPLES } from "../speech.js";

/** Pitch is looked for at a quarter of the rate, from 400 Hz down to 70 Hz. */
const STRIDE = 4;
const LAG_MIN = 10;
const LAG_MAX = 57;
const PERIODIC_MIN = 0.6;
/** Powers, as mean squares. */
const POWER_MIN = 100;
const OVER_FLOOR = 2;
/** The floor is the quietest of this many frames: a second and a half. */
const FLOOR_FRAMES = 48;
/** How long consonants count as speech after a vowel. */
const VOICED_FRAMES = 8;

/** The best correlation of a frame with itself one pitch period later. */
function periodicity(low: Float32Array): number {
  let best = 0;
  for (let lag = LAG_MIN; lag <= LAG_MAX; lag++) {
    let product = 0;
    let power = 1;
    for (let n = lag; n < low.length; n++) {
      const now = low[n] ?? 0;
      const before = low[n - lag] ?? 0;
      product += now * before;
      power += now * now + before * before;
    }
    best = Math.max(best, (2 * product) / power);
  }
  return best;
}

/** Fills `low` with the band of the voice's first harmonics, less offset and rumble, and returns its power. */
function narrow(frame: Int16Array, low: Float32Array): number {
  let power = 0;
  let drift = frame[0] ?? 0;
  for (let n = 0; n < low.length; n++) {
    let sum = 0;
    for (let at = n * STRIDE; at < (n + 1) * STRIDE; at++) sum += frame[at] ?? 0;
    const value = sum / STRIDE - drift;
    drift += 0.5 * value;
    low[n] = value;
    power += value * value;
  }
  return power / low.length;
}

/** Speech is louder than the room, has a pitch, and keeps changing. Hiss has no pitch; hum and tones do not change. */
export function plainDetector(): Detector {
  const low = new Float32Array(FRAME_SAMPLES / STRIDE);
  const powers: number[] = [];
  let sinceVoiced = VOICED_FRAMES;
  const isSpeech = (frame: Int16Array): boolean => {
    const power = narrow(frame, low);
    if (powers.push(power) > FLOOR_FRAMES) powers.shift();
    const threshold = Math.max(POWER_MIN, OVER_FLOOR * Math.min(...powers));
    sinceVoiced++;
    if (power < threshold) return false;
    // Not against the frame in which a sound began, or the start of a tone would be a change.
    const [first = 0, second = 0] = powers.slice(-3);
    const isChanging = first > threshold && Math.abs(Math.log(power / second)) > 0.25;
    if (isChanging && periodicity(low) > PERIODIC_MIN) sinceVoiced = 0;
    return sinceVoiced < VOICED_FRAMES;
  };
  return {
    hear: async (samples) =>
      Array.from({ length: Math.floor(samples.length / FRAME_SAMPLES) }, (_, n) =>
        isSpeech(samples.subarray(n * FRAME_SAMPLES, (n + 1) * FRAME_SAMPLES)),
      ),
    close() {},
  };
}
