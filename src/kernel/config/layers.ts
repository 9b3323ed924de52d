import { join } from "node:path";
import { MoteError } from "../errors.js";
import { covers } from "../net/topics.js";
import { defaultModelFolder, type Env, expandPath } from "../paths.js";
import { parseUserJson, readUserText, withoutVersion } from "../storage/user-file.js";
import { type Board, detectBoard, loadBoard } from "./boards.js";
import {
  canonicalName,
  parseValue,
  SYMBOL_NAMES,
  SYMBOLS,
  type SymbolName,
  symbolNamed,
  type Value,
} from "./kconfig.js";
import { secretsIn } from "./secrets.js";
import type { Config } from "./symbols.gen.js";

export type Assignments = Readonly<Record<string, unknown>>;

export interface ConfigInputs {
  folder: string;
  env: Env;
  /** The strongest layer: `--set`, or what a program passes to `createRuntime`. */
  overrides?: Assignments;
  /** What suits the command being run. Stronger than the board, weaker than anything that the user said. */
  presets?: Assignments;
  /** For values that only a higher layer understands. A check throws a `MoteError` that says what is expected. */
  checks?: Partial<Record<SymbolName, (value: string) => unknown>>;
  deviceTree?: string;
}

export interface Resolved {
  config: Config;
  /** Where each value came from. */
  sources: Record<SymbolName, string>;
  warnings: string[];
  secretFiles: string[];
  board: Board;
}

interface Assignment {
  name: SymbolName;
  value: Value;
  source: string;
}

export const DEFAULT_SOURCE = "default";

export function isStrongerThanFile(source: string): boolean {
  return source === "--set" || source.startsWith("variable ");
}

export function configPath(folder: string): string {
  return join(folder, "config.json");
}

function readLayer(source: string, raw: Assignments): Assignment[] {
  const layer: Assignment[] = [];
  for (const [key, value] of Object.entries(raw)) {
    if (value === null || value === undefined) continue;
    const name = symbolNamed(key, source);
    if (layer.some((earlier) => earlier.name === name)) {
      throw new MoteError("setting", `${source}: ${name} is set twice. Keep one.`);
    }
    layer.push({ name, value: parseValue(name, value, source), source });
  }
  return layer;
}

function readEnvironment(env: Env): Assignment[] {
  return Object.entries(env).flatMap(([key, value]) => {
    if (!key.startsWith("MOTE_") || key === "MOTE_HOME") return [];
    // Unit files and compose files leave a variable empty to mean "not set", unless empty is a value of its own.
    const symbol = SYMBOLS[canonicalName(key) as SymbolName];
    if (value === "" && symbol && symbol.default !== "" && symbol.type !== "list") return [];
    return readLayer(`variable ${key}`, { [key]: value });
  });
}

function runChecks(assignments: Assignment[], { checks = {} }: ConfigInputs): void {
  for (const { name, value, source } of assignments) {
    try {
      checks[name]?.(String(value));
    } catch (error) {
      throw error instanceof MoteError
        ? new MoteError("setting", `${source}: ${name} is wrong. ${error.message}`)
        : error;
    }
  }
}

function checkRelations({ config, sources }: Resolved): void {
  /** Blames the one of the two that somebody has set. */
  const fail = (first: SymbolName, second: SymbolName, problem: string): never => {
    const name = sources[first] === DEFAULT_SOURCE ? second : first;
    throw new MoteError("setting", `${sources[name]}: ${name} cannot be ${JSON.stringify(config[name])}. ${problem}`);
  };
  const { MEMORY_RESERVE_MB: reserve, MEMORY_BUDGET_MB: budget, MQTT_TOPIC_IN: requests } = config;
  if (reserve >= budget) {
    fail("MEMORY_RESERVE_MB", "MEMORY_BUDGET_MB", `MEMORY_RESERVE_MB must be below MEMORY_BUDGET_MB (${budget}).`);
  }
  for (const own of ["MQTT_TOPIC_OUT", "MQTT_TOPIC_STATUS"] as const) {
    if (!covers(requests, config[own])) continue;
    const overlap = `MQTT_TOPIC_IN (${requests}) overlaps ${own} (${config[own]})`;
    fail("MQTT_TOPIC_IN", own, `${overlap}, so Mote would answer itself. Change one of them.`);
  }
}

/** Lays the layers over each other, weakest first. `fileText` stands in for `config.json`, to try an edit out. */
export async function resolveConfig(inputs: ConfigInputs, fileText?: string): Promise<Resolved> {
  const { folder, env, overrides = {}, presets = {}, deviceTree = "/proc/device-tree" } = inputs;
  const path = configPath(folder);
  const file = withoutVersion(await parseUserJson(fileText ?? readUserText(path) ?? "{}", path), path);
  const user = [...readLayer(path, file), ...readEnvironment(env), ...readLayer("--set", overrides)];

  const chosen = user.findLast(({ name }) => name === "BOARD");
  const detected = chosen ? undefined : await detectBoard(folder, deviceTree);
  const boardSource = chosen?.source ?? (detected ? "device tree" : DEFAULT_SOURCE);
  const board = await loadBoard(String(chosen?.value ?? detected ?? SYMBOLS.BOARD.default), folder, boardSource);

  const assignments: Assignment[] = [
    ...SYMBOL_NAMES.map((name) => ({ name, value: SYMBOLS[name].default, source: DEFAULT_SOURCE })),
    ...readLayer(board.path, board.config),
    ...readLayer("this command", presets),
    ...user,
    { name: "BOARD", value: board.name, source: boardSource },
  ];
  runChecks(assignments, inputs);
  const secretFiles = [path, board.path].filter((file) =>
    assignments.some(({ name, value, source }) => source === file && secretsIn(name, value).length > 0),
  );
  const values = Object.fromEntries(assignments.map(({ name, value }) => [name, value]));
  values.MODEL_DIR = values.MODEL_DIR ? expandPath(String(values.MODEL_DIR)) : defaultModelFolder(env);
  const sources = Object.fromEntries(assignments.map(({ name, source }) => [name, source]));
  // Every symbol has been assigned, through the declaration that its type is generated from.
  const resolved = { config: values, sources, warnings: [], secretFiles, board } as unknown as Resolved;
  checkRelations(resolved);
  return resolved;
}
