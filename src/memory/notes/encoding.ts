import { isUtf8 } from "node:buffer";
import { MoteError } from "../../kernel/errors.js";
import { decodeLegacy } from "../../kernel/storage/legacy-text.js";
import { unreadableAt } from "../../kernel/storage/user-file.js";
import { decodeText } from "../../kernel/text.js";

/** The text of a UTF-8 file whose end a power cut has left in zeros, or in the middle of a character. */
function decodeTorn(bytes: Buffer): string | undefined {
  const written = bytes.subarray(0, bytes.findLastIndex((byte) => byte !== 0) + 1);
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(written, { stream: true });
    // A last "é" in Windows-1252 looks like the start of a character too.
    const isTorn = written.length < bytes.length || /\P{ASCII}/u.test(text);
    return isTorn && !text.includes("\0") ? text : undefined;
  } catch {
    return undefined;
  }
}

/** The text of a file in UTF-8, UTF-16, Windows-1252 or GBK. Throws for any other. */
export function decodeNotes(bytes: Buffer, name: string): string {
  const isUnicode = isUtf8(bytes) || bytes.includes(0);
  const mended = bytes.at(-1) === 0 || !isUnicode ? decodeTorn(bytes) : undefined;
  const text = mended ?? (isUnicode ? decodeText(bytes) : decodeLegacy(bytes));
  if (text !== undefined && unreadableAt(text, bytes) === -1) return text;
  throw new MoteError("setting", `${name} is not text in UTF-8, UTF-16, Windows-1252 or GBK. Save it as UTF-8.`);
}
