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
  describe({ value }, { deviceClass = "" }, book) {
    const words = BINARY_STATES.find(([classes]) => classes.includes(deviceClass));
    return book.state(words && value !== undefined ? words[value === "on" ? 1 : 2] : value);
  },
};

export const weather: KindRules = {
  verbs: {},
  measures: true,
  describe({ value, temperature, forecast = [] }, { unit = "°" }, book) {
    const degrees = (amount?: number): string | false => amount !== undefined && withUnit(amount, unit);
    const sky = (condition?: string): string | undefined =>
      condition && book.word("weather", condition).replaceAll("-", " ");
    const days = (["today", "tomorrow"] as const).map((day, n) => {
      const [low, high] = [degrees(forecast[n]?.low), degrees(forecast[n]?.high)];
      const range = low && high ? book.phrase("range", { low, high }) : low || high;
      const text = book.join([sky(forecast[n]?.condition), range]);
      return text && book.phrase(day, { forecast: text });
    });
    return book.join([book.join([sky(value), degrees(temperature)]), ...days], "semicolon");
  },
};
