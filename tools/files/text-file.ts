import { isUtf8 } from "node:buffer";
import { chmodSync, closeSync, existsSync, openSync, readFileSync, readSync, type Stats, statSync } from "node:fs";
import * as z from "zod/mini";
import { MoteError, writeDurably } from "../../src/api/index.js";

/** The largest file that is held in memory whole. */
export const WHOLE_BYTES_MAX = 2 * 1024 * 1024;
/** An undo rides in the chat's history until it is needed, so it has to be small. */
export const UNDO_BYTES_MAX = 8 * 1024;

export const pathField = z.string().check(z.minLength(1), z.maxLength(1024), z.describe("Relative to the workspace"));

type Encoding = "utf8" | "utf16le" | "utf16be";

/** Undefined if nothing is there. A pipe or a device would block for ever, so only plain files pass. */
export function statFile(real: string, shown: string): Stats | undefined {
  const stats = existsSync(real) ? statSync(real) : undefined;
  if (shown.endsWith("/") || (stats && !stats.isFile())) {
    throw new MoteError("invalid", `"${shown}" is not a plain file.`);
  }
  return stats;
}

/** Replacing a file asks leave only of its folder, so its own mode is checked here. */
export function requireWritable(stats: Stats | undefined, shown: string): void {
  if (stats && !(stats.mode & 0o222)) throw new MoteError("refused", `Refused: "${shown}" is read-only.`);
}

export function noSuchFile(shown: string): MoteError {
  return new MoteError("not_found", `There is no file "${shown}" in the workspace.`);
}

function bytesAt(real: string, position: number, count: number): Buffer {
  const [bytes, fd] = [Buffer.alloc(count), openSync(real, "r")];
  try {
    readSync(fd, bytes, { position });
  } finally {
    closeSync(fd);
  }
  return bytes;
}

export function endsWith(real: string, { size }: Stats, end: Buffer): boolean {
  return size >= end.length && bytesAt(real, size - end.length, end.length).equals(end);
}

/** By its byte order mark. */
export function encodingOf(real: string): Encoding {
  const mark = bytesAt(real, 0, 2);
  return ({ fffe: "utf16le", feff: "utf16be" } as const)[mark.toString("hex") as "fffe" | "feff"] ?? "utf8";
}

export function encode(text: string, encoding: Encoding): Buffer {
  return encoding === "utf16be" ? Buffer.from(text, "utf16le").swap16() : Buffer.from(text, encoding);
}

/** A whole file, byte order mark included, if `encode` would give the same bytes back. */
export function readWhole(real: string, shown: string): { text: string; encoding: Encoding; stats: Stats } {
  const stats = statFile(real, shown);
  if (!stats) throw noSuchFile(shown);
  if (stats.size > WHOLE_BYTES_MAX) throw new MoteError("too_large", `"${shown}" is larger than 2 MB.`);
  const [bytes, encoding] = [readFileSync(real), encodingOf(real)];
  if (encoding === "utf8" ? !isUtf8(bytes) || bytes.includes(0) : bytes.length % 2 === 1) {
    throw new MoteError("invalid", `"${shown}" is not a UTF-8 text file.`);
  }
  const text = (encoding === "utf16be" ? bytes.swap16() : bytes).toString(encoding === "utf8" ? "utf8" : "utf16le");
  return { text, encoding, stats };
}

export function replaceFile(real: string, content: string | Buffer, before: Stats | undefined): void {
  const mode = before && before.mode & 0o777;
  writeDurably(real, content, mode);
  // The umask may have taken bits away.
  if (mode !== undefined && (statSync(real).mode & 0o777) !== mode) chmodSync(real, mode);
}
