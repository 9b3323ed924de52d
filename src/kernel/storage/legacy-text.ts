import { isUtf8 } from "node:buffer";

/** No word of a Western language has four such bytes in a row, and any two Chinese characters do. */
const WIDE = /[\x80-\xff]{4}/;
/** The punctuation and characters of GBK that are in daily use. Other encodings soon stray from them. */
const CHINESE = /[\xa1-\xa3\xb0-\xf7][\xa1-\xfe]/g;
const CHINESE_SHARE_MIN = 0.95;

/** Windows-1252 or GBK. Line by line, since one that was added from another system leaves a file in two encodings. */
export function decodeLegacy(bytes: Buffer): string | undefined {
  const lines = bytes.toString("latin1").split("\n");
  const isForeign = (line: string): boolean => !isUtf8(Buffer.from(line, "latin1"));
  const foreign = lines.filter(isForeign).join("\n");
  const highIn = (text: string): number => text.replace(/[^\x80-\xff]/g, "").length;
  const isWide = WIDE.test(foreign);
  if (isWide && highIn(foreign.replace(CHINESE, "")) > highIn(foreign) * (1 - CHINESE_SHARE_MIN)) return undefined;
  const [legacy, utf8] = [new TextDecoder(isWide ? "gbk" : "windows-1252"), new TextDecoder()];
  // As a stream, because Node's short cut for Windows-1252 takes it for Latin-1.
  const decode = (line: string): string =>
    (isForeign(line) ? legacy : utf8).decode(Buffer.from(`${line}\n`, "latin1"), { stream: true });
  const text = lines.map(decode).join("").slice(0, -1);
  return /[\ufffd\x80-\x9f]/.test(text) ? undefined : text;
}
