/** Takes forgotten words out of whatever has recorded them. */

import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../kernel/errors.js";
import { isRecord, parseJson } from "../../kernel/json.js";
import { writeDurably } from "../../kernel/storage/durable.js";
import type { Erase } from "../../kernel/storage/json-lines.js";
import { refuseNewer } from "../../kernel/storage/newer.js";
import { decodeNotes } from "./encoding.js";
import type { NoteFile } from "./note-file.js";

export const BLANK = "[forgotten]";
/** Shorter than this, a text is in too many others. */
const CHARS_MIN = 3;
/** A text that a log has cut short is known by this much of its start. */
const HEAD_CHARS = 12;
/** These hold a record together, and never what somebody said. */
const STRUCTURE =
  /^(format|role|id|callId|name|tool|event|outcome|channel|sender|chat|expects|tier|step|result|language|devices)$/;
/** The latest format of the logs and of the chat history that this knows its way around. */
const FORMAT = 1;
const START = /(?<![a-z\d])\S|[^\sa-z\d]|(?<=\\[nt])\w/g;

/** A table of their starts, because one pattern of thousands of notes would take minutes. */
function blanker(texts: readonly string[]): (text: string) => string {
  const lower = (text: string): string => text.replace(/İ/g, "i").toLowerCase();
  const byHead = new Map<string, string[]>();
  for (const text of new Set(texts.flatMap((each) => [each, JSON.stringify(each).slice(1, -1)]).map(lower))) {
    const head = text.slice(0, HEAD_CHARS);
    if (text.length >= CHARS_MIN) byHead.get(head)?.push(text) ?? byHead.set(head, [text]);
  }
  const sizes = [...new Set([...byHead.keys()].map(({ length }) => length))];
  const lengthAt = (said: string, at: number, text: string): number => {
    let length = 0;
    while (length < text.length && said[at + length] === text[length]) length++;
    const isWhole = length === text.length && !/^[a-z\d]{2}/.test(said.slice(at + length - 1, at + length + 1));
    return isWhole || said[at + length] === "…" ? length : 0;
  };
  return (text) => {
    const said = lower(text);
    let [kept, from] = ["", 0];
    for (const { index } of said.matchAll(START)) {
      const rivals = index < from ? [] : sizes.flatMap((size) => byHead.get(said.slice(index, index + size)) ?? []);
      const length = rivals.reduce((most, rival) => Math.max(most, lengthAt(said, index, rival)), 0);
      if (length > 0) [kept, from] = [kept + text.slice(from, index) + BLANK, index + length];
    }
    return kept + text.slice(from);
  };
}

/** Blanks the texts in every string of a record, in whatever case. */
export function eraserOf(texts: readonly string[]): Erase {
  const blank = blanker(texts);
  const erase = (value: unknown, key = ""): unknown => {
    if (typeof value === "string") return STRUCTURE.test(key) && !/\s/.test(value) ? value : blank(value);
    if (Array.isArray(value)) return value.map((each) => erase(each, key));
    return isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([name, each]) => [name, erase(each, name)]))
      : value;
  };
  return erase as Erase;
}

function filesIn(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isFile() ? path : entry.isDirectory() && basename(folder) === "sessions" ? filesIn(path) : [];
  });
}

function rewrite(path: string, change: (content: string) => string): void {
  const content = readFileSync(path, "utf8");
  const changed = change(content);
  if (changed !== content) writeDurably(path, changed);
}

/**
 * The chats, logs and kept results in the data folder. With `channel`, only what came about on that one.
 * Gives the reason for each file that it had to leave alone.
 */
export function scrubRecords(folder: string, erase: Erase, channel?: string): string[] {
  const refusals: string[] = [];
  const isKnown = (path: string): boolean => {
    try {
      refuseNewer(path, FORMAT);
      return true;
    } catch (error) {
      refusals.push(`${messageOf(error)} It may still hold a forgotten note.`);
      return false;
    }
  };
  const theirs = new Set<unknown>();
  const scrubLine = (line: string, isTheirs: boolean): string => {
    const record = parseJson(line);
    if (!isRecord(record)) return isTheirs ? erase(line) : line;
    // The end of an action names no channel, and follows its beginning.
    if (record.channel === channel && record.id) theirs.add(record.id);
    return isTheirs || record.channel === channel || theirs.has(record.id) ? JSON.stringify(erase(record)) : line;
  };
  const scrubLines = (path: string, isTheirs: boolean): void =>
    rewrite(path, (content) => content.replace(/[^\n]+/g, (line) => scrubLine(line, isTheirs)));
  const top = (name: RegExp): string[] => filesIn(folder).filter((path) => name.test(basename(path)) && isKnown(path));
  for (const path of top(/^(journal|trace)\.jsonl/)
    .sort()
    .reverse())
    scrubLines(path, !channel);
  for (const path of filesIn(join(folder, "sessions", channel ?? "")).filter(isKnown)) scrubLines(path, true);
  for (const path of filesIn(join(folder, "results"))) rewrite(path, erase);
  for (const path of channel ? [] : top(/^chat-history\.json/)) {
    rewrite(path, (content) => {
      const history = parseJson(content);
      return history ? JSON.stringify(erase(history)) : erase(content);
    });
  }
  return refusals;
}

/** What Mote, editors and people leave beside a file of notes: MEMORY.md.bak, MEMORY.md~, .MEMORY.md.swp. */
export function scrubCopies(files: readonly NoteFile[], texts: readonly string[]): void {
  const erase = eraserOf(texts);
  const originals = new Set(files.map(({ path }) => path));
  const names = files.map(({ path }) => basename(path, ".md"));
  for (const path of [...new Set(files.map((file) => dirname(file.path)))].flatMap(filesIn)) {
    const name = basename(path).replace(/^[.#]/, "");
    if (originals.has(path) || !names.some((each) => name.startsWith(each))) continue;
    const bytes = readFileSync(path);
    try {
      const content = decodeNotes(bytes, name);
      if (erase(content) !== content) writeDurably(path, (isUtf8(bytes) ? "" : "\ufeff") + erase(content));
    } catch {
      // Not text, so no part of it can be taken out.
      if (erase(String(bytes)) !== String(bytes)) rmSync(path);
    }
  }
}
