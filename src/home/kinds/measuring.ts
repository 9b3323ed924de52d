import { type KindRules, withUnit } from "./rules.js";

/** What on and off mean for a binary sensor of each class. */
const BINARY_STATES: [classes: string[], on: string, off: string][] = [
  [["door", "garage_door", "window", "opening"], "open", "closed"],
  [["lock"], "unlocked", "locked"],
  [["moisture"], "wet", "dry"],
  [["battery"], "low", "normal"],
  [["connectivity"], "connected", "disconnected"],
  [["motion", "occupancy", "presence", "smoke", "gas", "carbon_monoxide", "vibration"], "triggered", "clear"],
];

export const sensor: KindRules = {
  verbs: {},
  measures: true,
  describe: ({ value }, { unit }) => (value === undefined ? undefined : withUnit(value, unit)),
};

/** It speaks only when something changes, so a week of silence from a shut door is not staleness. */
export const binarySensor: KindRules = {
  verbs: {},
  describe({ value }, { deviceClass = "" }) {
    const words = BINARY_STATES.find(([classes]) => classes.includes(deviceClass));
    return words && value !== undefined ? words[value === "on" ? 1 : 2] : value;
  },
};

const spoken = (condition?: string): string | undefined =>
  condition?.replace("partly", "partly ").replace(/[-_]/g, " ");

export const weather: KindRules = {
  verbs: {},
  measures: true,
  describe({ value, temperature, forecast = [] }, { unit = "°" }) {
    const degrees = (amount?: number): string | false => amount !== undefined && withUnit(amount, unit);
    const days = ["today", "tomorrow"].flatMap((day, n) => {
      const { condition, high, low } = forecast[n] ?? {};
      const parts = [spoken(condition), [degrees(low), degrees(high)].filter(Boolean).join(" to ")].filter(Boolean);
      return parts.length > 0 ? `${day} ${parts.join(", ")}` : [];
    });
    const now = [spoken(value), degrees(temperature)].filter(Boolean).join(", ");
    return [now, ...days].filter(Boolean).join("; ") || undefined;
  },
};
