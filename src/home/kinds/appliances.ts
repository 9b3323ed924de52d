import type { Device } from "../device.js";
import { byValue, changes, isAtLevel, type KindRules, PERCENT, reports, type VerbRule, withUnit } from "./rules.js";

const degrees = (amount: number, { unit = "°" }: Device): string => withUnit(Math.round(amount * 10) / 10, unit);

const isNot = (...values: string[]): VerbRule => ({
  observes: ["value"],
  isReached: ({ value }) => value !== undefined && !values.includes(value),
});

export const climate: KindRules = {
  verbs: {
    on: isNot("off"),
    off: reports("off"),
    mode: { text: "mode", observes: ["value"], isReached: ({ value }, { text }) => value === text },
    temperature: {
      amount: {
        range: ({ range, unit }) => range ?? (unit === "°F" ? [45, 95] : [7, 35]),
        unit: ({ unit = "°" }) => unit,
      },
      observes: ["target"],
      // A thermostat rounds to its own step, so a near miss counts, unless that is where it stood.
      isReached: ({ target }, { value = 0 }, _device, before) =>
        target !== undefined && Math.abs(target - value) <= (target === before.target ? 0.05 : 0.5),
    },
  },
  synonyms: { set: "temperature" },
  measures: true,
  describe: ({ value, target, temperature }, device, book) =>
    book.join([
      temperature !== undefined && book.phrase("temperature", { degrees: degrees(temperature, device) }),
      value && (value === "off" ? book.state(value) : book.phrase("mode", { mode: book.word("modes", value) })),
      target !== undefined && book.phrase("target", { degrees: degrees(target, device) }),
    ]),
  restore({ value, target }, { modes }, { verb }) {
    if (verb === "temperature") return target === undefined ? undefined : { verb, value: target };
    if (value === "off") return { verb: "off" };
    return value && modes?.includes(value) ? { verb: "mode", text: value } : undefined;
  },
};

const isMuted = (goal: boolean): VerbRule => ({ observes: ["muted"], isReached: ({ muted }) => muted === goal });

export const mediaPlayer: KindRules = {
  verbs: {
    on: isNot("off", "standby"),
    off: reports("off", "standby"),
    play: { ...reports("playing"), via: ["buffering"] },
    pause: reports("paused"),
    stop: isNot("playing", "buffering"),
    next: changes("track"),
    previous: changes("track"),
    set: {
      amount: PERCENT,
      observes: ["level"],
      isReached: (state, { value }, device) => isAtLevel(state, value, device),
    },
    mute: isMuted(true),
    unmute: isMuted(false),
  },
  synonyms: { start: "play" },
  isInEverything: true,
  describe({ value, level, muted, track }, _device, book) {
    if (value === "off" || value === "standby") return book.state("off");
    const isTitled = value === "playing" && track && !/^\d+$/.test(track);
    return book.join([
      isTitled ? book.phrase("track", { track }) : book.state(value),
      muted ? book.state("muted") : level !== undefined && book.phrase("volume", { level: Math.round(level) }),
    ]);
  },
  restore({ value = "", level }, _device, { verb }) {
    if (verb === "set") return level === undefined ? undefined : { verb, value: level };
    if (verb === "mute" || verb === "unmute") return { verb: verb === "mute" ? "unmute" : "mute" };
    if (verb === "next" || verb === "previous") return undefined;
    if (verb === "off" || verb === "on") return { verb: verb === "on" ? "off" : "on" };
    return { verb: value === "playing" ? "play" : "pause" };
  },
};

export const vacuum: KindRules = {
  verbs: {
    start: reports("cleaning"),
    pause: reports("paused", "idle"),
    stop: reports("idle", "paused", "docked"),
    // The way home takes minutes, so setting out counts.
    dock: { ...reports("returning", "docked"), isAlready: ({ value }) => value === "docked" },
  },
  synonyms: { on: "start", run: "start", play: "start", off: "stop" },
  describe: ({ value }, _device, book) => (value === "error" ? book.phrase("stuck") : book.state(value)),
  restore: byValue({ cleaning: "start", paused: "pause", idle: "stop", docked: "dock", returning: "dock" }),
};
