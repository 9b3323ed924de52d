import { applyEdits, findNodeAtLocation, modify, parse, parseTree } from "jsonc-parser";
import { withoutName } from "../../kernel/config/json-edit.js";
import { readUserText, writeUserText } from "../../kernel/storage/user-file.js";
import { configPath, serversKey } from "./config.js";

const EMPTY = '{\n  "version": 1,\n  "mcpServers": {}\n}';

/** Edits mcp.json as text, so that its comments stay. */
function edit(folder: string, change: (text: string, key: string) => string): void {
  const path = configPath(folder);
  const text = readUserText(path)?.trimEnd() || EMPTY;
  writeUserText(path, change(text, serversKey(parse(text) ?? {})));
}

export function addServer(folder: string, name: string, entry: object): void {
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  edit(folder, (text, key) => applyEdits(text, modify(text, [key, name], entry, { formattingOptions })));
}

export function removeServer(folder: string, name: string): void {
  edit(folder, (text, key) => {
    const root = parseTree(text);
    const { offset = 0, length = 0 } = (root && findNodeAtLocation(root, [key])) ?? {};
    return text.slice(0, offset) + withoutName(text.slice(offset, offset + length), name) + text.slice(offset + length);
  });
}
