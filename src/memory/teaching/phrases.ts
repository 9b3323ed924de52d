/** What a phrase may be, and where it ends and its actions begin. */
import { fold } from "../../home/names.js";
import { phrasebook } from "../../home/phrasebook.js";
import { DEVICE_SET } from "../../home/select.js";
import { assentIn } from "../../understand/choice.js";
import type { Grammar } from "../../understand/later/rules/grammar.js";
import type { Plan } from "../../understand/plan.js";
import { reflex } from "../../understand/reflex.js";
import type { Scene } from "../../understand/scene.js";
import { bare, cutsOf } from "./sentence.js";

export interface Lesson {
  phrase: string;
  commands: string;
  /** What reflex makes of the commands. */
  plan: Plan | undefined;
}

export const phraseIn = (words: string, grammar: Grammar): string =>
  bare(grammar.first("phrase", bare(words))?.words ?? words);

export const isSettled = (plan: Plan | undefined): boolean => Boolean(plan?.calls.length && !plan.question);

/** Undefined if it takes more than reflex. `scene` is at rest. */
export function readCommands(commands: string, scene: Scene): Plan | undefined {
  const plan = reflex(commands, scene);
  return plan?.text && plan.text === phrasebook(plan.language).say("cannotWait") ? undefined : plan;
}

export function lessonOf(left: string, right: string, grammar: Grammar, scene: Scene): Lesson {
  const commands = bare(grammar.first("does", right)?.words ?? right);
  return { phrase: phraseIn(left, grammar), commands, plan: readCommands(commands, scene) };
}

/** The ways to read "movie time dim the lounge", the likeliest first: at a mark or a verb, and then anywhere. */
export function* lessonsIn(both: string, grammar: Grammar, scene: Scene): Generator<Lesson> {
  const cuts = cutsOf(both).filter(([left]) => !grammar.first("dangling", bare(left)));
  const isClear = ([left, right]: [string, string]): boolean => {
    const { marked, words = "" } = grammar.first("does", right) ?? {};
    return marked !== undefined || /[,:;"]$/.test(left) || grammar.first("order", words) !== undefined;
  };
  const clear = cuts.filter(isClear);
  // Past an order that is cut off by a comma, a cut would make that order a part of the phrase.
  const end = clear.findIndex(([left, right]) => /[,:;"]$/.test(left) && grammar.first("order", right));
  for (const [left, right] of end === -1 ? clear : clear.slice(0, end + 1)) yield lessonOf(left, right, grammar, scene);
  const limit = clear[0]?.[0].length ?? both.length;
  for (const [left, right] of cuts) {
    const lesson = left.length < limit ? lessonOf(left, right, grammar, scene) : undefined;
    // It takes an order to justify such a cut, or "movie time" would be a "movie" that tells the time.
    if (lesson?.plan?.calls.some(({ name }) => name === DEVICE_SET)) yield lesson;
  }
}

/** Whether the words are an order, an answer or a command already, now or after a turn that can be undone. */
export function isSpokenFor(phrase: string, grammar: Grammar, scene: Scene): boolean {
  const midChat = { ...scene, undo: [{ name: "", args: {} }] };
  const isReserved = fold(phrase) === "" || phrase.startsWith("/") || grammar.first("reserved", phrase) !== undefined;
  const isMeaningful = (plan: Plan | undefined): boolean => plan !== undefined && plan.lacks !== "device";
  // Reflex takes "reading time" for a question about the time.
  if (grammar.first("occasion", phrase) && !reflex(phrase, scene)?.devices.length) return isReserved;
  return isReserved || [scene, midChat].some((each) => assentIn(phrase, each) ?? isMeaningful(reflex(phrase, each)));
}
