import type { Command, Device, Kind, State, Verb } from "./device.js";

/** What a verb means for one kind of device. */
export interface VerbRule {
  /** The parts of the state that can show its effect. A device that reports none of them stays unconfirmed. */
  observes: (keyof State)[];
  /** Whether `state` is what the command asked for. */
  isReached(state: State, command: Command, device: Device): boolean;
  /** The states on the way there. */
  via?: string[];
  isRisky?(command: Command, device: Device): boolean;
}

export interface KindRules {
  verbs: Partial<Record<Verb, VerbRule>>;
  /** The command that brings a device back to `state`, if there is one. */
  restore?(state: State, device: Device): Command | undefined;
}

const reports = (...values: string[]): Pick<VerbRule, "observes" | "isReached"> => ({
  observes: ["value"],
  isReached: ({ value }) => value !== undefined && values.includes(value),
});

function isAtLevel({ level }: State, goal = 0, { levelStep = 1 }: Device): boolean {
  return level !== undefined && Math.abs(level - goal) <= levelStep / 2 + 0.5;
}

/** A cover that lets people in. Many announce no class, so there the name decides. */
export function isEntrance({ deviceClass, name }: Device): boolean {
  return deviceClass ? ["garage", "gate", "door"].includes(deviceClass) : /\b(garage|gate|door)s?( \d+)?$/i.test(name);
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
        isReached: (state, { value }, device) => state.value !== "off" && isAtLevel(state, value, device),
      },
    },
    restore: byValue({ on: "on", off: "off" }),
  },
  switch: { verbs: power, restore: byValue({ on: "on", off: "off" }) },
  cover: {
    verbs: {
      open: {
        observes: ["value", "level"],
        // A cover calls itself open at any position but shut, and motors stop a little short of the end.
        isReached: ({ value, level }) => (level === undefined ? value === "open" : level >= 98 && value !== "closing"),
        via: ["opening"],
        isRisky: (_, device) => isEntrance(device),
      },
      close: { ...reports("closed"), observes: ["value", "level"], via: ["closing"] },
      stop: reports("stopped", "open", "closed"),
      set: {
        observes: ["level"],
        isReached: (state, { value }, device) => isAtLevel(state, value, device),
        via: ["opening", "closing"],
        isRisky: ({ value }, device) => value !== 0 && isEntrance(device),
      },
    },
    restore: byValue({ open: "open", stopped: "open", closed: "close" }),
  },
  lock: {
    verbs: {
      lock: { ...reports("locked"), via: ["locking"] },
      unlock: { ...reports("unlocked", "open"), via: ["unlocking"], isRisky: () => true },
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

/** Whether any command of the device is risky, for when the command cannot be known. */
export function hasRisk(device: Device): boolean {
  return device.verbs.some((verb) => isRisky(device, { verb }));
}

export const KIND_NAMES = Object.keys(KINDS) as Kind[];
