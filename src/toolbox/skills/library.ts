import { existsSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { packagePath } from "../../kernel/paths.js";
import { readUserText } from "../../kernel/storage/user-file.js";
import { clip, nearest } from "../../kernel/text.js";
import type { Host } from "../family.js";
import { FileCache, visibleNames } from "../file-cache.js";
import { parseSkill } from "./format.js";
import { bundledFiles, MAIN_FILE, SkillStore } from "./store.js";

const SKILLS_MAX = 100;

export interface Skill {
  name: string;
  title: string;
  /** One short line. It is all of the skill that enters a prompt. */
  description: string;
  /** The Markdown, without front matter. */
  body: string;
  path: string;
}

const isBundle = (path: string): boolean => basename(path) === MAIN_FILE;
const nameOf = (path: string): string => (isBundle(path) ? basename(dirname(path)) : basename(path).slice(0, -3));
const fold = (name: string): string => name.toLowerCase().replace(/[\s_-]+/g, "");

/** The Markdown file of each skill in a folder. A folder with no such file is listed too, to be reported. */
function skillFiles(folder: string): string[] {
  return visibleNames(folder).flatMap((name) => {
    const path = join(folder, name);
    if (/\.md$/i.test(name)) return /^readme\./i.test(name) ? [] : path;
    return existsSync(`${path}/`) ? join(path, MAIN_FILE) : [];
  });
}

async function load(path: string): Promise<Skill> {
  const text = readUserText(path);
  if (text === undefined) throw new MoteError("invalid", `${path} is missing. A skill's folder needs one.`);
  const name = nameOf(path);
  const { title = name, description, body } = await parseSkill(text, path);
  return { name, title, description, body, path };
}

/** The skills that ship with Mote, and those in the data folder, which replace any of the same name. */
export class SkillLibrary {
  readonly store: SkillStore;
  readonly #cache: FileCache<Skill>;

  constructor(private readonly host: Pick<Host, "folder" | "warn">) {
    this.store = new SkillStore(join(host.folder, "skills"));
    this.#cache = new FileCache(load, (path, problem) => host.warn(`skill ${nameOf(path)}`, problem));
  }

  /** The skills as their files now are, sorted by name. */
  async list(): Promise<Skill[]> {
    const skills = await this.#cache.read([...skillFiles(packagePath("skills")), ...this.#ownFiles()]);
    const byName = new Map(skills.map((skill) => [skill.name, skill]));
    return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  #ownFiles(): string[] {
    const { folder } = this.store;
    let files: string[] = [];
    let problem: string | undefined;
    try {
      files = skillFiles(folder);
      const surplus = files[SKILLS_MAX];
      problem = surplus && `${folder} has over ${SKILLS_MAX} skills. Those from ${nameOf(surplus)} on are left out.`;
    } catch (error) {
      problem = messageOf(error);
    }
    this.host.warn("skills", problem);
    return files.slice(0, SKILLS_MAX);
  }

  /** A skill's instructions, or the text of a file that is bundled with it. The skill's title also names it. */
  async read(name: string, file?: string): Promise<string> {
    const { body, path } = await this.#find(name);
    const folder = dirname(path);
    const files = isBundle(path) ? bundledFiles(folder).filter((other) => other !== MAIN_FILE) : [];
    const listing = files.length > 0 ? `Files of this skill: ${clip(files.join(", "), 2000)}.` : "";
    if (file === undefined || file === MAIN_FILE) return `${body}\n\n${listing}`.trim();
    // Only a listed name is opened, and the list has no links, so nothing outside the folder can be reached.
    const text = files.includes(normalize(file)) ? readUserText(join(folder, normalize(file))) : undefined;
    if (text !== undefined) return text;
    throw new MoteError("not_found", `That skill has no file "${clip(file, 100)}". ${listing}`.trim());
  }

  async #find(name: string): Promise<Skill> {
    const skills = await this.list();
    const wanted = fold(name.replace(/^skills\/|(\/SKILL)?\.md$/g, ""));
    const skill =
      skills.find((each) => each.name === name) ??
      skills.find((each) => fold(each.name) === wanted) ??
      skills.find((each) => fold(each.title) === wanted);
    if (skill) return skill;
    const names = skills.map((each) => each.name);
    throw new MoteError(
      "not_found",
      `No skill is named "${clip(name, 64)}". Try: ${nearest(name, names, 8).join(", ")}.`,
    );
  }
}
