import type { ConfigInputs } from "../kernel/config/layers.js";
import { MoteError } from "../kernel/errors.js";
import { clip, listOf, nearest } from "../kernel/text.js";

export interface Flags {
  json?: boolean;
  yes?: boolean;
  wait?: boolean;
  lan?: boolean;
  "mqtt-url"?: string;
  "ha-url"?: string;
  "ha-token"?: string;
  model?: string;
  board?: string;
  follow?: boolean;
  role?: string;
  root?: string;
  arch?: string;
  chat?: string;
  area?: string;
  out?: string;
  header?: string[];
  env?: string[];
}

export interface Invocation {
  /** The words after the command's name. */
  args: string[];
  flags: Flags;
  /** For `Settings.load`. */
  inputs: ConfigInputs;
}

/** Resolves to the exit status. A thrown `MoteError` is printed, and exits 2 for `usage` and `setting`, else 1. */
export type Command = (invocation: Invocation) => Promise<number>;

export function usageError(problem: string): MoteError {
  return new MoteError("usage", problem);
}

/** Checks the number of words against a form such as `mote config set SYMBOL VALUE`. */
export function expectArgs(args: string[], least: number, most: number, form: string): void {
  if (args.length < least || args.length > most) throw usageError(`Usage: ${form}`);
}

/** A command whose first word picks one of `commands`, or `list` when there is none. */
export function subcommands(
  parent: string,
  commands: Record<string, Command>,
  aliases: Record<string, string[]> = {},
): Command {
  return ({ args: [word = "list", ...args], ...rest }) => {
    const name = Object.keys(aliases).find((each) => aliases[each]?.includes(word)) ?? word;
    const command = Object.hasOwn(commands, name) ? commands[name] : undefined;
    if (command) return command({ args, ...rest });
    const names = Object.keys(commands);
    const hint = `the closest is ${nearest(name, names)[0]}. It takes ${listOf(names, "or")}`;
    throw usageError(`mote ${parent} has no "${clip(name, 40)}"; ${hint}.`);
  };
}

/** Aborts when the process is asked to end. The same signal a second time ends it at once. */
export function stopSignal(signals: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP"]): AbortSignal {
  const stop = new AbortController();
  for (const name of signals) process.once(name, () => stop.abort());
  return stop.signal;
}

/** Device names and model output must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, "");
}

/** Results go to stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** Remarks go to stderr. */
export function remark(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

export function printTable(rows: string[][]): void {
  const widths = (rows[0] ?? []).map((_, n) => rows.reduce((most, row) => Math.max(most, row[n]?.length ?? 0), 0));
  const line = (row: string[]): string => row.map((cell, n) => cell.padEnd(widths[n] ?? 0)).join("  ");
  for (const row of rows) print(line(row).trimEnd());
}
