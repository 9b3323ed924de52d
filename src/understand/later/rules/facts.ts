import type { KnownDevice } from "../../../home/home.js";
import { Wording } from "../../../home/wording.js";
import type { Wish } from "../../wish.js";
import { lexiconOf, phrasesOf } from "../../words/lexicon.js";
import type { Devices } from "../../words/vocabulary.js";
import type { Condition } from "../forms.js";
import { HAIR, WATCHED_MAX } from "../forms.js";
import { amountOf, inUnitOf, readingOf } from "./amounts.js";
import type { Found } from "./grammar.js";
import { isNumeric, valuesOf } from "./states.js";
import { type Context, findSubject, nearRecent, type Problem, type Subject } from "./subject.js";

type Test = Extract<Condition, { device: unknown }>;
type Check = Omit<Test, "device">;
type Checker = (device: KnownDevice, property: Wish["property"]) => { check: Check; rank: number } | undefined;

const BATTERY_LOW_PERCENT = 20;

/** What is said of some devices. */
export interface Fact {
  devices: Devices;
  /** One for each device. */
  tests: (Test & { device: string })[];
  /** It holds when all the tests pass, and not when any does. */
  isEach: boolean;
}

function thresholdChecker(found: Found, { grammar }: Context, isNegated: boolean): Checker | undefined {
  const amount = amountOf(found.amount ?? "", grammar);
  const least = found.least ? amountOf(found.least, grammar) : undefined;
  if (!amount || (found.least && (!least || isNegated))) return undefined;
  const isAbove = (found.side !== "below") !== isNegated;
  return (device, property) => {
    const reading = readingOf(device, amount, found, property);
    if (!reading) return undefined;
    const limit = inUnitOf(amount, reading);
    const now = Number(device.state[reading.part ?? "value"]);
    // A limit that is to be reached counts itself in, and lies on whichever side the reading is not.
    const isUp = found.side === "reach" ? !(now > limit) !== isNegated : isAbove;
    const isIncluded = (found.side === "reach" || found.included !== undefined) !== isNegated;
    const edge = isIncluded ? Number((limit + (isUp ? -HAIR : HAIR)).toFixed(6)) : limit;
    const check = { ...(reading.part && { part: reading.part }), [isUp ? "above" : "below"]: edge };
    return {
      check: least ? { ...check, above: inUnitOf({ ...least, unit: least.unit ?? amount.unit }, reading) } : check,
      rank: reading.rank,
    };
  };
}

/** What can be switched is likelier to be "on" than the sensors that share its name, and those of no class come last. */
function rankOf({ kind, verbs, deviceClass }: KnownDevice, state: string): number {
  if (verbs.length > 0) return state === "on" || state === "off" ? 3 : 2;
  return kind === "sensor" || !deviceClass ? 1 : 2;
}

function stateCheck(device: KnownDevice, { state = "", word }: Found, isNegated: boolean): Check | undefined {
  const { kind, deviceClass, modes } = device;
  if (state === "changed") return {};
  if (state === "low" && kind === "sensor" && deviceClass === "battery")
    return { [isNegated ? "above" : "below"]: BATTERY_LOW_PERCENT };
  if (word) {
    const isWorded = (kind === "sensor" && !isNumeric(device)) || modes?.includes(word.toLowerCase());
    return isWorded && !isNegated ? { is: [word.toLowerCase()] } : undefined;
  }
  const is = valuesOf(device, state, isNegated)?.filter((value) => value === "off" || (modes?.includes(value) ?? true));
  return is?.length ? { is } : undefined;
}

function stateChecker(found: Found, isNegated: boolean): Checker {
  return (device) => {
    const check = stateCheck(device, found, isNegated);
    return check && { check, rank: rankOf(device, found.state ?? "") };
  };
}

function subjectOf(found: Found, context: Context, checker: Checker): Subject | Problem {
  const { grammar, scene } = context;
  const { subject = "", where = "", noun } = found;
  const fit = (device: KnownDevice, property: Wish["property"]): number => checker(device, property)?.rank ?? 0;
  // The "it" of "it gets above 25 in the den" is no device.
  const isWeather = where !== "" && grammar.first("dummy", subject) !== undefined;
  const words = `${isWeather ? "" : subject} ${where}`.trim();
  const nounWord = noun && !subject ? (found.said ?? phrasesOf(lexiconOf(grammar.code), `noun:${noun}`)[0]) : "";
  const whole = findSubject(`${nounWord} ${words}`.trim(), context, { fit, noun });
  if (noun !== "motion" || words !== "" || "problem" in whole) return whole;
  // "Turn on the hall light when there is motion" is about the hall.
  const near = nearRecent(whole.devices, scene);
  return near.length > 0 ? { devices: near } : whole;
}

/** Undefined if the words turn out to say nothing of a device, as when an amount is no number. */
export function factOf(found: Found, context: Context, isUnless: boolean): Fact | Problem | undefined {
  const isNegated = (found.not !== undefined) !== isUnless;
  const checker = found.side ? thresholdChecker(found, context, isNegated) : stateChecker(found, isNegated);
  if (!checker) return undefined;
  const subject = subjectOf(found, context, checker);
  if ("problem" in subject) return found.word ? undefined : subject;
  const { devices, property } = subject;
  const tests = devices.map((device) => ({ device: device.id, ...checker(device, property)?.check }));
  // "No motion" is so of every sensor, and "unless a window is open" of every window.
  const isEach = ((subject.isEach ?? false) || found.each !== undefined) !== isUnless;
  return { devices, tests, isEach: isEach && devices.length > 1 };
}

/** One test that any of the devices can pass. */
export function anyOf({ tests, devices }: Fact, { grammar, scene }: Context): Test | Problem {
  const ids = tests.map(({ device }) => device);
  if (ids.length > WATCHED_MAX) return { problem: grammar.say("tooWide", { count: WATCHED_MAX }) };
  const limits = new Set(tests.map(({ part, above, below }) => JSON.stringify([part, above, below])));
  if (limits.size > 1)
    return { problem: grammar.say("unlike", { names: new Wording(scene.home, grammar.code).names(devices) }) };
  const values = [...new Set(tests.flatMap(({ is = [] }) => is))];
  const one = (items: string[]): string | string[] => (items.length === 1 ? (items[0] ?? items) : items);
  return { ...tests[0], device: one(ids), ...(values.length > 0 && { is: one(values) }) };
}
