import { counted, listOf } from "../../src/api/index.js";

export const percentOf = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;

export const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" ");

/** In powers of 1024, as `free -h` and `df -h` count. */
export function sizeOf(bytes: number): string {
  const mb = Math.round(bytes / 2 ** 20);
  return mb < 1024 ? `${mb} MB` : `${(bytes / 2 ** 30).toFixed(1)} GB`;
}

export function durationOf(seconds: number): string {
  const counts = { day: seconds / 86_400, hour: (seconds / 3600) % 24, minute: (seconds / 60) % 60 };
  const parts = Object.entries(counts).flatMap(([unit, count]) => (count < 1 ? [] : counted(Math.floor(count), unit)));
  return listOf(parts) || "less than a minute";
}
