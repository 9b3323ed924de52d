import { MoteError } from "../errors.js";
import { isRecord, parseJson } from "../json.js";
import { decodeText } from "../text.js";
import { readIfPresent } from "./durable.js";

const BYTES_MAX = 1024 * 1024;

/** The text of a file that a person wrote, or `undefined` if there is none. */
export function readUserText(path: string): string | undefined {
  const bytes = readIfPresent(path);
  if (bytes && bytes.length > BYTES_MAX)
    throw new MoteError("setting", `${path}: larger than 1 MB. Is it the right file?`);
  return bytes && decodeText(bytes);
}

/** Parses a JSON object as people write it: with comments and trailing commas, or still empty. */
export async function parseUserJson(text: string, path: string): Promise<Record<string, unknown>> {
  const value = parseJson(text) ?? (await parseLoosely(text, path));
  if (!isRecord(value)) throw new MoteError("setting", `${path}: expected a JSON object, such as { "NAME": "value" }.`);
  return value;
}

async function parseLoosely(text: string, path: string): Promise<unknown> {
  const { parse, printParseErrorCode } = await import("jsonc-parser");
  const errors: import("jsonc-parser").ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (!first) return value ?? {};
  // The message gives the place and never the text there, which may be a secret.
  const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
  const cause = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  const place = `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  throw new MoteError("setting", `${place}: ${cause}. Write JSON, with names and text in straight double quotes.`);
}
