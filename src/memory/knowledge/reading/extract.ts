import { readFileSync } from "node:fs";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import { decodeText } from "../../../kernel/text.js";
import type { Extract } from "../shelf.js";
import { passagesOf } from "./passages.js";
import { readText } from "./text.js";

const HEAD_BYTES = 65536;

function refuse(reason: string): never {
  throw new MoteError("invalid", reason);
}

/** The passages of a file. Throws the reason if it has none. */
export async function extract(path: string, onPage: (page: number, pages: number) => void): Promise<Extract> {
  const bytes = readFileSync(path);
  const isPdf = /\.pdf$/i.test(path) || bytes.toString("latin1", 0, 5) === "%PDF-";
  const { blocks, title } = isPdf
    ? await (await import("./pdf.js"))
        .readPdf(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length), onPage)
        .catch(explain)
    : readText(textOf(bytes), /\.(?:md|markdown)$/i.test(path));
  const result = passagesOf(blocks, title);
  if (result.passages.length > 0) return result;
  return refuse(isPdf ? "it has no text. If it is a scan, run OCR on it first, such as ocrmypdf" : "it has no text");
}

function explain(error: unknown): never {
  if (error instanceof Error && error.name === "PasswordException")
    refuse("it is encrypted. Save a copy with no password");
  return refuse(`it is damaged, or no PDF (${messageOf(error).replace(/\.$/, "")})`);
}

/** What is not Unicode is from Windows: Western if its high bytes stand alone, and Chinese if they come in runs. */
function decodeLegacy(bytes: Buffer): string {
  const runs = bytes.toString("latin1", 0, HEAD_BYTES).match(/[\x80-\xff]+/g) ?? [];
  const long = runs.filter((run) => run.length >= 4).join("");
  // Without `stream`, some versions of Node read this code page as Latin-1.
  if (long.length <= runs.join("").length / 2) return new TextDecoder("windows-1252").decode(bytes, { stream: true });
  const text = new TextDecoder("gb18030").decode(bytes);
  const isChinese = !text.includes("\uFFFD") && runs.filter((run) => run.length % 2).length < runs.length / 5;
  return isChinese ? text : refuse("its encoding is unknown. Save it as UTF-8");
}

function textOf(bytes: Buffer): string {
  const text = decodeText(bytes);
  const count = (pattern: RegExp, within = text): number => within.length - within.replace(pattern, "").length;
  const head = text.slice(0, HEAD_BYTES);
  if (count(/[^\P{Cc}\s]/gu, head) > head.length / 50) refuse("it is binary, and not Markdown, text or PDF");
  return count(/\uFFFD/g) > count(/[\u0080-\ufffc]/g) / 2 ? decodeLegacy(bytes) : text;
}
