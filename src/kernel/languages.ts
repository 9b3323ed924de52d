import { readdirSync, readFileSync } from "node:fs";
import type * as z from "zod/mini";
import { MoteError } from "./errors.js";
import { parseJson } from "./json.js";
import { packagePath } from "./paths.js";
import { clip, listOf } from "./text.js";
import { check } from "./zod.js";

/** The languages that have a file. */
export function languageCodes(): string[] {
  return readdirSync(packagePath("languages"))
    .flatMap((file) => /^(.+)\.json$/.exec(file)?.[1] ?? [])
    .sort();
}

/** The part of a language's file that `schema` asks for. Nothing is kept here: callers keep what they compile. */
export function readLanguage<T>(code: string, schema: z.core.$ZodType<T>): T {
  const codes = languageCodes();
  if (!codes.includes(code)) {
    throw new MoteError("setting", `There is no language "${clip(code, 32)}". LANGUAGES can hold ${listOf(codes)}.`);
  }
  const path = packagePath("languages", `${code}.json`);
  return check(schema, parseJson(readFileSync(path, "utf8")), "setting", `${path} is not a valid language file`);
}
