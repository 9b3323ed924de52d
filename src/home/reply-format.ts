import * as z from "zod/mini";
import { VERBS } from "./device.js";

const REPLY_KEYS = [
  "which",
  "confirm",
  "didYouMean",
  "howMuch",
  "restLeft",
  "whichItem",
  "cannotWait",
  "leftAlone",
  "noted",
  "unsure",
  "notUnderstood",
  "expired",
  "noDevices",
  "noSuchDevice",
  "noSuchThing",
  "noSuchRoom",
  "closestDevices",
  "closestRooms",
  "outOfRange",
  "noLevel",
  "atLimit",
  "counted",
  "countedNone",
  "time",
  "nothingLeft",
  "read",
  "noneKnown",
  "noneFound",
  "partOfAll",
] as const;

const PHRASE_KEYS = [
  "comma",
  "semicolon",
  "betweenSentences",
  "betweenItems",
  "and",
  "or",
  "quoted",
  "inRoom",
  "others",
  "days",
  "hours",
  "minutes",
  "seconds",
  "ago",
  "agoAtLeast",
  "state",
  "stateAged",
  "stateStored",
  "stateStale",
  "stateUnknown",
  "briefStale",
  "canOnly",
  "beRead",
  "beSet",
  "already",
  "started",
  "unconfirmed",
  "failed",
  "level",
  "stateAtLevel",
  "temperature",
  "mode",
  "target",
  "track",
  "volume",
  "stuck",
  "today",
  "tomorrow",
  "range",
  "listSize",
  "listItems",
  "moreItems",
] as const;

const WHY_KEYS = [
  "silent",
  "stoppedWaiting",
  "wentOffline",
  "removed",
  "jammed",
  "reports",
  "mayBeMoving",
  "noLevelYet",
  "unable",
  "offline",
  "noSuchItem",
  "hidesLevel",
  "hidesState",
  "mayBeLost",
  "refused",
  "unreachable",
] as const;

export type ReplyKey = (typeof REPLY_KEYS)[number];
export type PhraseKey = (typeof PHRASE_KEYS)[number];
export type WhyKey = (typeof WHY_KEYS)[number];

const text = z.string();
/** By the word that devices use. One that is missing is said as the device gave it. */
const vocabulary = z.record(text, text);

/** The "replies" of a language file. `{slot}` stands for text that is filled in. */
export const repliesFormat = z.object({
  /** Whole replies. A question holds an ASCII "?" in every language, because clients look for it. */
  say: z.record(z.enum(REPLY_KEYS), text),
  /** What replies about devices are built from. A pair is a singular and a plural. */
  phrases: z.record(z.enum(PHRASE_KEYS), z.union([text, z.tuple([text, text])])),
  /** The form that "and" or "or" takes before certain sounds, as Spanish "y" becomes "e". */
  joinersBefore: z.optional(z.partialRecord(z.enum(["and", "or"]), z.object({ pattern: text, form: text }))),
  /** Why a command fell short: a whole clause, except in English, where it is given a subject. */
  why: z.record(z.enum(WHY_KEYS), text),
  /** `action` names no device, and `state` is how the command leaves one. */
  verbs: z.record(z.enum(VERBS), z.object({ toDo: text, done: text, action: text, state: z.optional(text) })),
  states: vocabulary,
  colors: vocabulary,
  modes: vocabulary,
  weather: vocabulary,
});

export type Replies = z.infer<typeof repliesFormat>;
