import { closeSync, openSync, readSync } from "node:fs";
import { newerFormat } from "./durable.js";

/** How every state file and log begins, in this format and in all later ones. */
const HEAD = /^\{\s*(?:"format":\s*"[^"]*",\s*)?"version":\s*(\d+)/;
const HEAD_BYTES = 128;

function headOf(path: string): string {
  let fd: number | undefined;
  try {
    fd = openSync(path, "r");
    const head = Buffer.alloc(HEAD_BYTES);
    return head.toString("utf8", 0, readSync(fd, head));
  } catch {
    // Whatever comes next meets the same fault, and can say what it was trying to do.
    return "";
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Comes before a file that has not been read is replaced or deleted. */
export function refuseNewer(path: string, known: number): void {
  const found = Number(HEAD.exec(headOf(path))?.[1]);
  if (found > known) throw newerFormat(path, found, known);
}
