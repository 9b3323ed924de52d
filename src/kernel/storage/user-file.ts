import { existsSync, statSync } from "node:fs";
import { MoteError } from "../errors.js";
import { isRecord, isTooDeep, JSON_DEPTH_MAX, parseJson } from "../json.js";
import { clip, decodeText } from "../text.js";
import { readIfPresent } from "./durable.js";

const BYTES_MAX = 1024 * 1024;

function faultAt(path: string, text: string, offset: number, problem: string): MoteError {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return new MoteError("setting", `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${problem}`);
}

/** The text of a file that a person wrote, or `undefined` if there is none. */
export function readUserText(path: string): string | undefined {
  // Reading a pipe would block the whole process until someone wrote to it.
  if (existsSync(path) && statSync(path).isFIFO())
    throw new MoteError("setting", `${path}: this is a pipe. Give a plain file.`);
  const bytes = readIfPresent(path);
  if (!bytes) return undefined;
  if (bytes.length > BYTES_MAX) throw new MoteError("setting", `${path}: larger than 1 MB. Is it the right file?`);
  const text = decodeText(bytes);
  // A guess at the code page would turn a password into another one without a word.
  const unreadable = text.indexOf("\uFFFD");
  if (unreadable !== -1) throw faultAt(path, text, unreadable, "this is not UTF-8. Save the file as UTF-8.");
  return text;
}

/** Parses a JSON object as people write it: with comments and trailing commas, or still empty. */
export async function parseUserJson(text: string, path: string): Promise<Record<string, unknown>> {
  const strict = parseJson(text);
  // Most files are plain JSON, and the service is smaller without the second parser.
  const isPlain = strict !== undefined && !isTooDeep(strict) && countNames(text) === countNames(JSON.stringify(strict));
  const value = isPlain ? strict : await parseLoosely(text, path);
  if (!isRecord(value)) throw new MoteError("setting", `${path}: expected a JSON object, such as { "NAME": "value" }.`);
  return value;
}

/** `JSON.parse` drops a repeated name in silence, which shows as a smaller count. */
function countNames(json: string): number {
  return (json.match(/"(?:[^"\\]|\\.)*"\s*:?/g) ?? []).filter((token) => token.endsWith(":")).length;
}

async function parseLoosely(text: string, path: string): Promise<unknown> {
  const { parse, printParseErrorCode, visit } = await import("jsonc-parser");
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const open: Set<string>[] = [];
  const fail = (offset: number, problem: string): never => {
    throw faultAt(path, text, offset, problem);
  };
  const enter = (offset: number): void => {
    if (open.push(new Set()) > JSON_DEPTH_MAX) fail(offset, "nested too deeply. Is it the right file?");
  };
  const leave = (): void => void open.pop();
  const visitor: import("jsonc-parser").JSONVisitor = {
    onObjectBegin: enter,
    onArrayBegin: enter,
    onObjectEnd: leave,
    onArrayEnd: leave,
    onObjectProperty(name, offset) {
      if (open.at(-1)?.has(name)) fail(offset, `${clip(name, 64)} is set twice. Keep one.`);
      open.at(-1)?.add(name);
    },
    // The message gives the place and never the text there, which may be a secret.
    onError(code, offset) {
      const cause = printParseErrorCode(code)
        .replace("InvalidSymbol", "UnexpectedText")
        .replace(/\B[A-Z]/g, " $&");
      fail(offset, `${cause.toLowerCase()}. Write JSON, with names and text in straight double quotes.`);
    },
  };
  visit(text, visitor, options);
  return parse(text, [], options) ?? {};
}
