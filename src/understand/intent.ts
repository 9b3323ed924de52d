import type { Verb } from "../home/device.js";
import type { KnownDevice } from "../home/home.js";
import { fold } from "../home/names.js";
import { handleOf } from "../home/select.js";
import { type Bare, bare, clausesOf, WORDS } from "./language.js";
import { hasDeviceNoun, mentionsIn } from "./nouns.js";
import { CANNOT_WAIT, LEFT_ALONE, verbOf } from "./plan.js";
import { type Reading, readClause, sharedEnding } from "./reflex.js";
import type { Scene } from "./target.js";

const TEXT_CHARS_MAX = 2000;
const CLAUSES_MAX = 32;

type Mood = "command" | "question" | "negation" | "statement";

export interface Clause {
  text: string;
  mood: Mood;
  /** The devices that it names, by name or by room and kind. */
  devices: KnownDevice[];
  /** What to call them in a tool call, when it plainly means them all. */
  group?: string[];
  /** The verbs that its words allow. */
  verbs: Verb[];
  isAboutHome: boolean;
  /** It asks for a change to the home. */
  isChange: boolean;
  /** Its mood reaches past an "and": "should I lock up and close the blinds?". */
  governs: boolean;
  /** It ends in a comma or a full stop, not in an "and". */
  isClosed: boolean;
  /** Why it cannot be carried out as it stands: an unknown room, or two devices that fit. */
  doubt?: string;
}

/** What code can tell about a request that a model will handle. It holds the model to the user's words. */
export interface Intent {
  clauses: Clause[];
  devices: KnownDevice[];
  wantsChange: boolean;
  /** It asks for something else that only a tool can do, such as saving a file. */
  wantsErrand: boolean;
  /** It asks for a story or the like, and nothing in that is a claim. */
  isFiction: boolean;
  /** It has a condition or an exception, which a small model would ignore. */
  isHedged: boolean;
  /** Why no device may change in this turn, whatever the model says. */
  objection?: string;
}

/** The mood that a clause shows by itself. Undefined for one with no verb, like "the fan" or "lamp off". */
function ownMood({ text, isRequest, isAsked }: Bare): Mood | undefined {
  if (WORDS.negated.test(text)) return "negation";
  if (WORDS.inquiry.test(text) || WORDS.explaining.test(text)) return "question";
  if (!isRequest && WORDS.question.test(text) && (isAsked || !WORDS.notQuestion.test(text))) return "question";
  if (WORDS.negatedVerb.test(text)) return "negation";
  if (isRequest || WORDS.imperative.test(text) || WORDS.chore.test(text)) return "command";
  if (isAsked) return "question";
  return WORDS.copula.test(text) ? "statement" : undefined;
}

function moodOf(clause: Bare, isException: boolean, reading?: Reading, previous?: Clause): Mood {
  const own = reading?.order && reading.isTerse ? undefined : ownMood(clause);
  if (isException) return own ?? "negation";
  if (previous?.governs && !clause.isRequest) return previous.mood;
  // A clause with no verb of its own goes with the one before: "are the lamp and the fan on".
  if (!own && previous && !(reading?.order && (previous.isClosed || previous.mood === "statement")))
    return previous.mood;
  return own ?? (reading?.order ? "command" : "statement");
}

function verbsIn(text: string): Verb[] {
  const verbs = WORDS.verbHints.filter(({ pattern }) => pattern.test(text)).map(({ verb }) => verb);
  return verbs.includes("set") ? ["set"] : verbs;
}

/** What reflex makes of a clause, with any ending that it shares with the next. */
function readBefore(next: string, clause: Bare, scene: Scene): Reading | undefined {
  const alone = readClause(clause, scene);
  const shared = alone && sharedEnding(alone, bare(next).text);
  return (shared && readClause({ ...clause, text: `${clause.text} ${shared}` }, scene)) || alone;
}

function clauseOf(piece: string, scene: Scene, previous?: Clause, next = ""): Clause {
  const folded = bare(piece);
  const isException = WORDS.exception.test(folded.text);
  const text = folded.text.replace(WORDS.exception, "").replace(WORDS.consequence, "");
  const recent = previous?.devices.length ? previous.devices.map(({ id }) => id) : scene.recent;
  const reading = readBefore(next, { ...folded, text }, { ...scene, recent });
  const { plan, order } = reading ?? {};
  const mood = moodOf({ ...folded, text }, isException, reading, previous);
  const mentions = mentionsIn(text, scene.home);
  const devices = plan?.type === "calls" ? plan.devices : mentions.devices;
  const own = order && order.action !== "toggle" ? [verbOf(order)] : verbsIn(mentions.rest);
  const verbs = own.length > 0 || ownMood({ ...folded, text }) ? own : (previous?.verbs ?? []);
  const isPointed = order !== undefined || devices.length > 0 || WORDS.switching.test(text);
  const hasNoun = hasDeviceNoun(text);
  const isClosed = /[.!?？;,]$/.test(piece);
  return {
    text,
    mood,
    devices,
    group: plan?.type === "calls" && devices.length > 1 ? devices.map((each) => handleOf(scene.home, each)) : undefined,
    verbs,
    isAboutHome: isPointed || hasNoun,
    isChange: mood === "command" && !WORDS.chore.test(text) && (isPointed || (hasNoun && verbs.length > 0)),
    governs: (mood === "negation" || WORDS.musing.test(text) || Boolean(previous?.governs)) && !isClosed,
    isClosed,
    doubt: mood === "command" && plan?.type !== "calls" ? plan?.text : undefined,
  };
}

function objectionIn(clauses: Clause[]): string | undefined {
  const has = (mood: Mood): boolean => clauses.some((clause) => clause.mood === mood);
  const isLater = ({ text, isChange, mood }: Clause): boolean =>
    isChange ? WORDS.later.test(text) : mood !== "question" && WORDS.laterFirst.test(text);
  if (clauses.some(({ isChange }) => isChange) && clauses.some(isLater)) return CANNOT_WAIT;
  if (has("command")) return clauses.find(({ doubt }) => doubt)?.doubt;
  if (has("negation")) return LEFT_ALONE;
  return has("question") ? "Nothing was changed, since that was a question." : undefined;
}

export function readIntent(request: string, scene: Scene): Intent {
  const head = request.slice(0, TEXT_CHARS_MAX);
  // A name may hold an "and", so a request that reads as one clause is not cut up.
  const isOne = readClause(bare(head), scene)?.plan.type === "calls";
  const clauses: Clause[] = [];
  const pieces = isOne ? [head] : clausesOf(head).slice(0, CLAUSES_MAX);
  for (const [n, piece] of pieces.entries()) clauses.push(clauseOf(piece, scene, clauses.at(-1), pieces[n + 1]));
  const folded = fold(head);
  const wantsChange = clauses.some(({ isChange }) => isChange);
  const wantsErrand = clauses.some(({ mood, text }) => mood === "command" && WORDS.errand.test(text));
  return {
    clauses,
    devices: [...new Set(clauses.flatMap(({ devices }) => devices))],
    wantsChange,
    wantsErrand,
    isFiction: !wantsChange && !wantsErrand && WORDS.fiction.test(folded),
    isHedged: head !== request || (!isOne && WORDS.hedge.test(folded)) || /["“]/.test(head),
    objection: objectionIn(clauses),
  };
}

/** Why the user's words rule out a change to these devices, if they do. */
export function objectionTo({ clauses, objection }: Intent, ids: readonly string[]): string | undefined {
  if (objection) return objection;
  // A command that names nothing may mean the device that was asked about.
  const isOpenEnded = clauses.some(({ mood, devices }) => mood === "command" && devices.length === 0);
  const isSpared = (id: string): boolean => {
    const moods = clauses.filter(({ devices }) => devices.some((device) => device.id === id)).map(({ mood }) => mood);
    // The last word counts: "turn off the lights, but not the lamp".
    const last = moods.findLast((mood) => mood === "command" || mood === "negation");
    return last ? last === "negation" : moods.includes("question") && !isOpenEnded;
  };
  return ids.some(isSpared) ? "Not done: the request did not ask for that device to change." : undefined;
}
