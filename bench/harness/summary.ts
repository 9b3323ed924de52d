import { cpus } from "node:os";
import type { Result } from "./trial.js";

export interface Summary {
  cases: number;
  rightPct: number;
  wrongPct: number;
  p50Ms: number;
  p95Ms: number;
  peakMb: number;
}

export const isRight = ({ wrong, missed }: Result): boolean => wrong.length + missed.length === 0;

export function quantile(values: number[], q: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(q * values.length)] ?? Number.NaN;
}

export function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const keys = new Set(items.map(keyOf));
  return new Map([...keys].map((key) => [key, items.filter((item) => keyOf(item) === key)]));
}

export function summarize(results: Result[]): Summary {
  const tenths = (value: number): number => Math.round(10 * value) / 10;
  const percent = (test: (result: Result) => boolean): number =>
    tenths((100 * results.filter(test).length) / results.length);
  const times = results.map(({ ms }) => ms);
  return {
    cases: results.length,
    rightPct: percent(isRight),
    wrongPct: percent(({ wrong }) => wrong.length > 0),
    p50Ms: tenths(quantile(times, 0.5)),
    p95Ms: tenths(quantile(times, 0.95)),
    peakMb: Math.round(Math.max(...results.map(({ peakMb }) => peakMb))),
  };
}

export const COLUMNS = ["cases", "right", "wrong action", "p50", "p95"];

export function cellsOf({ cases, rightPct, wrongPct, p50Ms, p95Ms }: Summary): string[] {
  return [String(cases), `${rightPct}%`, `${wrongPct}%`, `${p50Ms} ms`, `${p95Ms} ms`];
}

export function describeFailure({ played, tier, content, wrong, missed }: Result): string {
  const heading = `${wrong.length > 0 ? "WRONG" : "MISS"} [${played.kind}, ${tier}]`;
  const faults = [...wrong, ...missed].join("; ");
  return `${heading} ${JSON.stringify(played.say)} -> ${JSON.stringify(content)}\n  ${faults}`;
}

export function describeMachine(): string {
  return `Node ${process.versions.node}, ${process.arch}, ${cpus().length} cores of ${cpus()[0]?.model}`;
}

/** A miss also makes the process exit with 1. */
export function verdict(target: string, isMet: boolean): string {
  if (!isMet) process.exitCode = 1;
  return `${target} ${isMet ? "met" : "MISSED"}`;
}
