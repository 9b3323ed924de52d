import { isUtf8 } from "node:buffer";
import { existsSync, realpathSync, statSync } from "node:fs";
import { MoteError } from "../errors.js";
import { isRecord, isTooDeep, parseJson } from "../json.js";
import { clip, decodeText, squeeze } from "../text.js";
import { readIfPresent, writeDurably } from "./durable.js";

const BYTES_MAX = 1024 * 1024;

export function faultAt(path: string, text: string, offset: number, problem: string): MoteError {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return new MoteError("setting", `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${problem}`);
}

/** Where the text that `decodeText` made of these bytes stops being text, or -1. */
export function unreadableAt(text: string, bytes: Buffer): number {
  return text.search(isUtf8(bytes) ? /\0/ : /[\0\ufffd]/);
}

/** A guess at the code page would turn a password into another one without a word, so none is made. */
export function decodeUserText(bytes: Buffer, path: string): string {
  const text = decodeText(bytes);
  const at = unreadableAt(text, bytes);
  if (at !== -1) throw faultAt(path, text, at, "this is not UTF-8. Save the file as UTF-8.");
  return text;
}

/** The text of a file that a person wrote, or `undefined` if there is none. */
export function readUserText(path: string): string | undefined {
  // Reading a pipe would block the whole process until someone wrote to it.
  if (existsSync(path) && statSync(path).isFIFO())
    throw new MoteError("setting", `${path}: this is a pipe. Give a plain file.`);
  const bytes = readIfPresent(path);
  if (!bytes) return undefined;
  if (bytes.length > BYTES_MAX) throw new MoteError("setting", `${path}: larger than 1 MB. Is it the right file?`);
  return decodeUserText(bytes, path);
}

/** Saves an edit of such a file as UTF-8, through a link, and with the line ends that it had. */
export function writeUserText(path: string, text: string): void {
  writeDurably(existsSync(path) ? realpathSync(path) : path, text + (text.includes("\r\n") ? "\r\n" : "\n"));
}

/** Parses a JSON object as people write it: with comments and trailing commas, or still empty. */
export async function parseUserJson(text: string, path: string): Promise<Record<string, unknown>> {
  const strict = parseJson(text);
  // Most files are plain JSON, and the service is smaller without the second parser.
  const isPlain = strict !== undefined && !isTooDeep(strict) && countNames(text) === countNames(JSON.stringify(strict));
  return isPlain ? objectAt(path, strict) : (await import("./loose-json.js")).parseLoosely(text, path);
}

export function objectAt(path: string, value: unknown): Record<string, unknown> {
  if (!isRecord(value)) throw new MoteError("setting", `${path}: expected a JSON object, such as { "NAME": "value" }.`);
  return value;
}

/** `JSON.parse` drops a repeated name in silence, which shows as a smaller count. */
function countNames(json: string): number {
  return (json.match(/"(?:[^"\\]|\\.)*"\s*:?/g) ?? []).filter((token) => token.endsWith(":")).length;
}

/** Text without the stray, doubled and invisible spaces that typing and pasting leave. */
export function tidy(text: string): string {
  return squeeze(text.replace(/[\u200b\ufeff]/g, ""));
}

/** A key in snake case, however it was typed. */
export function keyOf(typed: string): string {
  return tidy(typed)
    .replace(/(?<=[a-z])(?=[A-Z][a-z]|[A-Z]$)|[ _-]+/g, "_")
    .toLowerCase();
}

/**
 * Puts every key in snake case, at any depth. What lies under a `verbatim` key is the user's own, and stays.
 * Under one of `choices` is a word of Mote's, which is put in lower case.
 */
export function foldKeys<T>(value: T, path: string, verbatim: string[] = [], choices: string[] = []): T {
  if (Array.isArray(value)) return value.map((each) => foldKeys(each, path, verbatim, choices)) as T;
  if (!isRecord(value)) return value;
  const folded = new Map<string, unknown>();
  for (const [typed, inner] of Object.entries(value)) {
    const key = verbatim.includes(typed) ? typed : keyOf(typed);
    if (folded.has(key)) throw new MoteError("setting", `${path}: "${clip(key, 64)}" is set twice. Keep one.`);
    if (choices.includes(key) && typeof inner === "string") folded.set(key, tidy(inner).toLowerCase());
    else folded.set(key, verbatim.includes(key) ? inner : foldKeys(inner, path, verbatim, choices));
  }
  return Object.fromEntries(folded) as T;
}

/** For a format that other programs add to. What they keep there is no mistake, however it is spelt. */
export function onlyKeys(value: unknown, known: readonly string[]): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([key]) => known.includes(keyOf(key))));
}

/** Refuses a file from a newer Mote. An object called "version" is an entry like any other. */
export function withoutVersion(root: Record<string, unknown>, path: string): Record<string, unknown> {
  const isVersion = ([key, value]: [string, unknown]): boolean => keyOf(key) === "version" && !isRecord(value);
  const entries = Object.entries(root);
  if (entries.some((entry) => isVersion(entry) && Number(entry[1] ?? 1) !== 1)) {
    throw new MoteError("setting", `${path}: this Mote reads only version 1. Upgrade Mote, or correct the number.`);
  }
  return Object.fromEntries(entries.filter((entry) => !isVersion(entry)));
}
