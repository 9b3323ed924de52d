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

const JOINER = /^(?:(?:and|then|also|plus)\b[\s,]*)+/i;
const CONDITION = /\b(if|unless|once|in case)\b(?! (you|u|possible|thats))/;
const RIDER = /^(only |but )*(if|unless|once|not (now|yet)|(actually |no )*dont( do (it|that))?$)/;
/** Said of a pause, and no wish for a timer. */
const BRIEFLY = /\bfor (a|one) (sec|second|moment|minute|bit|while)\b|\bdont (wait|block)\b/;
const BLANK = "something";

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
  hitch?: "negation" | "later";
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
  const isWorthDownload = !byWords.label.tool.startsWith("(");
  try {
    return errandModel().guess(text, await helpers.embed(gistOf(text), { signal, onStatus, isWorthDownload }));
  } catch (error) {
    if (error instanceof ModelError && !signal.aborted) return byWords;
    throw error;
  }
}

/** Of clauses with their arguments taken out. */
function hitchIn(clauses: readonly string[]): Errand["hitch"] {
  const texts = clauses.map((clause) => bare(clause).text.replace(BRIEFLY, ""));
  if (texts.some((text) => WORDS.negated.test(text) || WORDS.negatedVerb.test(text))) return "negation";
  return texts.some((text) => WORDS.later.test(text) || CONDITION.test(text)) ? "later" : undefined;
}

/** The clauses that ask for a deed or bear on it. A reason may hold any word: "pause the music, I don't want it on". */
function bearingOn(name: string, text: string, copied: readonly string[]): string[] {
  const clauses = clausesOf(copied.reduce((rest, words) => rest.replace(words, BLANK), text));
  const bears = (clause: string): boolean => {
    const { text: own } = bare(clause);
    const isRider = [WORDS.laterFirst, RIDER].some((opening) => opening.test(own));
    return isRider || clause.includes(BLANK) || errandModel().guess(own.replace(WORDS.negated, "")).label.tool === name;
  };
  return clauses.length > 1 && clauses.some(bears) ? clauses.filter(bears) : clauses;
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
  const given = Object.entries(label.given)
    .filter(([slot]) => known.includes(slot))
    .map(([slot, value]) => [slot, value === "*" ? text : value]);
  const read = [...words].map(([slot, said]) => [slot, argumentOf(label, slot, said, options.said)]);
  const args = Object.fromEntries([...given, ...read]);
  if (args.append && args.content) args.content += "\n";
  const lacks = [...required, ...words.keys()].find((slot) => args[slot] === undefined);
  const isDeed = tool.effect !== "read";
  const copied = [...words.values()];
  const hitch = isDeed ? hitchIn(bearingOn(tool.name, text, copied)) : undefined;
  return { ...errand, calls: [{ name: tool.name, args }], copied, isDeed, lacks, hitch };
}

/** An errand for each clause, if the request joins several. A clause with no "and" is more likely a reason. */
async function partsOf(whole: Errand, options: ErrandOptions): Promise<Errand[] | undefined> {
  const clauses = clausesOf(whole.text);
  const isJoined =
    clauses.slice(1).some((clause) => JOINER.test(clause)) ||
    clauses.filter((clause) => clause.endsWith("?")).length > 1;
  // The "and" of "save salt and pepper to a.txt" joins no requests.
  const isCut =
    whole.probability >= PART && whole.copied.some((words) => !clauses.some((clause) => clause.includes(words)));
  if (!isJoined || isCut || whole.hitch || clauses.length > CLAUSES_MAX) return undefined;
  const parts = new Map<string, Errand>();
  for (const clause of clauses) {
    const part = await errandOf(clause.replace(JOINER, "").replace(/[,;]$/, ""), { ...options, said: undefined });
    const key = part.name === HOME ? clause : JSON.stringify([part.name, part.copied]);
    if (part.probability >= PART && (part.calls.length > 0 || part.name === HOME)) parts.set(key, part);
  }
  const found = [...parts.values()];
  return found.length > 1 && !found.some(({ lacks }) => lacks) ? found : undefined;
}

/** Reads an English request as errands: one, or one for each of its clauses. None if it is not for this model. */
export async function readErrands(text: string, options: ErrandOptions): Promise<Errand[]> {
  if (text.length > TEXT_CHARS_MAX || piecesOf(text).length > PIECES_MAX) return [];
  const gist = gistOf(text);
  if (options.tools.some((tool) => !errandModel().knows(tool.name) && isAimedAt(tool, gist))) return [];
  const whole = await errandOf(text, options);
  const isFree = whole.calls.length === 0 && whole.name !== HOME && !hitchIn([text]);
  const named = routineErrand(
    text,
    1,
    isFree ? options.skills.find((skill) => isAimedAt(skill, gist)) : undefined,
    options,
  );
  return named.calls.length > 0 ? [named] : ((await partsOf(whole, options)) ?? [whole]);
}
