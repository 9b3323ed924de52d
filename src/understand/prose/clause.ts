/** Reads one clause of a request: its mood, its devices and what it wants of them. */
import { VERBS, type Verb } from "../../home/device.js";
import type { Home, KnownDevice } from "../../home/home.js";
import { phrasebook } from "../../home/phrasebook.js";
import { DEVICE_SET, handleOf } from "../../home/select.js";
import { reflex } from "../reflex.js";
import type { Scene } from "../scene.js";
import type { Order } from "../wish.js";
import { type Bare, bare, WORDS } from "./language.js";
import { hasDeviceNoun, mentionsIn, ofKindsIn, roomsIn } from "./nouns.js";

/** How sure a guess at the tool must be for a reply to be held to it. */
const LIKELY = 0.9;
/** Short of this, "play chess with me" may have been taken for music, so the reply is not withheld whole. */
const SURE = 0.99;
const EXACT_VERBS: Verb[] = ["temperature", "white", "color", "set"];

export const LEFT_ALONE = phrasebook().say("leftAlone");
const UNSURE = phrasebook().say("unsure");

export type Mood = "command" | "question" | "negation" | "statement";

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
export function readingsOf(text: string, scene: Scene): Reading[] {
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
  return readingsOf(text === bare(piece).text ? piece : text, scene)[0];
}

function doubtOf(clause: Bare, isChange: boolean, reading?: Reading, previous?: Clause): string | undefined {
  // Reflex misses a device in "button up the shed", which nothing else shows to be an order for one.
  const isIdiom = reading?.isUnknown === true && !isChange && ownMood(clause) !== "command";
  // In "I am cold, get it to 20", reflex was not shown what "it" is.
  const leansBack = previous?.mood === "statement" && reading?.doubt === UNSURE;
  return isIdiom || leansBack ? undefined : reading?.doubt;
}

export function clauseOf(piece: string, outer: Scene, guess: ToolGuesser, previous?: Clause, known?: Reading): Clause {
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
export function withUnit(piece: string, { home }: Scene, previous?: Clause): string {
  const { text } = bare(piece);
  if (!WORDS.level.test(text)) return piece;
  const words = mentionsIn(text.replace(WORDS.level, "$1"), home).rest;
  const isGoverned = previous && !previous.isClosed && WORDS.imperative.test(previous.text);
  const hasVerb = isGoverned || verbsIn(words).length > 0 || WORDS.imperative.test(words);
  return hasVerb ? piece : piece.replace(/\d+(?=\W*$)/, "$& percent");
}
