import type { Device, State } from "../device.js";
import { fold } from "../names.js";
import { byValue, isAtLevel, type KindRules, PERCENT, reports, withLevel } from "./rules.js";

const MOVING = ["opening", "closing"];
/** Motors stop a little short of the end. */
const FULLY_OPEN = 98;

export function isMoving({ value = "" }: State): boolean {
  return MOVING.includes(value);
}

/** A cover that lets people in. Many announce no class, so there the name and the room decide. */
export function isEntrance({ deviceClass, name, area = "" }: Pick<Device, "deviceClass" | "name" | "area">): boolean {
  if (deviceClass) return ["garage", "gate", "door"].includes(deviceClass);
  const isScreen = / (blind|shade|curtain|drape|awning|window|vent)s? /.test(` ${fold(name)} `);
  return !isScreen && /\b(garage|(gate|door)s?\d*\b)/.test(fold(`${area} ${name}`));
}

/** Something that a motor opens and closes. Opening it is risky where `isGuarded` says so. */
function motorised(isGuarded: (device: Device) => boolean): KindRules {
  return {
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
        isRisky: (_, device) => isGuarded(device),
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
        amount: PERCENT,
        observes: ["level"],
        isReached: (state, { value }, device) => isAtLevel(state, value, device),
        via: MOVING,
        goal: ({ value }) => value,
        isRisky: ({ value }, device) => value !== 0 && isGuarded(device),
      },
    },
    restore: byValue({ open: "open", stopped: "open", closed: "close" }),
    describe: (state, device, book) =>
      state.value && state.level === 100 ? book.state(state.value) : withLevel(state, device, book),
  };
}

export const cover = motorised(isEntrance);

export const valve: KindRules = {
  ...motorised(({ deviceClass }) => deviceClass === "gas"),
  synonyms: { on: "open", off: "close" },
};

export const lock: KindRules = {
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
  describe: ({ value }, _device, book) => book.state(value),
};
