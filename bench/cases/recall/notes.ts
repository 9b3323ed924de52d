/**
 * The notes that recall is measured on. The model-labelled ones stand beside their questions in the .jsonl files. The
 * rest come from the forms in filler.ts.
 */
import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { packagePath } from "../../../src/kernel/paths.js";
import { Random } from "../../../train/random.js";
import { FORMS, WORDS } from "./filler.js";

const SEED = 10;
const COUNT_MAX = 10_000;
/** From this size on, every labelled note is there. */
const COMPLETE_FROM = 1000;

/** With no notes, nothing should be found. */
const questionSchema = z.strictObject({ question: z.string(), notes: z.array(z.string()), kind: z.string() });
export type Question = z.infer<typeof questionSchema>;

export function questions(set: "practice" | "held-out"): Question[] {
  const lines = readFileSync(packagePath(`bench/cases/recall/${set}.jsonl`), "utf8").trim();
  return lines.split("\n").map((line) => questionSchema.parse(JSON.parse(line)));
}

function fill(form: string, random: Random): string {
  const pick = (choices: string[]): string => choices[Math.floor(random.next() * choices.length)] ?? "";
  return form.replace(/\{(\w+)\}|#/g, (_, name: string | undefined) => {
    if (!name) return pick([..."123456789"]);
    const words = WORDS[name];
    if (!words) throw new Error(`There is no list of words named ${name}.`);
    return fill(pick(words.split("|")), random);
  });
}

/** A subject comes up once, so that no note contradicts another. */
function filler(count: number, random: Random): string[] {
  const lots = FORMS.flatMap(([weight, ...form]) => Array.from({ length: weight }, () => form));
  const bySubject = new Map<string, string>();
  while (bySubject.size < count) {
    const [subjectForm = "", factForm = ""] = lots[Math.floor(random.next() * lots.length)] ?? [];
    const subject = fill(subjectForm, random);
    if (bySubject.has(subject)) continue;
    const note = subject + fill(factForm, random);
    bySubject.set(subject, note.charAt(0).toUpperCase() + note.slice(1));
  }
  return [...bySubject.values()];
}

/** The same for the same count, and in no telling order. */
export function notes(count: number): string[] {
  if (!Number.isInteger(count) || count < 0 || count > COUNT_MAX) {
    throw new RangeError(`The count of notes must be a whole number up to ${COUNT_MAX}, not ${count}.`);
  }
  const random = new Random(SEED);
  const all = [...questions("practice"), ...questions("held-out")].flatMap((one) => one.notes);
  const labelled = all.slice(0, Math.floor((all.length * count) / COMPLETE_FROM));
  return [...labelled, ...filler(count - labelled.length, random)]
    .map((note) => ({ note, lot: random.next() }))
    .sort((a, b) => a.lot - b.lot)
    .map(({ note }) => note);
}
