import { isTooDeep, parseJson } from "../../../kernel/json.js";
import { asText, fail, isDict, isList, print, type Value } from "./value.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}]+/g;

/** Reads JSON as Python does, which `JSON.parse` cannot: 21.0 stays a float. `undefined` if it is not JSON. */
export function readJson(text: string): Value {
  const checked = parseJson(text);
  if (checked === undefined || isTooDeep(checked)) return undefined;
  const tokens = text.match(TOKEN) ?? [];
  let at = 0;
  // A repeated key can hide depth from the check above, so depth is counted again.
  const read = (depth: number): Value => {
    const token = tokens[at++] ?? "null";
    if (token !== "[" && token !== "{") return /^-?\d{1,20}$/.test(token) ? BigInt(token) : JSON.parse(token);
    if (depth > 64) fail("the JSON is nested too deeply");
    const list: Value[] = [];
    const dict = new Map<Value, Value>();
    while (tokens[at] !== "]" && tokens[at] !== "}") {
      if (token === "[") list.push(read(depth + 1));
      else dict.set(read(depth + 1), read(depth + 1));
    }
    at++;
    return token === "[" ? list : dict;
  };
  return read(0);
}

/** Home Assistant's `to_json` is compact. Jinja's `tojson` has spaces and sorted keys. */
export function writeJson(value: Value, style: "compact" | "jinja"): string {
  const space = style === "jinja" ? " " : "";
  if (isList(value)) return `[${value.map((item) => writeJson(item, style)).join(`,${space}`)}]`;
  if (isDict(value)) {
    const keys = [...value.keys()];
    if (style === "jinja") keys.sort((a, b) => (print(a) < print(b) ? -1 : 1));
    const pairs = keys.map((key) => `${writeJson(print(key), style)}:${space}${writeJson(value.get(key), style)}`);
    return `{${pairs.join(`,${space}`)}}`;
  }
  if (typeof value === "bigint" || typeof value === "number") return print(value);
  if (value === null || typeof value === "boolean") return String(value);
  const text = JSON.stringify(asText(value));
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return style === "jinja" ? text.replace(/[<>&'\u007f-\uffff]/g, escaped) : text;
}
