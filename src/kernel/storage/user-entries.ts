import { MoteError } from "../errors.js";
import { isRecord } from "../json.js";
import { clip, nearest } from "../text.js";
import { keyOf, parseUserJson, tidy, withoutVersion } from "./user-file.js";

const TOKEN = /"(?:[^"\\]|\\.)*"|\/\/[^\r\n]*|\/\*[\s\S]*?\*\/|[{}[\]:]|\r\n?|\n/g;

/** One named object in a file of them, such as a device. */
export interface Entry {
  name: string;
  line: number;
  /** With keys in snake case, however they were typed. */
  fields: Record<string, unknown>;
  /** Throws a mistake at the line of a key, or of the entry. */
  fail(problem: string, key?: string): never;
}

/** The line of each key, by its path as JSON. The text has been parsed already. */
function linesOf(text: string): Map<string, number> {
  const lines = new Map<string, number>();
  const path: unknown[] = [];
  let line = 1;
  let last = { token: "", line };
  for (const [token] of text.matchAll(TOKEN)) {
    if (token === "{" || token === "[") path.push("");
    else if (token === "}" || token === "]") path.pop();
    else if (token[0] === '"') last = { token, line };
    else if (token !== ":") line += token.split(/\r\n?|\n/).length - 1;
    else if (path.length <= 2) lines.set(JSON.stringify([...path.fill(JSON.parse(last.token), -1)]), last.line);
  }
  return lines;
}

/** Throws for the first key of the entry that is not `known`. */
export function checkKeys(entry: Entry, known: readonly string[], owner = "a key"): void {
  const key = Object.keys(entry.fields).find((one) => !known.includes(one));
  if (key !== undefined)
    entry.fail(`"${clip(key, 64)}" is not ${owner}. The nearest is "${nearest(key, known)}".`, key);
}

/** Reads a file that is an object of named objects, with an optional `"version": 1`. */
export async function readEntries(text: string, path: string, synonyms: ReadonlyMap<string, string>): Promise<Entry[]> {
  const root = withoutVersion(await parseUserJson(text, path), path);
  const lines = linesOf(text);
  const lineOf = (...keys: string[]): number => lines.get(JSON.stringify(keys)) ?? 1;
  const entries = new Map<string, Entry>();
  for (const [typed, body] of Object.entries(root).sort(([a], [b]) => lineOf(a) - lineOf(b))) {
    const name = tidy(typed);
    const keyLines = new Map<string | undefined, number>();
    const fail = (problem: string, key?: string): never => {
      throw new MoteError("setting", `${path}:${keyLines.get(key) ?? lineOf(typed)}: "${clip(name, 64)}": ${problem}`);
    };
    const twin = entries.get(name.toLowerCase());
    if (twin) fail(`it is on line ${twin.line} too. Keep one.`);
    if (name === "") fail("the name is blank.");
    if (!isRecord(body)) return fail('expected its settings in braces, as in "Desk Lamp": { "area": "Study" }.');
    const fields = Object.entries(body).map(([typedKey, value]) => {
      const key = synonyms.get(keyOf(typedKey)) ?? keyOf(typedKey);
      const isRepeat = keyLines.has(key);
      keyLines.set(key, lineOf(typed, typedKey));
      return isRepeat ? fail(`"${clip(key, 64)}" is set twice. Keep one.`, key) : [key, value];
    });
    entries.set(name.toLowerCase(), { name, line: lineOf(typed), fields: Object.fromEntries(fields), fail });
  }
  return [...entries.values()];
}
