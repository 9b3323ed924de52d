import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { applyEdits, modify } from "jsonc-parser";
import { FOLDER_MODE, writeDurably } from "../storage/durable.js";
import { parseUserJson, readUserText } from "../storage/user-file.js";
import { canonicalName, symbolNamed, type Value } from "./kconfig.js";
import { type ConfigInputs, configPath, resolveConfig } from "./layers.js";

/**
 * Sets symbols in `config.json`, or removes those given as `undefined`, and keeps the user's comments.
 * Nothing is written unless the result loads.
 */
export async function editConfig(inputs: ConfigInputs, changes: Record<string, Value | undefined>): Promise<void> {
  const path = configPath(inputs.folder);
  let text = readUserText(path)?.trim() || "{}";
  const keys = Object.keys(await parseUserJson(text, path));
  const formattingOptions = { insertSpaces: true, tabSize: 2, eol: text.includes("\r\n") ? "\r\n" : "\n" };
  for (const [name, value] of Object.entries(changes)) {
    const key = keys.find((written) => canonicalName(written) === name) ?? symbolNamed(name, path);
    text = applyEdits(text, modify(text, [key], value, { formattingOptions }));
  }
  // The service has its own variables and flags, so the file must hold up without this shell's.
  await resolveConfig({ folder: inputs.folder, env: {} }, text);
  mkdirSync(inputs.folder, { recursive: true, mode: FOLDER_MODE });
  writeDurably(existsSync(path) ? realpathSync(path) : path, text + formattingOptions.eol);
}
