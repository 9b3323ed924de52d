import { fold } from "../../home/names.js";
import type { HelperOptions, Helpers } from "../../llm/helpers.js";
import { ModelError, type ToolSpec } from "../../llm/model.js";
import type { Skill } from "../../toolbox/skills/library.js";
import type { ToolCall } from "../../toolbox/tool.js";
import { bare, clausesOf, WORDS } from "../prose/language.js";
import { argumentOf } from "./arguments.js";
import { ErrandModel, type Guess } from "./model.js";
import { gistOf, PIECES_MAX, piecesOf } from "./pieces.js";
import { isAimedAt, type Offerable } from "./relevance.js";
import { routineOf } from "./routine.js";

export const HOME = "(home)";
export const STEPS = "(steps)";

const SKILL = "read_skill";

const TEXT_CHARS_MAX = 8192;
const CLAUSES_MAX = 4;
/** The words alone settle it, and the encoder is not woken. */
const CERTAIN = 0.995;
const PART = 0.8;

/** A request, or one part of it, that is for one tool. */
export interface Errand {
  text: string;
  /** A tool, or in brackets what it is instead. */
  name: string;
  probability: number;
  isDeed?: boolean;
  /** One call, or a skill's readings. None if the caller has no such tool. */
  calls: ToolCall[];
  /** The words that became arguments. */
  copied: string[];
  /** An argument that the tool needs and the words do not give. */
  lacks?: string;
  /** Its own words, less the arguments, hold it back. */
  hitch?: "negation" | "later" | "condition";
}

export interface ErrandOptions extends HelperOptions {
  tools: readonly Offerable[];
  skills: readonly Skill[];
  /** Absent to go by the words alone. */
  helpers?: Helpers;
  /** Mote's last reply in this chat. */
  said?: string;
}

let model: ErrandModel | undefined;

export function errandModel(): ErrandModel {
  model ??= ErrandModel.load();
  return model;
}

async function guess(text: string, { helpers, signal, onStatus }: ErrandOptions): Promise<Guess> {
  const byWords = errandModel().guess(text);
  if (!helpers || byWords.probability >= CERTAIN) return byWords;
  try {
    return errandModel().guess(text, await helpers.embed(gistOf(text), { signal, onStatus }));
  } catch (error) {
    if (error instanceof ModelError && !signal.aborted) return byWords;
    throw error;
  }
}

function hitchIn(frame: string): Errand["hitch"] {
  const clauses = clausesOf(frame).map((clause) => bare(clause).text);
  if (clauses.some((text) => WORDS.negated.test(text) || WORDS.negatedVerb.test(text))) return "negation";
  if (clauses.some((text) => WORDS.later.test(text))) return "later";
  return /\b(if|unless|when|whenever|once|until)\b/.test(fold(frame)) ? "condition" : undefined;
}

function shapeOf({ parameters: { properties, required } }: ToolSpec): { known: string[]; required: string[] } {
  return { known: Object.keys(properties ?? {}), required: Array.isArray(required) ? required : [] };
}

function routineErrand(text: string, probability: number, skill: Skill | undefined, { tools }: ErrandOptions): Errand {
  return { text, name: SKILL, probability, calls: skill ? routineOf(skill, tools) : [], copied: [] };
}

async function errandOf(text: string, options: ErrandOptions): Promise<Errand> {
  const { label, probability } = await guess(text, options);
  const errand = { text, name: label.tool, probability, calls: [], copied: [] };
  const skill = options.skills.find(({ name }) => name === label.given.name);
  if (label.tool === SKILL) return routineErrand(text, probability, skill, options);
  const tool = options.tools.find(({ name }) => name === label.tool);
  const { known = [], required = [] } = tool ? shapeOf(tool) : {};
  // A plug-in may have taken the name for a tool of another shape.
  if (!tool || !label.slots.every((slot) => known.includes(slot))) return errand;
  const words = errandModel().fill(text, label, required);
  const given = Object.entries(label.given).map(([slot, value]) => [slot, value === "*" ? text : value]);
  const copied = [...words].map(([slot, said]) => [slot, argumentOf(label.tool, slot, said, options.said)]);
  const args = Object.fromEntries([...given, ...copied]);
  if (args.append && args.content) args.content += "\n";
  const lacks = [...required, ...words.keys()].find((slot) => args[slot] === undefined);
  const frame = [...words.values()].reduce((rest, said) => rest.replace(said, "it"), text);
  const isDeed = tool.effect !== "read";
  const calls = [{ name: tool.name, args }];
  return { ...errand, calls, copied: [...words.values()], isDeed, lacks, hitch: isDeed ? hitchIn(frame) : undefined };
}

/** Reads an English request as errands: one, or one for each of its clauses. None if it is not for this model. */
export async function readErrands(text: string, options: ErrandOptions): Promise<Errand[]> {
  const isAdded = ({ name }: Offerable): boolean => !errandModel().knows(name);
  if (text.length > TEXT_CHARS_MAX || piecesOf(text).length > PIECES_MAX) return [];
  if (options.tools.some((tool) => isAdded(tool) && isAimedAt(tool, gistOf(text)))) return [];
  const whole = await errandOf(text, options);
  if (whole.calls.length === 0 && whole.name !== HOME) {
    const named = routineErrand(
      text,
      1,
      options.skills.find((skill) => isAimedAt(skill, text)),
      options,
    );
    if (named.calls.length > 0 && !hitchIn(text)) return [named];
  }
  const clauses = clausesOf(text);
  // The "and" of "save salt and pepper to a.txt" joins no requests.
  const isInOneClause = (words: string): boolean => clauses.some((clause) => clause.includes(words));
  const isCut = whole.probability >= PART && !whole.copied.every(isInOneClause);
  if (clauses.length < 2 || clauses.length > CLAUSES_MAX || isCut || whole.hitch) return [whole];
  const parts: Errand[] = [];
  for (const clause of clauses)
    parts.push(await errandOf(clause.replace(/^(and|then|also|\s)+\b|[,;]$/gi, ""), { ...options, said: undefined }));
  const requests = parts.filter(
    ({ calls, name, probability }) => (calls.length > 0 || name === HOME) && probability >= PART,
  );
  const distinct = new Set(requests.map(({ calls }) => JSON.stringify(calls)));
  return distinct.size > 1 && !requests.some(({ lacks }) => lacks) ? requests : [whole];
}
