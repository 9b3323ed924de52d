import type { Verb } from "../home/device.js";
import type { Home, KnownDevice } from "../home/home.js";
import { fold, hasPhrase } from "../home/names.js";
import { DEVICE_SET } from "../home/select.js";
import { bare, clausesOf, readNumber, WORDS } from "./language.js";
import { CANNOT_WAIT, LEFT_ALONE, reflex } from "./reflex.js";
import { isA, nounsFor, type Scene } from "./target.js";

const TEXT_CHARS_MAX = 2000;
const CLAUSES_MAX = 32;

type Mood = "command" | "question" | "negation" | "statement";

export interface Clause {
  mood: Mood;
  /** The devices that it names, by name or by room and kind. */
  devices: KnownDevice[];
  /** The verbs that its words allow. */
  verbs: Verb[];
  isAboutHome: boolean;
  /** Why it cannot be carried out as it stands: an unknown room, or two devices that fit. */
  doubt?: string;
}

/** What code can tell about a request that a model will handle. It holds the model to the user's words. */
export interface Intent {
  clauses: Clause[];
  devices: KnownDevice[];
  /** It asks for a change to the home. */
  wantsChange: boolean;
  /** It has a condition or an exception, which a small model would ignore. */
  isHedged: boolean;
  /** Why no device may change in this turn, whatever the model says. */
  objection?: string;
}

/** The devices that a folded text names. A name inside a longer one does not count: "lamp" in "desk lamp". */
export function devicesNamedIn(text: string, home: Home): KnownDevice[] {
  const keys = home.devices.flatMap((device) => device.keys.filter((key) => hasPhrase(text, key)));
  const longest = keys.filter((key) => !keys.some((other) => other !== key && hasPhrase(other, key)));
  const named = home.devices.filter((device) => device.keys.some((key) => longest.includes(key)));
  const inNamedRoom = (device: KnownDevice): boolean => hasPhrase(text, device.areaKey);
  if (named.length > 0) {
    const isOutvoted = (device: KnownDevice): boolean =>
      !inNamedRoom(device) && named.some((other) => other.name === device.name && inNamedRoom(other));
    return named.filter((device) => !isOutvoted(device));
  }
  const nouns = text.split(" ").flatMap(nounsFor);
  return home.devices.filter((device) => inNamedRoom(device) && nouns.some((noun) => isA(device, noun)));
}

export function hasDeviceNoun(text: string): boolean {
  return text.split(" ").some((word) => nounsFor(word).length > 0);
}

function moodOf(clause: string, previous: Mood): Mood {
  const { text, isRequest } = bare(clause);
  if (WORDS.negated.test(text)) return "negation";
  if (WORDS.inquiry.test(text)) return "question";
  if (isRequest) return /^not /.test(text) ? "negation" : "command";
  if (WORDS.question.test(text) && (clause.includes("?") || !/^(do|have) (?!you|we|i)/.test(text))) return "question";
  if (WORDS.negation.test(text) && WORDS.switching.test(text)) return "negation";
  if (WORDS.imperative.test(text.replace(/^if (so|not) /, ""))) return "command";
  // A clause with no verb of its own goes with the one before: "don't open the gate and the garage".
  return clause.includes("?") ? "question" : previous;
}

function verbsOf(text: string, devices: KnownDevice[]): Verb[] {
  // A verb inside a name says nothing about what is wanted: "front door lock".
  const rest = devices.flatMap(({ keys }) => keys).reduce((left, key) => ` ${left} `.replace(` ${key} `, " "), text);
  if (/\d/.test(rest) || rest.split(" ").some((word) => word !== "one" && readNumber(word) !== undefined))
    return ["set"];
  return WORDS.verbHints.filter(({ pattern }) => pattern.test(rest)).map(({ verb }) => verb);
}

function readClause(piece: string, scene: Scene, previous?: Clause): Clause {
  const { text } = bare(piece);
  const plan = reflex(piece, scene);
  const isOrder = plan?.type === "ask" || (plan?.type === "calls" && plan.calls[0]?.name === DEVICE_SET);
  const mood = isOrder ? "command" : moodOf(piece, previous?.mood ?? "statement");
  const devices = plan?.type === "calls" ? plan.devices : devicesNamedIn(text, scene.home);
  const verbs = verbsOf(text, devices);
  const isVerbless = verbs.length === 0 && !WORDS.imperative.test(text);
  return {
    mood,
    devices,
    verbs: isVerbless ? (previous?.verbs ?? []) : verbs,
    isAboutHome: isOrder || devices.length > 0 || hasDeviceNoun(text) || WORDS.switching.test(text),
    doubt: mood === "command" && plan?.type !== "calls" ? plan?.text : undefined,
  };
}

export function readIntent(request: string, scene: Scene): Intent {
  const head = request.slice(0, TEXT_CHARS_MAX);
  const clauses: Clause[] = [];
  for (const piece of clausesOf(head).slice(0, CLAUSES_MAX)) clauses.push(readClause(piece, scene, clauses.at(-1)));

  let objection = clauses.find(({ doubt }) => doubt)?.doubt;
  const has = (mood: Mood): boolean => clauses.some((clause) => clause.mood === mood);
  const wantsChange = clauses.some(({ mood, isAboutHome }) => mood === "command" && isAboutHome);
  const folded = fold(head);
  if (wantsChange && WORDS.later.test(folded)) objection ??= CANNOT_WAIT;
  if (!has("command") && has("negation")) objection ??= LEFT_ALONE;
  if (!has("command") && has("question")) objection ??= "Nothing was changed, since that was a question.";
  return {
    clauses,
    devices: [...new Set(clauses.flatMap(({ devices }) => devices))],
    wantsChange,
    isHedged: head !== request || WORDS.hedge.test(folded) || /["“]/.test(head),
    objection,
  };
}

/** Why the user's words rule out a change to these devices, if they do. */
export function objectionTo({ clauses, objection }: Intent, ids: readonly string[]): string | undefined {
  if (objection) return objection;
  const names = (id: string, mood: Mood): boolean =>
    clauses.some((clause) => clause.mood === mood && clause.devices.some((device) => device.id === id));
  // "Is the lamp on? Turn it off." commands the device that it asks about.
  const isOpenEnded = clauses.some(({ mood, devices }) => mood === "command" && devices.length === 0);
  const isSpared = (id: string): boolean =>
    names(id, "negation") ? !names(id, "command") : names(id, "question") && !names(id, "command") && !isOpenEnded;
  return ids.some(isSpared) ? "Not done: the request did not ask for that device to change." : undefined;
}
