/** Where the speech models are. Nothing here uses the network. */
import { createHash } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { MoteError } from "../../kernel/errors.js";
import { expandPath, packagePath } from "../../kernel/paths.js";
import { readUserText } from "../../kernel/storage/user-file.js";
import { parseCard, preparedVoice, prepareVoice, type VoiceFiles } from "./piper.js";
import { isWholeOnnx } from "./protobuf.js";

export const WEIGHTS = "model.safetensors";
const WHISPER_NAME = /^(?:openai\/)?(?:whisper-)?(tiny|base|small)$/i;
const VOICE_NAME = /^(([a-z]{2,3})_[A-Z]{2})-([\p{L}\p{N}_]+)-(x_low|low|medium|high)$/u;

interface WhisperFiles {
  encoder: string;
  decoder: string;
  tokens: string;
}

export interface Place {
  name: string;
  /** Where the usable files are, or will be. */
  folder: string;
  /** What they are made from: a path on the hub, or the user's own. An export of the user's has neither. */
  hubPath?: string;
  ownPath?: string;
}

export function whisperPlace({ STT_MODEL, MODEL_DIR }: Config): Place {
  const size = WHISPER_NAME.exec(STT_MODEL || "base")?.[1]?.toLowerCase();
  if (size) {
    const name = `whisper-${size}`;
    return { name, folder: join(MODEL_DIR, name), hubPath: `openai/${name}` };
  }
  const name = expandPath(STT_MODEL);
  if (exportIn(name)) return { name, folder: name };
  const weights = join(name, WEIGHTS);
  if (existsSync(weights)) return { name, folder: join(MODEL_DIR, `whisper-${stampOf(weights)}`), ownPath: name };
  const fix = `whisper-tiny, whisper-base, whisper-small, or a folder with ${WEIGHTS} or with whole *encoder*.onnx, *decoder*.onnx and *tokens.txt files`;
  throw new MoteError("setting", `STT_MODEL: there is no Whisper model at ${name}. Set it to ${fix}.`);
}

export function voicePlace({ TTS_VOICE, MODEL_DIR }: Config): Place {
  const name = TTS_VOICE || "en_US-ljspeech-medium";
  const [, locale, language, speaker, quality] = VOICE_NAME.exec(name) ?? [];
  if (locale) {
    const hubPath = [language, locale, speaker, quality, `${name}.onnx`].join("/");
    return { name, folder: join(MODEL_DIR, `piper-${name}`), hubPath };
  }
  const path = expandPath(name);
  const missing = [path, `${path}.json`].find((file) => !existsSync(file) || !statSync(file).isFile());
  if (!missing) return { name, folder: join(MODEL_DIR, `piper-${stampOf(path, `${path}.json`)}`), ownPath: path };
  const fix = "a Piper voice such as en_US-ljspeech-medium, or to an .onnx file with its .onnx.json beside it";
  throw new MoteError("setting", `TTS_VOICE: there is no file ${missing}. Set it to ${fix}.`);
}

export function whisperFiles(config: Config): WhisperFiles {
  const place = whisperPlace(config);
  return exportIn(place.folder) ?? notSetUp(place);
}

/** A voice file of the user's is copied and prepared at its first use. */
export function voiceFiles(config: Config): VoiceFiles {
  const place = voicePlace(config);
  const { folder, ownPath } = place;
  if (ownPath && !preparedVoice(folder)) {
    prepareVoice(ownPath, parseCard(readUserText(`${ownPath}.json`) ?? "", `${ownPath}.json`), folder);
  }
  return preparedVoice(folder) ?? notSetUp(place);
}

export function vadFile(): string {
  const path = packagePath("models/vad/silero_vad.onnx");
  if (existsSync(path)) return path;
  throw new MoteError("not_found", `${path} is missing. Install Mote again.`);
}

/** The whole files of a Whisper export, int8 where there is a choice. */
export function exportIn(folder: string): WhisperFiles | undefined {
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return undefined;
  const names = readdirSync(folder)
    .filter((name) => !name.startsWith(".") && statSync(join(folder, name), { throwIfNoEntry: false })?.size)
    .sort((a, b) => Number(b.includes("int8")) - Number(a.includes("int8")));
  const [encoder, decoder, tokens] = [/encoder.*\.onnx$/, /decoder.*\.onnx$/, /tokens\.txt$/].map((pattern) => {
    const name = names.find((candidate) => pattern.test(candidate));
    return name && join(folder, name);
  });
  return encoder && decoder && tokens && [encoder, decoder].every(isWholeOnnx)
    ? { encoder, decoder, tokens }
    : undefined;
}

/** Changes when one of the files is replaced. */
function stampOf(...paths: string[]): string {
  const facts = paths.map((path) => [path, statSync(path).size, statSync(path).mtimeMs]);
  return createHash("sha256").update(JSON.stringify(facts)).digest("hex").slice(0, 12);
}

function notSetUp({ name, folder }: Place): never {
  throw new MoteError(
    "not_found",
    `The speech model ${name} is missing or damaged in ${folder}. Run \`mote voice setup\`.`,
  );
}
