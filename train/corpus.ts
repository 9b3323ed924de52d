/** Reads the files that corpus/README.md describes. */
import { readdirSync, readFileSync } from "node:fs";
import * as z from "zod/mini";
import { KIND_NAMES } from "../src/home/kinds.js";
import { ACTS, type Act, VERDICTS, type Verdict } from "../src/understand/acts.js";

export interface Choice {
  answer: Act | Verdict;
  subjects: string[];
}

export interface Line {
  choices: [Choice, ...Choice[]];
  template: string;
}

const Words = z.array(z.string());
const Thing = z.object({
  kind: z.enum(KIND_NAMES),
  class: z.optional(z.string()),
  rooms: Words,
  names: Words,
  said: Words,
});
const Sort = z.object({ floor: z.enum(["down", "up", "out"]), names: Words, said: Words });
const Parts = z.object({
  people: Words,
  shopping: Words,
  tasks: Words,
  openers: Words,
  closers: Words,
  reasons: Words,
  absent: Words,
  siblings: z.array(z.object({ kind: z.string(), name: z.string() })),
});
export type Thing = z.infer<typeof Thing>;
export type Sort = z.infer<typeof Sort>;

const read = (path: string): string => readFileSync(new URL(path, import.meta.url), "utf8");

export const THINGS = z.record(z.string(), Thing).parse(JSON.parse(read("corpus/things.json")));
export const SORTS = z.record(z.string(), Sort).parse(JSON.parse(read("corpus/rooms.json")));
export const PARTS = Parts.parse(JSON.parse(read("corpus/parts.json")));

const Answer = z.enum([...ACTS, ...VERDICTS]);
const SUBJECTS = new Set(["any", ...KIND_NAMES, ...Object.keys(THINGS)]);
const SLOT = /\{(it|name|room|bare-room|level|degrees|step|color|item)\}/g;

function parseChoice(text: string): Choice {
  const [word, ...subjects] = text.trim().split(/[ ,]+/);
  const answer = Answer.safeParse(word).data;
  if (!answer || !subjects.every((each) => SUBJECTS.has(each))) throw new Error(`"${text}" is not an act and subject.`);
  return { answer, subjects: subjects.length > 0 ? subjects : ["any"] };
}

export function parseLines(text: string): Line[] {
  const lines: Line[] = [];
  let choices: Choice[] = [];
  for (const template of text.split("\n").map((line) => line.trim())) {
    if (template === "" || template.startsWith("#")) continue;
    const [first, ...rest] = choices;
    if (template.startsWith("[")) choices = template.slice(1, -1).split("|").map(parseChoice);
    else if (!first || template.replace(SLOT, "").includes("{"))
      throw new Error(`"${template}" has no header, or an unknown slot.`);
    else lines.push({ choices: [first, ...rest], template });
  }
  return lines;
}

export function readLines(folder: string): Line[] {
  const files = readdirSync(new URL(folder, import.meta.url)).filter((file) => file.endsWith(".txt"));
  return files.sort().flatMap((file) => parseLines(read(`${folder}/${file}`)));
}
