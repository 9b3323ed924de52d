import { messageOf } from "../../kernel/errors.js";
import { RATE, type Sound, type VoiceBase } from "../speech.js";
import { capture, microphoneProblem } from "./microphone.js";
import { speaker } from "./speaker.js";

interface Finding {
  result: "ok" | "warn" | "fail";
  detail: string;
}

async function checkMicrophone({ config: { VOICE_INPUT: input }, clock }: Omit<VoiceBase, "log">): Promise<Finding> {
  // Reading a pipe would take its sound from the service.
  if (input.startsWith("file:")) return { result: "ok", detail: `${input} is no device, and was not read.` };
  let [count, peak] = [0, 0];
  try {
    for await (const frame of capture(input, clock, new AbortController().signal)) {
      for (const sample of frame) peak = Math.max(peak, Math.abs(sample));
      count += frame.length;
      if (count >= RATE) break;
    }
  } catch (error) {
    const detail = microphoneProblem(input, error);
    if (!/busy/i.test(detail)) return { result: "fail", detail };
    return { result: "warn", detail: `"${input}" is in use, perhaps by Mote's service. Stop that to check it.` };
  }
  if (peak === 0)
    return { result: "warn", detail: `"${input}" is muted: it gives only zeros. Unmute it in alsamixer.` };
  return { result: "ok", detail: `"${input}" peaks at ${Math.round(20 * Math.log10(peak / 32_768))} dBFS.` };
}

async function* tone(loudness: number): AsyncIterable<Sound> {
  const length = 0.3 * RATE;
  const sample = (n: number): number => Math.sin((Math.PI * n) / length) * Math.sin((2 * Math.PI * 660 * n) / RATE);
  yield { rate: RATE, samples: Int16Array.from({ length }, (_, n) => loudness * sample(n)) };
}

async function checkSpeaker(
  { config: { VOICE_OUTPUT: output }, clock }: Omit<VoiceBase, "log">,
  playsTone: boolean,
): Promise<Finding> {
  if (output === "none" || output.startsWith("file:")) return { result: "ok", detail: `${output} is no device.` };
  try {
    await speaker(output, clock)(tone(playsTone ? 8000 : 0), new AbortController().signal);
    return { result: "ok", detail: `"${output}" ${playsTone ? "played a tone" : "takes sound"}.` };
  } catch (error) {
    return { result: "fail", detail: messageOf(error) };
  }
}

/** Records for a second, and tries the speaker with silence unless a tone is asked for. */
export async function checkAudio(
  base: Omit<VoiceBase, "log">,
  playsTone = false,
): Promise<({ name: "microphone" | "speaker" } & Finding)[]> {
  return [
    { name: "microphone", ...(await checkMicrophone(base)) },
    { name: "speaker", ...(await checkSpeaker(base, playsTone)) },
  ];
}
