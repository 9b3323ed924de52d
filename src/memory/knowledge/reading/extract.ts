import { readFileSync } from "node:fs";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import { decodeText } from "../../../kernel/text.js";
import { decodeNotes } from "../../notes/encoding.js";
import type { Extract } from "../shelf.js";
import { passagesOf } from "./passages.js";
import { readText } from "./text.js";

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

function textOf(bytes: Buffer): string {
  const head = decodeText(bytes.subarray(0, 8192));
  const isBinary = (head.match(/[^\P{Cc}\s]/gu)?.length ?? 0) > 4 + head.length / 50;
  return isBinary ? refuse("it is binary, and not Markdown, text or PDF") : decodeNotes(bytes, "it");
}
