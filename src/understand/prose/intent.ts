import type { KnownDevice } from "../../home/home.js";
import { fold } from "../../home/names.js";
import { phrasebook } from "../../home/phrasebook.js";
import type { Scene } from "../scene.js";
import { type Clause, clauseOf, LEFT_ALONE, type Mood, readingsOf, type ToolGuesser, withUnit } from "./clause.js";
import { clausesOf, WORDS } from "./language.js";
import { mentionsIn } from "./nouns.js";

const TEXT_CHARS_MAX = 2000;
const CLAUSES_MAX = 32;

/** What code can tell about a request that a model will handle. It holds the model to the user's words. */
export interface Intent {
  clauses: Clause[];
  devices: KnownDevice[];
  wantsChange: boolean;
  wantsErrand: boolean;
  /** It asks for a story or the like, and nothing in that is a claim. */
  isFiction: boolean;
  /** It has a condition or an exception, which a small model would ignore. */
  isHedged: boolean;
  /** Why no device may change in this turn, whatever the model says. */
  objection?: string;
  /** The objection is only that the change is for later, and there are tools for that. */
  isForLater?: boolean;
  /** The last answer to a model's question was a plain no, or a pick among its options. */
  answer?: "no" | "pick";
  /** The fewest calls that can carry out an agreed plan. */
  callsMin?: number;
}

function objectionIn(clauses: Clause[]): string | undefined {
  const has = (mood: Mood): boolean => clauses.some((clause) => clause.mood === mood);
  const isLater = ({ text, isChange, mood, order }: Clause): boolean =>
    isChange ? order?.text === undefined && WORDS.later.test(text) : mood !== "question" && WORDS.laterFirst.test(text);
  // With no comma, "when it gets dark close the blinds" is one clause, and it does not start as an order.
  const isOrder = ({ text, isChange, isAboutHome }: Clause): boolean =>
    isChange || (isAboutHome && WORDS.laterFirst.test(text) && WORDS.ordering.test(text));
  if (clauses.some(isOrder) && clauses.some(isLater)) return phrasebook().say("cannotWait");
  if (has("command")) return clauses.find(({ doubt }) => doubt)?.doubt;
  if (has("negation")) return LEFT_ALONE;
  return has("question") ? "Nothing was changed, since that was a question." : undefined;
}

export function readIntent(request: string, scene: Scene, guess: ToolGuesser = () => undefined): Intent {
  const head = request.slice(0, TEXT_CHARS_MAX);
  // A name may hold an "and", so a request that reads as one clause is not cut up.
  const readings = readingsOf(head, scene).filter(({ doubt }) => !doubt);
  const isOne = readings.length === 1 && !WORDS.hedge.test(mentionsIn(fold(head), scene.home).rest);
  const clauses: Clause[] = [];
  const pieces = isOne ? [head] : clausesOf(head).slice(0, CLAUSES_MAX);
  // Read together, clauses fill each other's gaps: "the kitchen and hall fans".
  const known = readings.length === pieces.length ? readings : [];
  for (const [n, piece] of pieces.entries()) {
    const previous = clauses.at(-1);
    clauses.push(
      clauseOf(pieces.length > 1 ? withUnit(piece, scene, previous) : piece, scene, guess, previous, known[n]),
    );
  }
  const folded = fold(head);
  const wantsChange = clauses.some(({ isChange }) => isChange);
  const wantsErrand = clauses.some(({ isErrand }) => isErrand);
  return {
    clauses,
    devices: [...new Set(clauses.flatMap(({ devices }) => devices))],
    wantsChange,
    wantsErrand,
    isFiction: !wantsChange && !wantsErrand && WORDS.fiction.test(folded),
    isHedged:
      head !== request || pieces.length === CLAUSES_MAX || (!isOne && WORDS.hedge.test(folded)) || /["“]/.test(head),
    objection: objectionIn(clauses),
  };
}
