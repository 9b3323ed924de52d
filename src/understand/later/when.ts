import type { When } from "./forms.js";

export interface Now {
  nowMs: number;
  zone: string;
  language?: string;
}

/** Words that are a time and nothing else. `reading` is a sentence that says how an unclear one was taken. */
export function readWhen(_words: string, _now: Now): { when: When; reading?: string } | { problem: string } | undefined {
  return undefined;
}

/** Words that are a length of time and nothing else, in seconds. */
export function readDuration(_words: string): number | undefined {
  return undefined;
}
