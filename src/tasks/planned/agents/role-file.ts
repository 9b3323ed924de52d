/** An agent's file, as its owner writes it. */

import { basename } from "node:path";
import { type ParseError, parse, printParseErrorCode, visit } from "jsonc-parser";
import * as z from "zod/mini";
import { MoteError } from "../../../kernel/errors.js";
import { readUserText } from "../../../kernel/storage/user-file.js";
import { clip } from "../../../kernel/text.js";
import { check } from "../../../kernel/zod.js";
import { objectOf } from "../format.js";

const text = (charsMax: number): z.ZodMiniString<string> =>
  z.string().check(z.trim(), z.minLength(1), z.maxLength(charsMax));
const word = text(64).check(z.toLowerCase(), z.regex(/^[\p{L}\p{N}][\p{L}\p{N}_ -]*$/u, "expected a plain name"));
const limit = (least: number, most: number): z.ZodMiniOptional<z.ZodMiniType<number | undefined>> =>
  z.optional(
    z.pipe(
      z.transform((value) => (typeof value === "string" && /^\d+$/.test(value) ? Number(value) : (value ?? undefined))),
      z.optional(z.int().check(z.minimum(least), z.maximum(most))),
    ),
  );
/** A list of one may be written without its brackets. */
const list = z.pipe(
  z.transform((value) => (typeof value === "string" ? [value] : (value ?? []))),
  z.array(text(256)).check(z.maxLength(256)),
);

const roleSchema = objectOf({
  $schema: z.optional(z.string()),
  version: z.optional(z.literal(1)),
  name: word,
  /** Tasks look for the types planner, executor and critic. */
  type: z._default(word, "custom"),
  description: z._default(z.string().check(z.trim(), z.maxLength(1000)), ""),
  system_prompt: text(16_000),
  tools: z._default(list, []),
  limits: z._default(
    objectOf({
      max_steps: limit(1, 64),
      max_tokens: limit(1, 100_000_000),
      timeout_s: limit(1, 86_400),
      input_tokens: limit(50, 2_000_000),
      reply_tokens: limit(16, 65_536),
    }),
    {},
  ),
  knowledge_base: z._default(list, []),
});

export type Role = z.infer<typeof roleSchema> & { path: string };

/** As `parseUserJson`, but without a wait. */
function parseNow(source: string, path: string): unknown {
  const fail = (offset: number, problem: string): never => {
    throw new MoteError("setting", `${path}:${source.slice(0, offset).split(/\r\n?|\n/).length}: ${problem}`);
  };
  const errors: ParseError[] = [];
  const value: unknown = parse(source, errors, { allowTrailingComma: true });
  for (const { error, offset } of errors) {
    const cause = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&");
    fail(offset, `${cause.toLowerCase()}. Write JSON, with names and text in straight double quotes.`);
  }
  const seen = new Set<string>();
  visit(source, {
    onObjectProperty(name, offset, _length, _line, _column, parents) {
      const key = JSON.stringify([...parents(), name]);
      if (seen.has(key)) fail(offset, `${clip(name, 64)} is set twice. Keep one.`);
      seen.add(key);
    },
  });
  return value;
}

/** Throws the file's mistake. */
export function readRole(path: string): Role {
  const value = parseNow(readUserText(path) ?? "", path);
  const fields = check(z.record(z.string(), z.unknown()), value, "setting", path);
  const given = Object.entries(fields).filter(([, field]) => field !== null);
  const name = basename(path).replace(/\.json$/i, "");
  return { ...check(roleSchema, { name, ...Object.fromEntries(given) }, "setting", path), path };
}
