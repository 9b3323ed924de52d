import { VERBS, type Verb } from "../../home/device.js";
import type { Home, KnownDevice } from "../../home/home.js";
import { fold } from "../../home/names.js";
import { phrasebook } from "../../home/phrasebook.js";
import { DEVICE_SET, handleOf } from "../../home/select.js";
import { reflex } from "../reflex.js";
import type { Scene } from "../scene.js";
import type { Order } from "../wish.js";
import { type Bare, bare, clausesOf, WORDS } from "./language.js";
import { hasDeviceNoun, mentionsIn, ofKindsIn, roomsIn } from "./nouns.js";

const TEXT_CHARS_MAX = 2000;
const CLAUSES_MAX = 32;
/** How sure a guess at the tool must be for a reply to be held to it. */
const LIKELY = 0.9;
/** Short of this, "play chess with me" may have been taken for music, so the reply is not withheld whole. */
const SURE = 0.99;
const EXACT_VERBS: Verb[] = ["temperature", "white", "color", "set"];

/** The tools that keep something for later. */
export const DEFERRING = [
  "schedule_add",
  "schedule_change",
  "cron_add",
  "rule_add",
  "rule_change",
  "task_submit",
  "experience_teach",
];

const LEFT_ALONE = phrasebook().say("leftAlone");
const UNSURE = phrasebook().say("unsure");
const NOT_ASKED = "Not done: the request did not ask for that device to change.";

type Mood = "command" | "question" | "negation" | "statement";

/** The tool that some words most likely ask for, if it is one that the caller has. */
export type ToolGuesser = (text: string) => { name: string; isDeed: boolean; probability: number } | undefined;

/** One call that reflex would make, or why it would make none. */
interface Reading {
  devices: KnownDevice[];
  order?: Order;
  doubt?: string;
  isUnknown?: boolean;
}

interface Subject {
  /** The devices that it names, by name or by room and kind. */
  devices: KnownDevice[];
  /** Those, and all others that its words may take in: a named room's, or with "the lights", any. */
  reach: readonly KnownDevice[];
  /** What to call them in a tool call, when it plainly means them all. */
  group?: string[];
  /** Its words, less the names of devices. */
  rest: string;
  /** The verbs that its words allow. */
  verbs: Verb[];
  /** What reflex would have them do, where it can tell. */
  order?: Order;
}

export interface Clause extends Subject {
  text: string;
  /** As the user wrote it. */
  said: string;
  mood: Mood;
  isAboutHome: boolean;
  /** It asks for a change to the home. */
  isChange: boolean;
  /** It asks for some other change that only a tool can make, such as saving a file. */
  isErrand: boolean;
  /** The tool that it asks to change something with, where that can be told. */
  tool?: string;
  /** That it is an errand is likely, but not sure. */
  isGuess?: boolean;
  /** It asks only to be told something, or for a text to be written. */
  isForText: boolean;
  /** It asks to change something that the home does not seem to have. */
  isUnknown: boolean;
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

/** The mood that a clause shows by itself. Undefined for one with no verb, like "the fan" or "lamp off". */
function ownMood({ text, isRequest, isAsked }: Bare): Mood | undefined {
  if (WORDS.inquiry.test(text) || WORDS.explaining.test(text)) return "question";
  if (WORDS.negated.test(text)) return "negation";
  if (!isRequest && WORDS.question.test(text) && (isAsked || !WORDS.notQuestion.test(text))) return "question";
  if (WORDS.negatedVerb.test(text)) return "negation";
  if (isRequest || [WORDS.imperative, WORDS.bidding, WORDS.chore].some((verb) => verb.test(text))) return "command";
  if (isAsked) return "question";
  return WORDS.copula.test(text) ? "statement" : undefined;
}

function moodOf(clause: Bare, isException: boolean, reading?: Reading, previous?: Clause): Mood {
  const isOrder = reading?.order ?? reading?.doubt;
  const isTerse = isOrder && !clause.isRequest && !WORDS.imperative.test(clause.text);
  const own = isTerse ? undefined : ownMood(clause);
  if (isException) return own ?? "negation";
  if (previous?.governs && !clause.isRequest) return previous.mood;
  // A clause with no verb of its own goes with the one before: "are the lamp and the fan on".
  if (!own && previous && !(isOrder && (previous.isClosed || previous.mood === "statement"))) return previous.mood;
  return own ?? (isOrder ? "command" : "statement");
}

function verbsIn(text: string): Verb[] {
  // The "out" of "sort out the lamp" is no "off".
  if (WORDS.bidding.test(text)) return [];
  const verbs = WORDS.verbHints.filter(({ pattern }) => pattern.test(text)).map(({ verb }) => verb);
  // "Turn it on at half" is a level, and "warm white" is no colour.
  const exact = EXACT_VERBS.find((verb) => verbs.includes(verb));
  return exact ? [exact] : verbs;
}

/** What reflex makes of some words. A negation is for `Mood` to deal with, and so is no reading. */
function read(text: string, scene: Scene): Reading[] {
  const plan = reflex(text, { ...scene, languages: ["en"] });
  if (!plan || plan.text === LEFT_ALONE) return [];
  if (plan.calls.length === 0 || plan.question) {
    const verb = VERBS.find((each) => each === plan.question?.wish.verb);
    return [{ devices: [], doubt: plan.text, order: verb && { action: verb }, isUnknown: plan.lacks === "device" }];
  }
  return plan.calls.map(({ name, args }) => {
    const { name: handles = [], ...order } = args as Order & { name?: string | string[] };
    const isMeant = (device: KnownDevice): boolean => [handles].flat().includes(handleOf(scene.home, device));
    return { devices: plan.devices.filter(isMeant), order: name === DEVICE_SET ? order : undefined };
  });
}

function reachOf(text: string, { home, recent = [] }: Scene): readonly KnownDevice[] {
  const rooms = roomsIn(text, home);
  if (rooms.length > 0) return home.devices.filter(({ areaKey }) => rooms.includes(areaKey));
  if (WORDS.room.test(text)) return [];
  if (WORDS.group.test(text)) return home.devices;
  return WORDS.pronoun.test(text) ? recent.flatMap((id) => home.get(id) ?? []) : [];
}

function isErrand(text: string, piece: string): boolean {
  return !WORDS.perusal.test(text) && (WORDS.errand.test(text) || WORDS.fileName.test(piece));
}

/** What a clause that is not about devices wants of the other tools. */
function errandOf(
  clause: Bare,
  said: string,
  mood: Mood,
  guess: ToolGuesser,
  previous?: Clause,
): Pick<Clause, "isErrand" | "isGuess" | "isForText" | "tool"> {
  const { text } = clause;
  if (mood === "negation") return { isErrand: false, isForText: false };
  if (mood === "question") {
    // "How about some jazz?" may be a wish, so it allows the deed without demanding it.
    const wordings = WORDS.wishing.test(text) ? [said, text.replace(WORDS.wishing, "")] : [];
    const tool = wordings.map(guess).find((each) => each?.isDeed)?.name;
    return { isErrand: false, isForText: !tool, tool };
  }
  const best = guess(said);
  const likely = best && best.probability >= LIKELY ? best : undefined;
  // The second file of "read a.txt and b.txt".
  const isFollower = previous?.isForText && previous.mood === mood && !ownMood(clause) && !likely?.isDeed;
  if (isFollower) return { isErrand: false, isForText: true };
  const isComposing = WORDS.composing.test(text);
  const isBidden = mood === "command" || (!previous && !WORDS.copula.test(text));
  const tool = likely?.isDeed && isBidden && !isComposing ? likely.name : undefined;
  const isPlain = mood === "command" && isErrand(text, said);
  const isWanted = tool !== undefined || isPlain;
  const isGuess = isWanted && !isPlain && (likely?.probability ?? 0) < SURE;
  const isForText = !isWanted && (isComposing || WORDS.perusal.test(text) || likely?.isDeed === false);
  return { isErrand: isWanted, isGuess, isForText, tool };
}

/** The devices that a clause is about, and what it would have them do. */
function subjectOf(clause: Bare, scene: Scene, reading: Reading | undefined, previous?: Clause): Subject {
  const { home } = scene;
  const mentions = mentionsIn(clause.text, home);
  // The "off" of "on, then off" is said of the same devices.
  const named = previous && WORDS.loneState.test(clause.text) ? previous.devices : mentions.devices;
  const { order } = reading ?? {};
  const isPlanned = reading !== undefined && !reading.doubt;
  const devices = isPlanned ? reading.devices : named;
  const own = order && order.action !== "toggle" ? [order.action] : verbsIn(mentions.rest);
  return {
    devices,
    order,
    rest: mentions.rest,
    reach: [...devices, ...reachOf(clause.text, scene).filter(({ inAll }) => inAll)],
    group: isPlanned && devices.length > 1 ? devices.map((each) => handleOf(home, each)) : undefined,
    verbs: own.length > 0 || ownMood(clause) ? own : (previous?.verbs ?? []),
  };
}

function isMissing(text: string, { reach }: Subject, home: Home, reading?: Reading): boolean {
  if (reading) return reading.isUnknown === true;
  return reach.length === 0 && ofKindsIn(text, home.devices).length === 0;
}

/** It is read as written where it can be, so that a list's item keeps its spelling. */
function readPiece(piece: string, text: string, scene: Scene): Reading | undefined {
  return read(text === bare(piece).text ? piece : text, scene)[0];
}

function doubtOf(clause: Bare, isChange: boolean, reading?: Reading, previous?: Clause): string | undefined {
  // Reflex misses a device in "button up the shed", which nothing else shows to be an order for one.
  const isIdiom = reading?.isUnknown === true && !isChange && ownMood(clause) !== "command";
  // In "I am cold, get it to 20", reflex was not shown what "it" is.
  const leansBack = previous?.mood === "statement" && reading?.doubt === UNSURE;
  return isIdiom || leansBack ? undefined : reading?.doubt;
}

function clauseOf(piece: string, outer: Scene, guess: ToolGuesser, previous?: Clause, known?: Reading): Clause {
  const folded = bare(piece);
  const text = folded.text.replace(WORDS.exception, "").replace(WORDS.consequence, "");
  const clause = { ...folded, text };
  const scene = previous?.devices.length ? { ...outer, recent: previous.devices.map(({ id }) => id) } : outer;
  const reading = known ?? readPiece(piece, text, scene);
  const { order } = reading ?? {};
  const subject = subjectOf(clause, scene, reading, previous);
  const hasNoun = hasDeviceNoun(text);
  const isKept = WORDS.keeping.test(text) && !order && (subject.reach.length > 0 || hasNoun);
  const mood = isKept ? "negation" : moodOf(clause, WORDS.exception.test(folded.text), reading, previous);
  const isPointed = order !== undefined || subject.devices.length > 0 || WORDS.switching.test(text);
  const isCommand = mood === "command";
  const isChore = !order && WORDS.chore.test(text);
  const said = piece.replace(WORDS.joiner, "").trim();
  const errand = errandOf(clause, said, mood, guess, previous);
  // Reflex takes the "song" of "skip this song" for a device that is missing.
  const isElsewhere = errand.tool !== undefined && subject.reach.length === 0 && !hasNoun;
  const isChange = isCommand && !isChore && !isElsewhere && (isPointed || (hasNoun && subject.verbs.length > 0));
  const isClosed = /[.!?？;,]$/.test(piece);
  return {
    ...subject,
    ...(isChange ? { isErrand: false, isForText: false } : errand),
    text,
    said,
    mood,
    isAboutHome: isPointed || hasNoun,
    isChange,
    isUnknown: isChange && isMissing(text, subject, scene.home, reading),
    governs: !isClosed && ((mood === "negation" && !isKept) || WORDS.musing.test(text) || Boolean(previous?.governs)),
    isClosed,
    doubt: isCommand && !isElsewhere ? doubtOf(clause, isChange, reading, previous) : undefined,
  };
}

/** Among other settings, "lamp at 10" gives a level. With "turn on", even that of the clause before, it gives a time. */
function withUnit(piece: string, { home }: Scene, previous?: Clause): string {
  const { text } = bare(piece);
  if (!WORDS.level.test(text)) return piece;
  const words = mentionsIn(text.replace(WORDS.level, "$1"), home).rest;
  const isGoverned = previous && !previous.isClosed && WORDS.imperative.test(previous.text);
  const hasVerb = isGoverned || verbsIn(words).length > 0 || WORDS.imperative.test(words);
  return hasVerb ? piece : piece.replace(/\d+(?=\W*$)/, "$& percent");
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
  const readings = read(head, scene).filter(({ doubt }) => !doubt);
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
    isHedged: head !== request || (!isOne && WORDS.hedge.test(folded)) || /["“]/.test(head),
    objection: objectionIn(clauses),
  };
}

/** How many changes to this device the user's words spell out. */
export function changesAsked({ clauses }: Intent, id: string): number {
  const asks = ({ mood, isChange, verbs }: Clause): boolean => isChange || (mood === "statement" && verbs.length > 0);
  return clauses.filter((clause) => asks(clause) && clause.devices.some((device) => device.id === id)).length;
}

/** Why the user's words rule out a change to these devices, if they do. */
export function objectionTo(
  { clauses, objection, isForLater }: Intent,
  ids: readonly string[],
  home: Home,
  tool = DEVICE_SET,
): string | undefined {
  if (objection && !(isForLater && DEFERRING.includes(tool))) return objection;
  const reached = new Set(clauses.flatMap(({ reach }) => reach.map(({ id }) => id)));
  // A device with no room may be in any.
  if (new Set(ids.map((id) => home.get(id)?.areaKey || id)).size > 1 && !ids.every((id) => reached.has(id))) {
    return "Not done: the request did not ask for devices in several rooms. Say which room or devices you mean.";
  }
  // A command that names nothing may mean the device that was asked about.
  const isOpenEnded = clauses.some(({ mood, devices }) => mood === "command" && devices.length === 0);
  // "The plugs" is no name for the freezer's.
  if (ids.length > 1 && ids.some((id) => home.get(id)?.inAll === false && !reached.has(id))) return NOT_ASKED;
  const isSpared = (id: string): boolean => {
    const moods = clauses.filter(({ devices }) => devices.some((device) => device.id === id)).map(({ mood }) => mood);
    // The last word counts: "turn off the lights, but not the lamp".
    const last = moods.findLast((mood) => mood === "command" || mood === "negation");
    return last ? last === "negation" : moods.includes("question") && !isOpenEnded;
  };
  return ids.some(isSpared) ? NOT_ASKED : undefined;
}
