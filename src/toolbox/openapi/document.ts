import { isUtf8 } from "node:buffer";
import { MoteError } from "../../kernel/errors.js";
import { isRecord, parseJson } from "../../kernel/json.js";
import { decodeLegacy } from "../../kernel/storage/legacy-text.js";
import { decodeUserText, parseUserJson } from "../../kernel/storage/user-file.js";
import { clip, decodeText, squeeze } from "../../kernel/text.js";

export type Json = Record<string, unknown>;

export const DOCUMENT_BYTES_MAX = 16 * 1024 * 1024;
const REF_HOPS_MAX = 16;

export const recordOf = (value: unknown): Json => (isRecord(value) ? value : {});
export const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const fault = (problem: string): MoteError => new MoteError("invalid", problem);

/** Others write these documents, and a stray byte in a description must not cost the whole API. */
function textOf(bytes: Buffer, path: string): string {
  return isUtf8(bytes) || bytes.includes(0) ? decodeUserText(bytes, path) : (decodeLegacy(bytes) ?? decodeText(bytes));
}

/** `path` is for messages. */
export async function parseDocument(bytes: Buffer, path: string): Promise<{ document: Json; isJson: boolean }> {
  const text = textOf(bytes, path);
  const isJson = /^\s*(\{|\/[/*])/.test(text);
  const value = isJson
    ? (parseJson(text) ?? (await parseUserJson(text, path)))
    : (await import("./yaml.js")).parseYaml(text, path);
  const document = recordOf(value);
  if (document.swagger) throw fault(`${path}: this is Swagger 2. Convert it to OpenAPI 3.`);
  if (typeof document.openapi === "object" || !/^3(\.|$)/.test(String(document.openapi))) {
    throw fault(`${path}: this is not an OpenAPI 3 document, which has a line such as "openapi: 3.1.0".`);
  }
  return { document, isJson };
}

/** What a `$ref` points at. Nothing outside the document is ever read. */
export function target(document: Json, ref: string): unknown {
  if (!ref.startsWith("#/")) throw fault(`${clip(ref, 100)} is outside the document. Bundle it into one file`);
  let node: unknown = document;
  for (const step of ref.split("/").slice(1)) {
    const key = decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof node !== "object" || !node || !Object.hasOwn(node, key)) throw fault(`${clip(ref, 100)} does not exist`);
    node = Reflect.get(node, key);
  }
  return node;
}

/** A path item, parameter or body, with its `$ref` followed. */
export function resolved(document: Json, value: unknown): Json {
  let node = recordOf(value);
  for (let hops = 0; typeof node.$ref === "string"; hops++) {
    const { $ref, ...beside } = node;
    if (hops === REF_HOPS_MAX) throw fault(`${clip(node.$ref, 100)} leads in a circle`);
    node = { ...recordOf(target(document, String($ref))), ...beside };
  }
  return node;
}

/** A description as one short line, or nothing. */
export function lineOf(value: unknown): string | undefined {
  return (typeof value === "string" && clip(squeeze(value.slice(0, 1000)), 160)) || undefined;
}
