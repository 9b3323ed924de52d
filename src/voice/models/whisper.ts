/** Converts a Whisper checkpoint of Hugging Face's layout to the three files of sherpa-onnx. */
import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { check } from "../../kernel/zod.js";
import { checkRoom, type Transfer } from "../../llm/store/draft.js";
import { WEIGHTS } from "./locate.js";
import { Weights } from "./weights.js";
import { decoderGraph, encoderGraph } from "./whisper-graph.js";

const FORMAT = 1;
const MULTILINGUAL_TOKENS_MIN = 51_865;

const Count = z.int().check(z.positive());
const Ids = z.record(z.string(), z.int());
const Settings = z.object({
  model_type: z.literal("whisper"),
  d_model: Count,
  num_mel_bins: Count,
  vocab_size: Count,
  encoder_layers: Count,
  decoder_layers: Count,
  max_target_positions: Count,
  eos_token_id: Count,
});
type Settings = z.infer<typeof Settings>;

interface Description {
  settings: Settings;
  properties: Record<string, string | number>;
  tokens: string;
}

/** Reads all but the weights, so that a wrong model is refused before the long download. */
export async function describeWhisper(read: (name: string) => Promise<string>): Promise<Description> {
  const load = async <T>(schema: z.core.$ZodType<T>, name: string): Promise<T> =>
    check(schema, parseJson(await read(name)), "invalid", name);
  const settings = await load(Settings, "config.json");
  const properties = propertiesOf(settings, await load(Ids, "added_tokens.json"));
  return { settings, properties, tokens: tokenLines(await load(Ids, "vocab.json"), settings.eos_token_id) };
}

export async function convertWhisper(
  path: string,
  { settings, properties, tokens }: Description,
  { folder, signal, report }: Omit<Transfer, "hub">,
): Promise<void> {
  const file = await open(path);
  try {
    const weights = await Weights.read(file, WEIGHTS);
    const graphs = { encoder: encoderGraph(weights, settings), decoder: decoderGraph(weights, settings) };
    const progress = { bytes: 0, totalBytes: graphs.encoder.weightBytes + graphs.decoder.weightBytes };
    await checkRoom(folder, progress.totalBytes);
    for (const [name, graph] of Object.entries(graphs)) {
      const output = await open(join(folder, `${name}.int8.onnx`), "w");
      try {
        for await (const bytes of graph.bytes(properties)) {
          signal.throwIfAborted();
          await output.writeFile(bytes);
          progress.bytes += bytes.length;
          report(progress);
        }
        await output.sync();
      } finally {
        await output.close();
      }
    }
    await writeFile(join(folder, "tokens.txt"), tokens, { flush: true });
  } finally {
    await file.close();
  }
}

function propertiesOf(settings: Settings, special: Record<string, number>): Description["properties"] {
  const id = (name: string): number => {
    const found = special[`<|${name}|>`];
    if (found === undefined) throw new MoteError("invalid", `added_tokens.json lacks <|${name}|>`);
    return found;
  };
  const sot = id("startoftranscript");
  const languages = Object.entries(special).filter(([, token]) => token > sot && token < id("translate"));
  const isMultilingual = settings.vocab_size >= MULTILINGUAL_TOKENS_MIN;
  return {
    model_type: "whisper",
    version: FORMAT,
    n_mels: settings.num_mel_bins,
    n_vocab: settings.vocab_size,
    n_text_layer: settings.decoder_layers,
    n_text_ctx: settings.max_target_positions,
    n_text_state: settings.d_model,
    is_multilingual: Number(isMultilingual),
    blank_id: 220,
    sot,
    eot: settings.eos_token_id,
    translate: id("translate"),
    transcribe: id("transcribe"),
    no_timestamps: id("notimestamps"),
    no_speech: id("notimestamps") - 1,
    sot_sequence: isMultilingual ? [sot, id("en"), id("transcribe")].join() : sot,
    all_language_codes: languages.map(([name]) => name.slice(2, -2)).join(),
    all_language_tokens: languages.map(([, token]) => token).join(),
  };
}

/** The vocabulary shows a printable byte as itself, and the others in order from U+0100. sherpa-onnx wants base64. */
function tokenLines(vocabulary: Record<string, number>, firstSpecial: number): string {
  const hidden = [...Array(256).keys()].filter((byte) => byte <= 32 || (byte >= 127 && byte <= 160) || byte === 173);
  const byteOf = (character: string): number => hidden[character.charCodeAt(0) - 256] ?? character.charCodeAt(0);
  return Object.entries(vocabulary)
    .filter(([token, id]) => token && id < firstSpecial)
    .map(([token, id]) => `${Buffer.from([...token].map(byteOf)).toString("base64")} ${id}\n`)
    .join("");
}
