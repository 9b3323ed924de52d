import { readFileSync, statSync } from "node:fs";
import { errnoOf, MoteError } from "../errors.js";
import { expandPath } from "../paths.js";
import { decodeText } from "../text.js";

const BYTES_MAX = 4 * 2 ** 20;

/** The keys or certificates in the file that a setting names, without the indents that pasting leaves. */
export function readPem(symbol: string, path: string): string {
  let text = "";
  try {
    const stats = statSync(expandPath(path));
    // Reading a pipe would block the whole process.
    if (stats.isFile() && stats.size <= BYTES_MAX) text = decodeText(readFileSync(expandPath(path)));
  } catch (error) {
    throw new MoteError("setting", `${symbol}: cannot read ${path} (${errnoOf(error)}). Check the path.`);
  }
  const pem = text
    .split(/\r\n?|\n/)
    .map((line) => line.trim())
    .join("\n");
  if (pem.includes("-----BEGIN ")) return pem;
  throw new MoteError("setting", `${symbol}: ${path} is not a PEM file. Convert it with openssl.`);
}
