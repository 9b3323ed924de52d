import { readFileSync } from "node:fs";
import { packagePath } from "../../../src/kernel/paths.js";
import type { Runtime } from "../../../src/runtime.js";

export const KB = 1024;

export interface Target {
  samples: readonly string[];
  /** The most characters that can reach the parser with the default settings. */
  sizeMax: number;
  /** A parser that is slow by nature gets this many times fewer inputs. */
  cost?: number;
  /** What it throws to refuse input, besides a `MoteError`. */
  refusals?: (abstract new (
    ...args: never[]
  ) => Error)[];
  /** Text that it returns is searched for signs of a crash that was caught. */
  read(input: string): unknown;
}

/** A Mote with a small home, no model and no network. */
export interface Rig {
  runtime: Runtime;
  folder: string;
}

export type Targets = Record<string, Target>;

export const json = (...values: unknown[]): string[] => values.map((value) => JSON.stringify(value));
export const latin1 = (...all: Uint8Array[]): string[] => all.map((one) => Buffer.from(one).toString("latin1"));
export const bytesOf = (input: string): Buffer => Buffer.from(input, "latin1");
export const textOf = (file: string): string => readFileSync(packagePath(file), "utf8");

/** As a stream delivers it. */
export function* piecesOf<T extends string | Buffer>(whole: T, size: number): Generator<T> {
  for (let at = 0; at < whole.length; at += size) yield whole.slice(at, at + size) as T;
}

export async function* chunksOf(bytes: Buffer): AsyncGenerator<Buffer> {
  yield* piecesOf(bytes, bytes.length < KB ? 7 : 1400);
}
