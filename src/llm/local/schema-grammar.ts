import * as z from "zod/mini";
import { isRecord } from "../../kernel/json.js";
import { numberChoices } from "./number-grammar.js";

/** Past these, a schema is loosened: llama.cpp unrolls counted repeats, and refuses very long ones. */
const DEPTH_MAX = 8;
const REPEATS_MAX = 256;

/** JSON as `writeJson` writes it. Free whitespace would let a small model write nothing else for ever. */
const JSON_RULES = String.raw`any ::= string | number | "true" | "false" | "null" | "[" (any (", " any)*)? "]" | "{" (string ": " any (", " string ": " any)*)? "}"
string ::= "\"" char* "\""
char ::= [^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})
number ::= "-"? ("0" | [1-9] [0-9]{0,14}) ("." [0-9]{1,9})?`;

const lenient = <T extends z.ZodMiniType>(schema: T) => z.catch(z.optional(schema), undefined);
const list = lenient(z.array(z.unknown()));
const bound = lenient(z.number());
const count = lenient(z.int().check(z.minimum(0), z.maximum(REPEATS_MAX)));

/** The keywords that the grammar enforces. The toolbox still checks the rest, such as `pattern` and `$ref`. */
const keywordsSchema = z.object({
  type: lenient(z.union([z.string(), z.array(z.string())])),
  const: z.optional(z.unknown()),
  enum: list,
  anyOf: list,
  oneOf: list,
  properties: lenient(z.record(z.string(), z.unknown())),
  required: list,
  additionalProperties: z.optional(z.unknown()),
  items: z.optional(z.unknown()),
  prefixItems: list,
  minItems: count,
  maxItems: count,
  minLength: count,
  maxLength: count,
  minimum: bound,
  maximum: bound,
  exclusiveMinimum: bound,
  exclusiveMaximum: bound,
});

type Keywords = z.infer<typeof keywordsSchema>;

export function keywordsOf(schema: unknown): Keywords {
  return keywordsSchema.safeParse(schema).data ?? {};
}

/** JSON with a space after each comma and colon, which is how models have mostly seen it. */
export function writeJson(value: unknown): string {
  return JSON.stringify(value ?? null, null, 1).replace(/(,?)\n */g, (_, comma) => (comma ? ", " : ""));
}

/** A GBNF string. */
export function literal(text: string): string {
  return `"${text.replace(/["\\]|\p{Cc}/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`)}"`;
}

/** Collects the GBNF rules for some JSON Schemas. What it cannot express, it allows. */
export class SchemaGrammar {
  readonly #names = new Map<string, string>();

  /** The whole grammar, given a root made of what `value` returned. */
  finish(root: string): string {
    return [`root ::= ${root}`, ...[...this.#names].map(([body, name]) => `${name} ::= ${body}`), JSON_RULES, ""].join(
      "\n",
    );
  }

  /** The name of a rule for the values that `schema` accepts. */
  value(schema: unknown, depth = 0): string {
    const choices = depth > DEPTH_MAX ? [] : this.#choices(keywordsOf(schema), depth + 1);
    return choices.length > 0 ? this.#rule(choices.join(" | ")) : "any";
  }

  #rule(body: string): string {
    const name = this.#names.get(body) ?? `r${this.#names.size}`;
    this.#names.set(body, name);
    return name;
  }

  #choices(schema: Keywords, depth: number): string[] {
    const values = schema.const === undefined ? schema.enum : [schema.const];
    if (values) return values.map((value) => literal(writeJson(value)));
    const branches = schema.anyOf ?? schema.oneOf;
    if (branches && !schema.properties) return branches.map((branch) => this.value(branch, depth));
    return [schema.type ?? (schema.properties && "object")].flat().flatMap((type) => this.#typed(type, schema, depth));
  }

  #typed(type: string | undefined, schema: Keywords, depth: number): string[] {
    const { minLength = 0, maxLength = Number.POSITIVE_INFINITY } = schema;
    switch (type) {
      case "null":
        return ['"null"'];
      case "boolean":
        return ['"true"', '"false"'];
      case "integer":
      case "number":
        return numberChoices(schema, type === "integer");
      case "string":
        return [`"\\"" ${repeat("char", minLength, maxLength)} "\\""`];
      case "array":
        return [`"[" ${this.#items(schema, depth)} "]"`];
      case "object":
        return [`"{" ${this.#members(schema, depth)} "}"`];
      default:
        return [];
    }
  }

  #items({ prefixItems, items, minItems, maxItems }: Keywords, depth: number): string {
    if (prefixItems) return prefixItems.map((item) => this.value(item, depth)).join(' ", " ');
    return commaList(this.value(items, depth), minItems, maxItems);
  }

  /** Required members come first, so that only the optional ones need care over commas. */
  #members({ properties, required = [], additionalProperties }: Keywords, depth: number): string {
    const entries = Object.entries(properties ?? {});
    if (entries.length === 0 && (properties ? isRecord(additionalProperties) : additionalProperties !== false)) {
      return commaList(this.#rule(`string ": " ${this.value(additionalProperties, depth)}`));
    }
    const members = (wanted: boolean): string[] =>
      entries
        .filter(([key]) => required.includes(key) === wanted)
        .map(([key, schema]) => this.#rule(`${literal(`${writeJson(key)}: `)} ${this.value(schema, depth)}`));
    const [always, maybe] = [members(true), members(false)];
    const after = (start: number): string =>
      maybe
        .slice(start)
        .map((member) => ` (", " ${member})?`)
        .join("");
    if (always.length > 0 || maybe.length === 0) return always.join(' ", " ') + after(0);
    return `(${maybe.map((member, index) => member + after(index + 1)).join(" | ")})?`;
  }
}

function repeat(item: string, min: number, max: number): string {
  return max < 1 ? "" : `${item}{${Math.min(min, max)},${Number.isFinite(max) ? max : ""}}`;
}

function commaList(item: string, min = 0, max = Number.POSITIVE_INFINITY): string {
  if (max === 0) return "";
  return `(${item} ${repeat(`(", " ${item})`, Math.max(0, min - 1), max - 1)})${min === 0 ? "?" : ""}`;
}
