import type { Log } from "../kernel/log.js";
import { utf8Head } from "../kernel/text.js";
import type { Caller } from "../kernel/trust.js";
import type { Profile } from "../llm/model.js";
import { estimateTokens } from "../llm/tokens.js";
import { NoteFile } from "../memory/notes/note-file.js";
import type { Notes } from "../memory/notes/notes.js";
import type { Skill } from "../toolbox/skills/library.js";
import type { Tool } from "../toolbox/tool.js";
import { scorer } from "../understand/errands/relevance.js";

export const SOUL_FILE = "config/SOUL.md";
export const USER_FILE = "config/USER.md";
const MEMORY_FILE = "memory/MEMORY.md";

/** What Mote adds to a line that it has written. */
const STAMP = /(?<![ \t])[ \t]*<!-- mote\b.{0,300}?-->/g;
/** If a person wrote more than this in MEMORY.md, it is a store of notes and no briefing, and comes by recall. */
const OWN_BYTES_MAX = 2 * 1024;
const FILES_BYTES_MAX = 8 * 1024;
/** A board reads a local model's prompt at 10 to 40 tokens a second. */
const LOCAL_SOUL_TOKENS_MAX = 120;
/** A word of its name, or two of its description. */
const SKILL_SCORE_MIN = 0.55;
const REQUEST_CHARS_MAX = 2000;
const SKILLS_TOKENS_MAX = 1500;
export const SKILLS_HEAD = "Skills. If one fits the request, read it with read_skill first, and follow it:";

export interface BackgroundOptions {
  /** The data folder. */
  folder: string;
  log: Log;
  /** None when SKILLS is off. */
  skills(): Promise<Skill[]>;
}

/** What the owner has written for a model to know. It is read for each turn, so an edit applies at once. */
export interface Background {
  soul: string;
  /** The other files, each under a heading. */
  personal: string[];
  skills: Listed[];
}

type Listed = Pick<Skill, "name" | "description">;

const lineOf = ({ name, description }: Listed): string => `${name}: ${description}`;

/** The lines with no stamp, less the headings that have none under them. A new note changes nothing of this. */
function handWritten(text: string): string {
  const isHeading = (line = "#"): boolean => line.startsWith("#");
  const lines = text.split("\n").filter((line) => line.trim() !== "" && line.search(STAMP) === -1);
  return lines.filter((line, n) => !isHeading(line) || !isHeading(lines[n + 1])).join("\n");
}

export function loadBackground(
  { role }: Caller,
  tools: readonly Tool[],
  all: readonly Skill[],
  options: BackgroundOptions,
  notes: Notes | undefined,
): Background {
  const read = (name: string, file = new NoteFile(options.folder, name)): string => {
    file.refresh();
    if (file.problem) options.log.warn(`${file.problem} It is left out of the prompt.`);
    return file.content.replace(/\r\n?/g, "\n").trim();
  };
  const own = (name: string, bytesMax = Number.POSITIVE_INFINITY): string => {
    if (!notes) return read(name).replace(STAMP, "").trim();
    const text = handWritten(read(name, notes.shelf.file(name)));
    return Buffer.byteLength(text) <= bytesMax ? text : "";
  };
  const files =
    role === "owner" ? { "About the user": own(USER_FILE), "Long-term memory": own(MEMORY_FILE, OWN_BYTES_MAX) } : {};
  const skills = tools.some(({ name }) => name === "read_skill") ? all : [];
  return {
    soul: read(SOUL_FILE),
    personal: Object.entries(files).flatMap(([heading, text]) => (text ? `${heading}:\n${text}` : [])),
    skills: skills.map(({ name, description }) => ({ name, description })),
  };
}

/** The end of the system prompt. Skills get up to half of the room, and the files what they leave. */
export function backgroundText(
  { soul, personal, skills }: Background,
  tier: Profile["tier"],
  tokensMax: number,
): string {
  if (tier === "local") {
    return soul && estimateTokens(soul) <= Math.min(tokensMax, LOCAL_SOUL_TOKENS_MAX) ? `\n\n${soul}` : "";
  }
  const list = skillList(skills, Math.min(tokensMax / 2, SKILLS_TOKENS_MAX));
  const files = shortenedTo([soul, ...personal], tokensMax - estimateTokens(list));
  return [...files, list].map((part) => part && `\n\n${part}`).join("");
}

/** Descriptions give way to names, and names to a count, so that no skill goes unmentioned. */
function skillList(skills: readonly Listed[], tokensMax: number): string {
  const listOf = (described: number, named: number): string => {
    const rest = skills.slice(described, named).map(({ name }) => name);
    if (named < skills.length) rest.push(`${skills.length - named} that are not listed`);
    const lines = skills.slice(0, described).map((skill) => `- ${lineOf(skill)}`);
    return [SKILLS_HEAD, ...lines, ...(rest.length > 0 ? [`More skills: ${rest.join(", ")}.`] : [])].join("\n");
  };
  const fits = (list: string): boolean => estimateTokens(list) <= tokensMax;
  const all = skills.length;
  if (all === 0 || !fits(listOf(0, 0))) return "";
  if (fits(listOf(all, all))) return listOf(all, all);
  let [described, named] = [0, 0];
  while (named < all && fits(listOf(0, named + 1))) named++;
  while (named === all && described < all && fits(listOf(described + 1, all))) described++;
  return listOf(described, named);
}

/** The line of the skill that fits a request best, if the system prompt had no room for it. */
export function missingSkill({ skills }: Background, request: string, system: string): string | undefined {
  const scoresOf = scorer(skills.map((skill) => ({ ...skill, parameters: {}, effect: "read" })));
  const scores = scoresOf(request.slice(0, REQUEST_CHARS_MAX));
  const best = skills[scores.indexOf(Math.max(SKILL_SCORE_MIN, ...scores))];
  return best && !system.includes(lineOf(best)) ? lineOf(best) : undefined;
}

/** Cuts the longest texts first, so that one long file cannot push out the others. */
function shortenedTo(texts: readonly string[], tokensMax: number): string[] {
  for (let bytes = FILES_BYTES_MAX; bytes >= 32; bytes = Math.floor(bytes * 0.9)) {
    const cut = texts.map((text) => utf8Head(Buffer.from(text.slice(0, bytes)), bytes).toString());
    const all = cut.join("\n\n");
    if (Buffer.byteLength(all) <= FILES_BYTES_MAX && estimateTokens(all) <= tokensMax) return cut;
  }
  return [];
}
