import { MoteError } from "../kernel/errors.js";
import type { HelperOptions } from "../llm/helpers.js";
import type { Runtime } from "../runtime.js";
import { encodeWav } from "../voice/audio/wav.js";
import { RATE, RECORDING_S_MAX } from "../voice/speech.js";
import type { Params, Result } from "./methods.js";

/** By the signal of the connection that is sending it. A service may not be able to read the caller's files. */
const recordings = new WeakMap<AbortSignal, Buffer[]>();

export async function voice(
  runtime: Runtime,
  request: Params<"voice">,
  { signal, onStatus }: HelperOptions,
): Promise<Result<"voice">> {
  const pieces = recordings.get(signal) ?? [];
  if (request.do === "record") {
    recordings.set(signal, pieces);
    pieces.push(Buffer.from(request.samples, "base64"));
    if (pieces.reduce((bytes, { length }) => bytes + length, 0) <= 2 * RATE * (RECORDING_S_MAX + 1)) return {};
    recordings.delete(signal);
    throw new MoteError("too_large", `The recording is longer than ${RECORDING_S_MAX} s. Cut it.`);
  }
  recordings.delete(signal);
  const { buffer, length } = new Uint8Array(Buffer.concat(pieces));
  const samples = new Int16Array(buffer, 0, length >> 1);
  const voice = await runtime.voice();
  switch (request.do) {
    case "ask":
      return { frame: await voice.ask(samples, { ...request, signal }) };
    case "transcribe":
      return { text: await voice.speech.wordsIn({ rate: RATE, samples }, signal) };
    case "render":
      return { wav: encodeWav(await voice.soundOf(request.text, signal)).toString("base64") };
    case "say":
      await voice.say(request.text, signal);
      return {};
    case "listen":
      voice.speech.expectModels();
      await voice.listen((event) => onStatus(JSON.stringify(event)), signal);
      return {};
    case "press":
      voice.press();
      return {};
  }
}
