import { existsSync, lstatSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { MoteError } from "../../kernel/errors.js";
import { makeFolder, readIfPresent, syncPath, writeDurably } from "../../kernel/storage/durable.js";
import { clip } from "../../kernel/text.js";
import { visibleNames } from "../file-cache.js";
import { parseSkill } from "./format.js";

export const MAIN_FILE = "SKILL.md";
const BUNDLE_ENTRIES_MAX = 500;
const BUNDLE_MB_MAX = 10;

/** The plain files below a folder, by relative path. Hidden files and links are no part of a skill. */
export function bundledFiles(folder: string): string[] {
  const entries = visibleNames(folder);
  const files: string[] = [];
  for (const entry of entries) {
    if (entries.length > BUNDLE_ENTRIES_MAX) {
      throw new MoteError("too_large", `${folder} has more than ${BUNDLE_ENTRIES_MAX} files. Remove some.`);
    }
    const stats = lstatSync(join(folder, entry));
    if (stats.isFile()) files.push(entry);
    else if (stats.isDirectory()) entries.push(...visibleNames(join(folder, entry)).map((name) => join(entry, name)));
  }
  return files;
}

function write(path: string, content: string | Buffer): void {
  makeFolder(dirname(path));
  writeDurably(path, content);
}

/** Changes the owner's own skills. */
export class SkillStore {
  constructor(readonly folder: string) {}

  /** The files and folders that hold the skill of this name. It throws if no skill may have the name. */
  holdersOf(name: string): string[] {
    if (!/^(?!(readme|skill)$|.*\.md$)[\p{L}\p{N}][\p{L}\p{N} ._-]{0,63}$/iu.test(name)) {
      const fix = "Use up to 64 letters, digits and dashes, such as plant-care";
      throw new MoteError("invalid", `"${clip(name, 64)}" cannot be the name of a skill. ${fix}.`);
    }
    return [join(this.folder, name), join(this.folder, `${name}.md`)].filter((path) => existsSync(path));
  }

  /** Checks a skill and writes it, over any of that name. */
  async save(name: string, text: string): Promise<void> {
    const [holder = join(this.folder, `${name}.md`)] = this.holdersOf(name).reverse();
    await parseSkill(text, `The skill ${name}`);
    write(holder.endsWith(".md") ? holder : join(holder, MAIN_FILE), text);
  }

  /** Copies a skill's folder, so that it appears whole or not at all. `text` is its SKILL.md. */
  saveBundle(name: string, text: string, source: string): void {
    const files = bundledFiles(source);
    if (files.reduce((bytes, file) => bytes + lstatSync(join(source, file)).size, 0) > BUNDLE_MB_MAX * 1024 * 1024) {
      throw new MoteError("too_large", `${source} holds more than ${BUNDLE_MB_MAX} MB. Remove some files.`);
    }
    const draft = join(this.folder, `.${name}.${process.pid}`);
    try {
      for (const file of files) write(join(draft, file), readIfPresent(join(source, file)) ?? "");
      write(join(draft, MAIN_FILE), text);
      renameSync(draft, join(this.folder, name));
      syncPath(this.folder);
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  }

  /** Whether there was such a skill. */
  remove(name: string): boolean {
    const holders = this.holdersOf(name);
    for (const path of holders) rmSync(path, { recursive: true });
    return holders.length > 0;
  }
}
