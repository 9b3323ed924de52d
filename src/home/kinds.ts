import { type Command, type Device, type Kind, type State, VERBS, type Verb } from "./device.js";
import { fold } from "./names.js";

/** What a verb means for one kind of device. */
export interface VerbRule {
  /** The parts of the state that can show its effect. A device that reports none of them stays unconfirmed. */
  observes: (keyof State)[];
  /** Whether `state` is what the command asked for. `before` is what was known when the command was sent. */
  isReached(state: State, command: Command, device: Device, before: State): boolean;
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
  /** The command that brings a device back to `state`, if there is one. */
  restore?(state: State, device: Device): Command | undefined;
}

const MOVING = ["opening", "closing"];
/** Motors stop a little short of the end. */
const FULLY_OPEN = 98;

const reports = (...values: string[]): Pick<VerbRule, "observes" | "isReached"> => ({
  observes: ["value"],
  isReached: ({ value }) => value !== undefined && values.includes(value),
});

function isAtLevel({ level }: State, goal = 0, { levelStep = 1 }: Device): boolean {
  return level !== undefined && Math.abs(level - goal) <= levelStep / 2 + 0.5;
}

export function isMoving({ value = "" }: State): boolean {
  return MOVING.includes(value);
}

/** A cover that lets people in. Many announce no class, so there the name and the room decide. */
export function isEntrance({ deviceClass, name, area = "" }: Device): boolean {
  if (deviceClass) return ["garage", "gate", "door"].includes(deviceClass);
  const isScreen = / (blind|shade|curtain|drape|awning|window|vent)s? /.test(` ${fold(name)} `);
  return !isScreen && /\b(garage|(gate|door)s?\d*\b)/.test(fold(`${area} ${name}`));
}

const byValue =
  (verbs: Record<string, Verb>): NonNullable<KindRules["restore"]> =>
  ({ value = "", level }, device) => {
    const verb = Object.hasOwn(verbs, value) ? verbs[value] : undefined;
    const isPartway = (verb === "on" || verb === "open") && level && device.verbs.includes("set");
    return isPartway ? { verb: "set", value: level } : verb && { verb };
  };

const power = { on: reports("on"), off: reports("off") };

/** Each kind's verbs, how their result is observed, and which are risky. Reflex and tools both read this. */
export const KINDS: Record<Kind, KindRules> = {
  light: {
    verbs: {
      ...power,
      set: {
        observes: ["level"],
        // A light that is off keeps its last level, and can take a new one without coming on.
        isReached: (state, { value }, device, before) =>
          (state.value ?? before.value) === "off" ? value === 0 : isAtLevel(state, value, device),
      },
    },
    restore: byValue({ on: "on", off: "off" }),
  },
  switch: { verbs: power, restore: byValue({ on: "on", off: "off" }) },
  cover: {
    verbs: {
      open: {
        observes: ["value", "level"],
        // A cover calls itself open at any position but shut, so the word alone counts only when it is news.
        isReached: ({ value, level }, _command, _device, before) =>
          level === undefined
            ? value === "open" && (before.value !== "open" || (before.level ?? 100) >= FULLY_OPEN)
            : level >= FULLY_OPEN && value !== "closing",
        via: ["opening"],
        back: ["closing"],
        goal: () => 100,
        isRisky: (_, device) => isEntrance(device),
      },
      close: {
        observes: ["value", "level"],
        isReached: ({ value, level }) => (value === undefined ? level === 0 : value === "closed"),
        via: ["closing"],
        back: ["opening"],
        goal: () => 0,
      },
      stop: {
        observes: ["value"],
        // A cover that reports only its position is "open" all along its way.
        isReached: (state, _command, _device, before) =>
          state.value !== undefined &&
          !isMoving(state) &&
          (state.value === "stopped" || isMoving(before) || (state.level ?? before.level) === before.level),
      },
      set: {
        observes: ["level"],
        isReached: (state, { value }, device) => isAtLevel(state, value, device),
        via: MOVING,
        goal: ({ value }) => value,
        isRisky: ({ value }, device) => value !== 0 && isEntrance(device),
      },
    },
    restore: byValue({ open: "open", stopped: "open", closed: "close" }),
  },
  lock: {
    verbs: {
      lock: { ...reports("locked"), via: ["locking"], back: ["unlocking", "unlocked"] },
      unlock: {
        ...reports("unlocked", "open"),
        via: ["unlocking", "opening"],
        back: ["locking", "locked"],
        isRisky: () => true,
      },
    },
    restore: byValue({ locked: "lock", unlocked: "unlock" }),
  },
  sensor: { verbs: {} },
  binary_sensor: { verbs: {} },
};

export function ruleFor(device: Device, verb: Verb): VerbRule | undefined {
  return device.verbs.includes(verb) ? KINDS[device.kind].verbs[verb] : undefined;
}

export function isRisky(device: Device, command: Command): boolean {
  return KINDS[device.kind].verbs[command.verb]?.isRisky?.(command, device) ?? false;
}

/** Whether a raw command could be risky. It can use verbs that Mote does not offer, such as on a lock with a code. */
export function hasRisk(device: Device): boolean {
  return VERBS.some((verb) => isRisky(device, { verb }));
}

export const KIND_NAMES = Object.keys(KINDS) as Kind[];
