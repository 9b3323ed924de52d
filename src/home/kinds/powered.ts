import { colorDistance, colorName, hexOf, rgbOf } from "../color.js";
import type { Command, State } from "../device.js";
import { byValue, isAtLevel, type KindRules, PERCENT, reports, type VerbRule, withLevel } from "./rules.js";

const power = { on: reports("on"), off: reports("off") };
const restore = byValue({ on: "on", off: "off" });

const level: VerbRule = {
  amount: PERCENT,
  observes: ["level"],
  // One that is off keeps its last level, and can take a new one without coming on.
  isReached: (state, { value }, device, before) =>
    (state.value ?? before.value) === "off" ? value === 0 : isAtLevel(state, value, device),
};

/** A lamp shows the nearest colour that it can, and reports that one. */
function isNearColor({ value, color }: State, { text }: Command, distanceMax: number): boolean {
  const goal = rgbOf(text);
  return value !== "off" && color !== undefined && goal !== undefined && colorDistance(color, goal) <= distanceMax;
}

/** Lamps count in whole mireds, which are a percent apart or less. */
function isNearWhite({ value, kelvin }: State, { value: goal = 0 }: Command): boolean {
  return value !== "off" && kelvin !== undefined && Math.abs(kelvin - goal) <= goal * 0.02;
}

export const light: KindRules = {
  verbs: {
    ...power,
    set: level,
    color: {
      text: "color",
      observes: ["color"],
      isReached: (state, command) => isNearColor(state, command, 0.3),
      isAlready: (state, command) => state.kelvin === undefined && isNearColor(state, command, 0.03),
    },
    white: {
      amount: { range: ({ range }) => range ?? [2000, 6500], unit: () => "K" },
      observes: ["kelvin"],
      isReached: isNearWhite,
    },
  },
  isInEverything: true,
  describe(state, device, book) {
    const { value, color, kelvin } = state;
    const hue = kelvin === undefined ? color && book.word("colors", colorName(color)) : `${Math.round(kelvin)} K`;
    return book.join([withLevel(state, device, book), value === "on" && hue]);
  },
  restore(state, device, command) {
    const { value, color, kelvin } = state;
    if (value === "off" || (command.verb !== "color" && command.verb !== "white"))
      return restore(state, device, command);
    if (kelvin !== undefined) return { verb: "white", value: Math.round(kelvin) };
    return color && { verb: "color", text: hexOf(color) };
  },
};

export const plainSwitch: KindRules = { verbs: power, isInEverything: true, describe: withLevel, restore };

/** A fan with few speeds takes the next one up. */
const speed: VerbRule = {
  ...level,
  isReached(state, command, device, before) {
    const over = (state.level ?? Number.NaN) - (command.value ?? 0);
    const isNextUp = over > 0 && over < (device.levelStep ?? 1) - 1.5;
    return level.isReached(state, isNextUp ? { ...command, value: state.level } : command, device, before);
  },
};

export const fan: KindRules = { verbs: { ...power, set: speed }, isInEverything: true, describe: withLevel, restore };
