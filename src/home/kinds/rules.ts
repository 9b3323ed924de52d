import type { Command, Device, State, Verb } from "../device.js";
import type { Phrasebook } from "../phrasebook.js";

/** A verb's `value`. A device's own `range` replaces this one, except for percent. */
interface Amount {
  range(device: Device): readonly [low: number, high: number];
  unit(device: Device): string;
}

/** What a verb means for one kind of device. */
export interface VerbRule {
  amount?: Amount;
  /** What the verb's `text` names. */
  text?: "color" | "mode" | "new item" | "item";
  /** The parts of the state that can show its effect. A device that reports none of them stays unconfirmed. */
  observes: (keyof State)[];
  /** Whether `state` is what the command asked for. `before` is what was known when the command was sent. */
  isReached(state: State, command: Command, device: Device, before: State): boolean;
  /** Whether there was nothing to do, where that takes more than `isReached` does. */
  isAlready?(state: State, command: Command): boolean;
  /** Each use does something more, so it is never already done, and a state that stays the same is no failure. */
  isEvent?: boolean;
  /** The states on the way there. */
  via?: string[];
  /** The states that show that it has turned back, once it had started. */
  back?: string[];
  /** The level that it travels to, so that a change of level can show that it has started. */
  goal?(command: Command): number | undefined;
  isRisky?(command: Command, device: Device): boolean;
}

export interface KindRules {
  verbs: Partial<Record<Verb, VerbRule>>;
  /** What another verb means when it is said of one such device by name: to turn on a scene is to run it. */
  synonyms?: Partial<Record<Verb, Verb>>;
  /** "Turn everything off" takes it in. */
  isInEverything?: boolean;
  /** It measures, so what it last said can go stale. */
  measures?: boolean;
  /** The state in a few words that in English follow "is". Undefined while it is unknown. */
  describe(state: State, device: Device, book: Phrasebook): string | undefined;
  /** The command that takes `command` back, given the state before it. */
  restore?(state: State, device: Device, command: Command): Command | undefined;
}

export const PERCENT: Amount = { range: () => [0, 100], unit: () => "%" };

/** "21.5 °C", "40%". */
export function withUnit(amount: string | number, unit = ""): string {
  return unit === "" || unit === "%" || unit === "°" ? `${amount}${unit}` : `${amount} ${unit}`;
}

export function reports(...values: string[]): Pick<VerbRule, "observes" | "isReached"> {
  return { observes: ["value"], isReached: ({ value }) => value !== undefined && values.includes(value) };
}

/** For a verb whose only sign is that one part of the state is no longer what it was. */
export function changes(part: "value" | "track"): VerbRule {
  return {
    observes: [part],
    isEvent: true,
    isReached: (state, _command, _device, before) => state[part] !== undefined && state[part] !== before[part],
  };
}

export function isAtLevel({ level }: State, goal = 0, { levelStep = 1 }: Device): boolean {
  return level !== undefined && Math.abs(level - goal) <= levelStep / 2 + 0.5;
}

/** "on at 40%". A device that is off or closed keeps a level that means nothing. */
export function withLevel({ value, level }: State, _device: Device, book: Phrasebook): string | undefined {
  const state = book.state(value) || undefined;
  if (level === undefined || value === "off" || value === "closed") return state;
  const slots = { level: Math.round(level) };
  return state ? book.phrase("stateAtLevel", { ...slots, state }) : book.phrase("level", slots);
}

/** Restores by the verb that leads to each state, or by level where the device was part of the way there. */
export function byValue(verbs: Record<string, Verb>): NonNullable<KindRules["restore"]> {
  return ({ value = "", level }, device) => {
    const verb = Object.hasOwn(verbs, value) ? verbs[value] : undefined;
    const isPartway = (verb === "on" || verb === "open") && level && device.verbs.includes("set");
    return isPartway ? { verb: "set", value: level } : verb && { verb };
  };
}
