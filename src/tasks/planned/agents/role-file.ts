/** An agent's file, as its owner writes it. */

import { basename } from "node:path";
import * as z from "zod/mini";
import { parseLoosely } from "../../../kernel/storage/loose-json.js";
import { foldKeys, readUserText, withoutVersion } from "../../../kernel/storage/user-file.js";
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

/** Throws the file's mistake. */
export function readRole(path: string): Role {
  const fields = foldKeys(withoutVersion(parseLoosely(readUserText(path) ?? "", path), path), path);
  const given = Object.entries(fields).filter(([, field]) => field !== null);
  const name = basename(path).replace(/\.json$/i, "");
  return { ...check(roleSchema, { name, ...Object.fromEntries(given) }, "setting", path), path };
}
