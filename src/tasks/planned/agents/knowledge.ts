import { readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { errnoOf, MoteError } from "../../../kernel/errors.js";
import { readUserText } from "../../../kernel/storage/user-file.js";
import type { Role } from "./role-file.js";

const MARKDOWN = /\.(md|markdown)$/i;
/** More than any context holds. */
const CHARS_MAX = 4 * 1024 * 1024;

/** The real paths of a role's knowledge, in order. Throws for one that is missing, or outside the role's folder. */
export function knowledgeFiles({ path, knowledge_base: entries }: Role): string[] {
  const folder = realpathSync(dirname(path));
  const fail = (entry: string, problem: string): never => {
    throw new MoteError("setting", `${path}: knowledge_base: "${entry}" ${problem}.`);
  };
  const confined = (entry: string): string => {
    const outside = `leads outside ${folder}. Put the file there, and give its path from there`;
    if (isAbsolute(entry) || entry.split("/").includes("..")) fail(entry, outside);
    let real: string;
    try {
      real = realpathSync(join(folder, entry));
    } catch (error) {
      return fail(entry, errnoOf(error) === "ENOENT" ? `is not in ${folder}` : `cannot be read (${errnoOf(error)})`);
    }
    return (real + sep).startsWith(folder + sep) ? real : fail(entry, outside);
  };
  return entries.flatMap((typed) => {
    const entry = typed.replaceAll("\\", "/");
    const real = confined(entry);
    if (!statSync(real).isDirectory()) return MARKDOWN.test(entry) ? real : fail(entry, "is not a Markdown file (.md)");
    const names = readdirSync(real).filter((name) => MARKDOWN.test(name) && !name.startsWith("."));
    return names.sort().map((name) => confined(join(entry, name)));
  });
}

/** Read for each assignment, so an edit applies at once. */
export function readKnowledge(role: Role): string {
  let knowledge = "";
  for (const file of new Set(knowledgeFiles(role))) {
    if (knowledge.length < CHARS_MAX) knowledge += `\n\nFrom ${basename(file)}:\n${readUserText(file)?.trim() ?? ""}`;
  }
  return knowledge;
}
