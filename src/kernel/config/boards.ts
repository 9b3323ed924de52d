import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { MoteError } from "../errors.js";
import { packagePath } from "../paths.js";
import { readIfPresent } from "../storage/durable.js";
import { foldKeys, keyOf, parseUserJson, readUserText, withoutVersion } from "../storage/user-file.js";
import { clip, nearest } from "../text.js";
import { check } from "../zod.js";
import { canonicalName } from "./kconfig.js";

const boardSchema = z.strictObject({
  description: z.optional(z.string()),
  /** A built-in board, whose settings apply where this one gives none. */
  extends: z.optional(z.string()),
  /** Device-tree `compatible` strings that mean this board. */
  compatible: z.optional(z.array(z.string().check(z.trim(), z.toLowerCase()))),
  config: z._default(z.record(z.string(), z.unknown()), {}),
  /** Pins, sensors and ports by name. The source that drives them checks their shape. */
  hardware: z.optional(z.record(z.string(), z.unknown())),
});

export type Board = z.infer<typeof boardSchema> & { name: string; path: string };

/** Board names and their files. One in the data folder hides a built-in one of the same name. */
function boardFiles(dataFolder?: string): Map<string, string> {
  const files = new Map<string, string>();
  const own = dataFolder === undefined ? [] : [join(dataFolder, "boards")];
  for (const folder of [...own, packagePath("boards")].filter(existsSync)) {
    for (const file of readdirSync(folder).sort()) {
      const name = file.match(/^([^.].*)\.json$/i)?.[1]?.toLowerCase();
      if (name && !files.has(name)) files.set(name, join(folder, file));
    }
  }
  return files;
}

async function readBoard(name: string, path: string): Promise<Board> {
  const written = withoutVersion(await parseUserJson(readUserText(path) ?? "", path), path);
  const raw = foldKeys(written, path, ["config", "hardware"]);
  const known = Object.keys(boardSchema.shape);
  const stray = Object.keys(written).find((key) => !known.includes(keyOf(key)));
  if (stray === undefined) return extend({ ...check(boardSchema, raw, "setting", path), name, path });
  const hint = `the closest is ${nearest(stray, known)[0]}. Symbols go inside "config"`;
  throw new MoteError("setting", `${path}: unknown key ${clip(stray, 64)}; ${hint}.`);
}

async function extend(board: Board): Promise<Board> {
  const name = board.extends?.trim().toLowerCase();
  if (name === undefined) return board;
  const files = boardFiles();
  const path = files.get(name);
  if (!path) {
    const hint = `It must be a built-in board; the closest is ${nearest(name, files.keys())[0]}`;
    throw new MoteError("setting", `${board.path}: "extends" cannot be "${clip(name, 64)}". ${hint}.`);
  }
  const base = await readBoard(name, path);
  // Only a file that takes the place of its base is detected as it. Any other drives no pin until BOARD names it.
  const compatible = board.compatible ?? (board.name === name ? base.compatible : undefined);
  const own = Object.keys(board.config).map(canonicalName);
  const inherited = Object.entries(base.config).filter(([symbol]) => !own.includes(symbol));
  return { ...board, compatible, config: { ...Object.fromEntries(inherited), ...board.config } };
}

export async function loadBoard(name: string, dataFolder: string, source: string): Promise<Board> {
  const files = boardFiles(dataFolder);
  const path = files.get(name.toLowerCase());
  if (path) return readBoard(name.toLowerCase(), path);
  const [closest] = nearest(name, files.keys());
  throw new MoteError("setting", `${source}: BOARD cannot be "${name}". No such board; the closest is ${closest}.`);
}

/** The device tree lists what the machine is compatible with, from the exact model to the chip. */
export async function detectBoard(dataFolder: string, deviceTree: string): Promise<string | undefined> {
  const identifiers = readIfPresent(join(deviceTree, "compatible"))?.toString().split("\0");
  if (!identifiers) return undefined;
  const boards = await Promise.all([...boardFiles(dataFolder)].map(([name, path]) => readBoard(name, path)));
  return identifiers.flatMap((id) => boards.filter((board) => board.compatible?.includes(id.toLowerCase())))[0]?.name;
}
