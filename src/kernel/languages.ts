import { existsSync, readdirSync, readFileSync } from "node:fs";
import type * as z from "zod/mini";
import { MoteError } from "./errors.js";
import { packagePath } from "./paths.js";
import { decodeUserText } from "./storage/user-file.js";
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
  return readLanguageFile(packagePath("languages", `${code}.json`), schema);
}

/** Any file under languages/, which a translator may have saved with any editor. */
export function readLanguageFile<T>(path: string, schema: z.core.$ZodType<T>): T {
  const [text, what] = [decodeUserText(readFileSync(path), path), `${path} is not a valid language file`];
  try {
    return check(schema, JSON.parse(text), "setting", what);
  } catch (error) {
    throw error instanceof SyntaxError ? new MoteError("setting", `${what}: ${error.message}.`) : error;
  }
}

/** Gives what `make` builds, once, of each language's file in a folder of `languages/`. A language need not have one. */
export function perLanguage<T>(
  folder: string,
  make: (code: string, path: string) => T,
): (codes?: readonly string[]) => T[] {
  const made = new Map<string, T>();
  return (codes = ["en"]) =>
    [...new Set(codes)].flatMap((code) => {
      const path = packagePath("languages", folder, `${code}.json`);
      if (!made.has(code) && /^[\w-]+$/.test(code) && existsSync(path)) made.set(code, make(code, path));
      return made.get(code) ?? [];
    });
}
