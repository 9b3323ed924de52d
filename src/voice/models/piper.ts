/** A Piper voice as sherpa-onnx reads it: the model with metadata added, and a list of its phonemes. */
import { appendFileSync, chmodSync, copyFileSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { newerFormat, readIfPresent, storageError, syncPath, writeDurably } from "../../kernel/storage/durable.js";
import { check } from "../../kernel/zod.js";
import { isWholeOnnx, metadata } from "./protobuf.js";

const FORMAT = 1;
const Scale = z.optional(z.number().check(z.nonnegative()));

const Card = z.object({
  audio: z.object({ sample_rate: z.int().check(z.positive()) }),
  espeak: z.object({ voice: z.string().check(z.regex(/^\w[\w+/-]*$/)) }),
  phoneme_type: z.optional(z.literal("espeak")),
  inference: z.optional(z.object({ noise_scale: Scale, length_scale: Scale, noise_w: Scale })),
  num_speakers: z.optional(z.int()),
  phoneme_id_map: z
    .record(z.string(), z.tuple([z.int()], z.int()))
    .check(z.refine((ids) => [..."_^$"].every((mark) => mark in ids), "lacks one of _, ^ and $")),
});
type Card = z.infer<typeof Card>;

const Prepared = z.object({
  format: z.int(),
  modelBytes: z.int(),
  espeakVoice: z.string(),
  rate: z.int(),
  noiseScale: z.number(),
  noiseScaleW: z.number(),
  lengthScale: z.number(),
});
type Prepared = z.infer<typeof Prepared>;

export type VoiceFiles = Prepared & { model: string; tokens: string };

export function parseCard(text: string, name: string): Card {
  return check(Card, parseJson(text), "invalid", `${name} does not describe a Piper voice for espeak-ng`);
}

/** A folder counts only with its `voice.json`, which is written last, and a model of the size noted there. */
export function preparedVoice(folder: string): VoiceFiles | undefined {
  const [note, model, tokens] = [join(folder, "voice.json"), join(folder, "voice.onnx"), join(folder, "tokens.txt")];
  const { data } = Prepared.safeParse(parseJson(String(readIfPresent(note))));
  if (data && data.format > FORMAT) throw newerFormat(note, data.format, FORMAT);
  const sizeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.size;
  return data && sizeOf(model) === data.modelBytes && sizeOf(tokens) ? { ...data, model, tokens } : undefined;
}

/** Leaves the `raw` model as it is. */
export function prepareVoice(raw: string, card: Card, folder: string): void {
  const { audio, espeak, inference, num_speakers = 1 } = card;
  const [draft, model] = [join(folder, `${process.pid}.tmp`), join(folder, "voice.onnx")];
  // sherpa-onnx ends the process at a symbol of several code points.
  const symbols = Object.entries(card.phoneme_id_map).filter(([symbol]) => /^[\S ]$/u.test(symbol));
  const kind = { model_type: "vits", comment: "piper", has_espeak: 1, language: espeak.voice, voice: espeak.voice };
  try {
    if (!isWholeOnnx(raw)) throw new MoteError("invalid", `${raw} is cut short, or not an ONNX model. Get it again.`);
    mkdirSync(folder, { recursive: true });
    try {
      copyFileSync(raw, draft);
      chmodSync(draft, 0o644);
      const added = metadata({ ...kind, n_speakers: num_speakers, sample_rate: audio.sample_rate });
      appendFileSync(draft, added, { flush: true });
      renameSync(draft, model);
    } finally {
      rmSync(draft, { force: true });
    }
    const prepared: Prepared = {
      format: FORMAT,
      modelBytes: statSync(model).size,
      espeakVoice: espeak.voice,
      rate: audio.sample_rate,
      noiseScale: inference?.noise_scale ?? 0.667,
      noiseScaleW: inference?.noise_w ?? 0.8,
      lengthScale: inference?.length_scale ?? 1,
    };
    writeDurably(join(folder, "tokens.txt"), symbols.map(([symbol, [id]]) => `${symbol} ${id}\n`).join(""), 0o644);
    writeDurably(join(folder, "voice.json"), JSON.stringify(prepared), 0o644);
    syncPath(dirname(folder));
  } catch (error) {
    throw error instanceof MoteError ? error : storageError(`copy the voice ${raw} to ${folder}`, error);
  }
}
