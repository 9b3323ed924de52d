/** What a device or a file is like now, in a form that tells later whether someone has changed it. */
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { State } from "../../home/device.js";
import type { Outcome } from "../../kernel/frames.js";
import { isRecord, parseJson } from "../../kernel/json.js";
import type { TaskParts } from "../parts.js";

const HASHED_BYTES_MAX = 4 * 1024 * 1024;
const ARRIVALS: Record<string, string> = {
  opening: "open",
  closing: "closed",
  locking: "locked",
  unlocking: "unlocked",
};

export const digest = (content: string | Buffer): string =>
  createHash("sha256").update(content).digest("hex").slice(0, 24);

/** The JSON of the parts of its state that a command can set. */
export function stateMark({ value, level, color, kelvin, target, muted, items }: State = {}): string {
  return JSON.stringify({ value, level, color, kelvin, target, muted, items });
}

export const deviceMark = (id: string, { home }: Pick<TaskParts, "home">): string => stateMark(home.get(id)?.state);

/** Whether a device is other than a command left it. A command that it never confirmed left nothing to compare with. */
export function differ(thenMark: string, nowMark: string, outcome: Outcome | undefined): boolean {
  const [then, now] = [thenMark, nowMark].map(parseJson);
  if (!isRecord(then) || !isRecord(now) || outcome === "unconfirmed" || "items" in then) return false;
  const arrival = ARRIVALS[String(then.value)];
  if (arrival) return now.value !== then.value && now.value !== arrival;
  return outcome !== "started" && Object.entries(then).some(([part, value]) => !isDeepStrictEqual(value, now[part]));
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
