/** What a device or a file is like now, in a form that tells later whether someone has changed it. */
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import type { TaskParts } from "../parts.js";

const HASHED_BYTES_MAX = 4 * 1024 * 1024;

export const digest = (content: string | Buffer): string =>
  createHash("sha256").update(content).digest("hex").slice(0, 24);

/** The JSON of the parts of its state that a command can set. */
export function deviceMark(id: string, { home }: Pick<TaskParts, "home">): string {
  const { value, level, color, kelvin, target, muted, items } = home.get(id)?.state ?? {};
  return JSON.stringify({ value, level, color, kelvin, target, muted, items });
}

/** Empty if there is no such file. */
export function fileMark(path: string, { workspace }: Pick<TaskParts, "workspace">): string {
  try {
    const real = workspace.resolve(path);
    const stats = statSync(real);
    return stats.isFile() && stats.size <= HASHED_BYTES_MAX
      ? digest(readFileSync(real))
      : `${stats.size}@${stats.mtimeMs}`;
  } catch {
    return "";
  }
}
