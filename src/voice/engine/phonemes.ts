import { MoteError } from "../../kernel/errors.js";
import { runProgram } from "../../kernel/program.js";
import type { VoiceBase } from "../speech.js";

const OUTPUT_BYTES_MAX = 65_536;

/** What espeak-ng would take for commands, or for phonemes. */
const NOT_TEXT = /[\p{Cc}[\]]/gu;
/** Where it ends a line of its output. */
const CLAUSE_END = /[,.;:!?](?=["'”’)]*(?:\s|$))|[，。；：！？]/g;
/** It marks a word that it reads in another language: `(en)`. */
const LANGUAGE_SWITCH = /\([a-z\d-]+\)/gi;

/** espeak-ng drops punctuation, and Piper needs it for pauses and for the tune of a question. */
function punctuate(output: string, text: string): string {
  const clauses = output.replace(LANGUAGE_SWITCH, "").match(/\S.*/g) ?? [];
  const marks = (text.match(CLAUSE_END) ?? []).map((mark) => mark.normalize("NFKC").replace("。", "."));
  const last = /[\p{L}\p{N}]\s*$/u.test(text) ? "." : (marks.pop() ?? ".");
  // The two disagree about such things as abbreviations and dashes.
  const inner = marks.length === clauses.length - 1 ? marks : [];
  return clauses.map((clause, n) => clause.trim() + (n === clauses.length - 1 ? last : (inner[n] ?? ","))).join(" ");
}

/** `text` as Piper reads it, one code point for each phoneme, or "" if it has no sound. */
export async function phonemize(text: string, voice: string, { clock, config }: VoiceBase): Promise<string> {
  const input = text.replace(NOT_TEXT, " ");
  const chunks: Buffer[] = [];
  let bytes = 0;
  const write = (chunk: Buffer | string): boolean => {
    bytes += chunk.length;
    chunks.push(Buffer.from(chunk));
    return bytes < OUTPUT_BYTES_MAX;
  };
  const deadline = new AbortController();
  const disarm = clock.after(config.SPEECH_TIMEOUT_S * 1000, () =>
    deadline.abort(new MoteError("timeout", "espeak-ng gave no answer. Try again, or raise SPEECH_TIMEOUT_S.")),
  );
  // Even when silent it looks for PulseAudio, which makes folders, and where it cannot, complains among the phonemes.
  const env = { PULSE_SERVER: "unix:/dev/null" };
  const options = { signal: deadline.signal, output: { write }, input, env };
  const status = await runProgram(["espeak-ng", "-q", "--ipa", "-b", "1", "-v", voice, "--stdin"], options)
    .catch((error: unknown) => {
      if (!(error instanceof MoteError) || error.code !== "not_found") throw error;
      throw new MoteError("not_found", "The built-in voice needs espeak-ng. Run `sudo apt install espeak-ng`.");
    })
    .finally(disarm);
  const output = Buffer.concat(chunks).toString();
  if (status !== 0) throw new MoteError("unavailable", `espeak-ng failed for ${voice}: ${output.slice(0, 200).trim()}`);
  return punctuate(output, input).normalize("NFD");
}
