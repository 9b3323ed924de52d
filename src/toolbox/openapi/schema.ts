import { isRecord } from "../../kernel/json.js";
import { itemsOf, type Json, lineOf, recordOf, target } from "./document.js";

/** How deep to go, in the order tried. Below that, any value passes and the server is the judge. */
const DEPTHS = [8, 4, 2, 1];
const NESTING_MAX = 64;
const ENUM_MAX = 500;
/** The names and choices that count as one schema against the limit. */
const WORDS_PER_NODE = 10;
const TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"];
const LIMITS =
  "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems".split(" ");

const isScalar = (value: unknown): boolean => value === null || typeof value !== "object";

class TooLarge extends Error {}

interface Walk {
  document: Json;
  nodesLeft: number;
  /** The schemas that are being expanded, to notice a cycle. */
  open: unknown[];
}

/** Documents also hold patterns in Java's and Python's dialects, which would refuse good values here. */
function isUsablePattern(pattern: unknown): boolean {
  try {
    return typeof pattern === "string" && !/\\[pPAZz]|\[:/.test(pattern) && Boolean(new RegExp(pattern));
  } catch {
    return false;
  }
}

/** A default and a format are told and not enforced, since the server applies them. */
function describe(source: Json): string {
  const usual = "default" in source && isScalar(source.default) ? lineOf(`Default: ${source.default}.`) : undefined;
  const format = source.type === "string" && lineOf(source.format);
  return [lineOf(source.description), format && `Format: ${format}.`, usual].filter(Boolean).join(" ");
}

function typeOf({ type, properties, items }: Json): string | string[] | undefined {
  const types = TYPES.filter((known) => known === type || itemsOf(type).includes(known));
  if (types.length > 0) return types.length === 1 ? types[0] : types;
  return properties ? "object" : items ? "array" : undefined;
}

/** The keywords that hold no schema, with OpenAPI 3.0's spellings turned into those of JSON Schema. */
function ownKeywords(source: Json): Json {
  const type = typeOf(source);
  const schema: Json = type ? { type } : {};
  for (const limit of LIMITS) if (Number.isFinite(source[limit])) schema[limit] = source[limit];
  if (source.exclusiveMinimum === true && "minimum" in schema) schema.exclusiveMinimum = schema.minimum;
  if (source.exclusiveMaximum === true && "maximum" in schema) schema.exclusiveMaximum = schema.maximum;
  const choices = "const" in source ? [source.const] : itemsOf(source.enum);
  if (choices.length > 0 && choices.length <= ENUM_MAX && choices.every(isScalar)) {
    // YAML reads the 1 of `enum: [1, 2]` as a number, whatever the type says.
    schema.enum = schema.type === "string" ? choices.map((each) => (each === null ? each : String(each))) : choices;
  }
  if (isUsablePattern(source.pattern)) schema.pattern = source.pattern;
  if (source.readOnly === true) schema.readOnly = true;
  if (Array.isArray(source.required)) schema.required = source.required.filter((name) => typeof name === "string");
  const description = describe(source);
  return description ? { ...schema, description } : schema;
}

/** One schema for what must fit both. Where both set a limit, the second wins. */
function merge(first: Json, second: Json): Json {
  const both = { ...first, ...second };
  if (first.properties && second.properties) {
    const properties = new Map(Object.entries(recordOf(first.properties)));
    for (const [name, schema] of Object.entries(recordOf(second.properties))) {
      properties.set(name, merge(recordOf(properties.get(name)), recordOf(schema)));
    }
    both.properties = Object.fromEntries(properties);
  }
  if (both.required) both.required = [...new Set([...itemsOf(first.required), ...itemsOf(second.required)])];
  return both;
}

function withParts(source: Json, walk: Walk, depth: number): Json {
  const schema = ownKeywords(source);
  if (depth === 0) return schema;
  const inner = (value: unknown): Json => finished(expand(value, walk, depth - 1));
  if (isRecord(source.properties)) {
    schema.properties = Object.fromEntries(Object.entries(source.properties).map(([name, of]) => [name, inner(of)]));
  }
  if (isRecord(source.items)) schema.items = inner(source.items);
  const others = source.patternProperties ? true : source.additionalProperties;
  if (others !== undefined) schema.additionalProperties = isRecord(others) ? inner(others) : Boolean(others);
  return schema;
}

function expand(source: unknown, walk: Walk, depth: number): Json {
  const { required, enum: choices } = recordOf(source);
  walk.nodesLeft -= 1 + (itemsOf(required).length + Math.min(itemsOf(choices).length, ENUM_MAX)) / WORDS_PER_NODE;
  if (walk.nodesLeft < 0) throw new TooLarge();
  if (!isRecord(source) || walk.open.includes(source) || walk.open.length > NESTING_MAX) return {};
  walk.open.push(source);
  const bases = [
    ...(typeof source.$ref === "string" ? [target(walk.document, source.$ref)] : []),
    ...itemsOf(source.allOf),
  ];
  let schema = [...bases.map((base) => expand(base, walk, depth)), withParts(source, walk, depth)].reduce(merge);
  // The branches of a real `oneOf` often overlap, so fitting one is enough.
  const branches = depth === 0 ? [] : itemsOf(source.oneOf ?? source.anyOf).map((each) => expand(each, walk, depth));
  if (branches.length > 0) {
    const { description, readOnly, anyOf: _, ...shared } = schema;
    walk.nodesLeft -= branches.length * Object.keys(recordOf(shared.properties)).length;
    schema = { description, readOnly, anyOf: branches.map((branch) => merge(shared, branch)) };
  }
  walk.open.pop();
  return source.nullable === true ? { ...schema, nullable: true } : schema;
}

/** What can be settled only once every `allOf` is merged. */
function finished({ nullable, ...schema }: Json): Json {
  if (schema.anyOf) {
    const { anyOf, description, readOnly, ...shared } = schema;
    const branches = itemsOf(anyOf).map((branch) => finished(merge(shared, recordOf(branch))));
    const notes = Object.entries({ description, readOnly }).filter(([, value]) => value);
    return { ...Object.fromEntries(notes), anyOf: nullable ? [...branches, { type: "null" }] : branches };
  }
  if (schema.properties || schema.required) {
    const required = itemsOf(schema.required).map(String);
    const all = { ...Object.fromEntries(required.map((name) => [name, {}])), ...recordOf(schema.properties) };
    const writable = new Map(Object.entries(all).filter(([, property]) => !recordOf(property).readOnly));
    schema.properties = Object.fromEntries(writable);
    schema.required = required.filter((name) => writable.has(name));
  }
  if (nullable && schema.type) schema.type = [...new Set([schema.type, "null"].flat())];
  if (nullable && schema.enum) schema.enum = [...new Set([...itemsOf(schema.enum), null])];
  return schema;
}

/** A document's schema as plain JSON Schema with no `$ref`, as deep as fits in `nodesMax` schemas. */
export function plainSchema(document: Json, source: unknown, nodesMax: number): Json {
  for (const depth of DEPTHS) {
    try {
      return finished(expand(source, { document, nodesLeft: nodesMax, open: [] }, depth));
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
    }
  }
  return {};
}
