import { MB } from "../kernel/memory-guard.js";

/** One line of `mote doctor`. */
export interface Finding {
  check: string;
  result: "ok" | "off" | "warn" | "fail";
  detail: string;
}

export function finding(check: string, result: Finding["result"], detail: string): Finding {
  return { check, result, detail };
}

export const megabytes = (bytes: number): number => Math.round(bytes / MB);
