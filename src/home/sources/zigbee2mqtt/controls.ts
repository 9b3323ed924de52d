import { rgbOf } from "../../color.js";
import type { Command, State } from "../../device.js";
import { invalid } from "../discovery/announcement.js";
import { levelStepOf, those } from "../discovery/behaviour.js";
import { colorIn, colorOut } from "./colors.js";
import {
  type Capability,
  can,
  clamp,
  type Feature,
  flagIn,
  known,
  numberIn,
  SETTABLE,
  setting,
  type Values,
  valueIn,
} from "./listing.js";

/** Finds a feature by its name, which unlike its property has no endpoint in it. */
type Find = (name: string) => Feature | undefined;

const settable = (feature: Feature | undefined): boolean => can(SETTABLE, feature);
const wordsOf = (feature: Feature | undefined): string[] => (settable(feature) && feature?.values?.map(String)) || [];
const turning = (state: Feature | undefined, isOn: boolean): Values =>
  setting(state, isOn ? state?.value_on : state?.value_off);

export function powerIn(values: Values, state: Feature | undefined): string | undefined {
  const isOn = flagIn(values, state);
  return isOn === undefined ? undefined : isOn ? "on" : "off";
}

/** A scale that ends at `top`, as a level. Only 0 is 0 on either side. */
const levelOf = (raw: number | undefined, top: number): number | undefined =>
  raw && Math.min(100, Math.max(1, Math.round((raw * 100) / top)));
const rawOf = (level: number, top: number): number => Math.max(1, Math.round((level * top) / 100));
/** From kelvin to mireds, and back. */
const reciprocal = (value: number): number => Math.round(1e6 / value);

export function toggle(state: Feature | undefined): Capability {
  return {
    traits: { kind: "switch", verbs: settable(state) ? ["on", "off"] : [] },
    sources: { value: state },
    read: (values) => known({ value: powerIn(values, state) }),
    encode: ({ verb }) => turning(state, verb === "on"),
  };
}

function light(find: Find): Capability {
  const [state, brightness, white] = ["state", "brightness", "color_temp"].map(find);
  const color = find("color_xy") ?? find("color_hs");
  const top = brightness?.value_max || 254;
  const [on, off, set] = [state, state, brightness].map(settable);
  const verbs = those({ on, off, set, color: settable(color), white: settable(white) });
  const range = white && ([reciprocal(white.value_max || 500), reciprocal(white.value_min || 153)] as const);
  const change = ({ verb, value = 0, text }: Command): Values => {
    if (verb === "set") return setting(brightness, clamp(rawOf(value, top), brightness));
    if (verb === "white") return setting(white, clamp(reciprocal(value), white));
    if (verb !== "color") return {};
    return setting(color, colorOut(rgbOf(text) ?? invalid("That is not a colour."), color?.name));
  };
  return {
    traits: { kind: "light", verbs, range, levelStep: levelStepOf(top) },
    sources: { value: state, level: brightness, kelvin: white, color },
    read(values) {
      // Both the last colour and the last white are always sent, and only the mode says which is showing.
      const mode = values[state?.endpoint ? `color_mode_${state.endpoint}` : "color_mode"];
      const mireds = numberIn(values, white);
      const shown = known({
        value: powerIn(values, state),
        level: levelOf(numberIn(values, brightness), top),
        kelvin: mireds ? reciprocal(mireds) : undefined,
        color: colorIn(valueIn(values, color), mode),
      });
      return typeof mode === "string" ? { ...shown, [mode === "color_temp" ? "color" : "kelvin"]: undefined } : shown;
    },
    encode: (command) =>
      command.verb === "off" || (command.verb === "set" && command.value === 0)
        ? turning(state, false)
        : { ...turning(state, true), ...change(command) },
  };
}

const COVER_WORDS = new Map(Object.entries({ open: "open", close: "closed", closed: "closed", stop: "stopped" }));
const MOTIONS = new Map(Object.entries({ opening: "opening", up: "opening", closing: "closing", down: "closing" }));

function cover(find: Find): Capability {
  const [state, position] = ["state", "position"].map(find);
  const motor = find("motor_state") ?? find("moving");
  const wordFor = (verb: string): string | undefined => wordsOf(state).find((word) => word.toLowerCase() === verb);
  const set = settable(position);
  return {
    traits: {
      kind: "cover",
      verbs: those({ open: wordFor("open") ?? set, close: wordFor("close") ?? set, stop: wordFor("stop"), set }),
    },
    sources: { value: state ?? position, level: position },
    read(values) {
      const wordIn = (feature?: Feature): string => String(valueIn(values, feature)).toLowerCase();
      const raw = numberIn(values, position);
      const level = raw !== undefined && raw >= 0 && raw <= 100 ? raw : undefined;
      // On many motors `state` only repeats the last command, so the position decides.
      const resting = level === undefined ? COVER_WORDS.get(wordIn(state)) : level === 0 ? "closed" : "open";
      return known({ value: MOTIONS.get(wordIn(motor)) ?? resting, level });
    },
    encode({ verb, value = 0 }) {
      if (wordFor(verb)) return setting(state, wordFor(verb));
      return setting(position, verb === "set" ? Math.round(value) : verb === "open" ? 100 : 0);
    },
  };
}

function lock(find: Find): Capability {
  const [state, bolt] = ["state", "lock_state"].map(find);
  return {
    traits: { kind: "lock", verbs: settable(state) ? ["lock", "unlock"] : [] },
    sources: { value: state },
    read(values): State {
      const [isLocked, said] = [flagIn(values, state), valueIn(values, bolt)];
      if (said === "not_fully_locked") return { value: "not fully locked" };
      const words = new Set([said, isLocked === undefined ? undefined : isLocked ? "locked" : "unlocked"]);
      const [value, other] = ["locked", "unlocked"].filter((word) => words.has(word));
      // When the two disagree one is left over in the bridge's cache, and nothing says which.
      return other ? { value: undefined } : known({ value });
    },
    encode: ({ verb }) => turning(state, verb === "lock"),
  };
}

function climate(find: Find): Capability {
  const [mode, measured, cooling] = ["system_mode", "local_temperature", "occupied_cooling_setpoint"].map(find);
  const heating = find("current_heating_setpoint") ?? find("occupied_heating_setpoint") ?? cooling;
  const modes = wordsOf(mode);
  const working = ["heat", "auto", "cool"].find((one) => modes.includes(one));
  const bounds = [heating, cooling].flatMap((one) => [one?.value_min ?? [], one?.value_max ?? []].flat());
  /** The one that the present mode obeys. */
  let setpoint = heating;
  return {
    traits: {
      kind: "climate",
      verbs: those({ temperature: settable(heating), mode: modes.length, on: working, off: modes.includes("off") }),
      unit: heating?.unit ?? "°C",
      range: bounds.length > 1 ? [Math.min(...bounds), Math.max(...bounds)] : undefined,
      modes,
    },
    sources: { value: mode, target: heating, temperature: measured },
    read(values) {
      const said = valueIn(values, mode);
      const value = typeof said === "string" && mode?.values?.includes(said) ? said : undefined;
      if (value) setpoint = (value === "cool" && cooling) || heating;
      return known({ value, target: numberIn(values, setpoint), temperature: numberIn(values, measured) });
    },
    encode({ verb, value = 0, text = "" }) {
      if (verb === "temperature") {
        const step = setpoint?.value_step || 0.01;
        return setting(setpoint, clamp(Number((Math.round(value / step) * step).toFixed(2)), setpoint));
      }
      const wanted = verb === "mode" ? text : verb === "on" ? working : "off";
      return setting(mode, modes.find((one) => one === wanted) ?? invalid(`Its modes are ${modes.join(", ")}.`));
    },
  };
}

function fan(find: Find): Capability {
  const [state, mode, speed] = ["state", "mode", "speed"].map(find);
  const steps = wordsOf(mode).filter((word) => /^(low|medium|high|\d+)$/.test(word));
  const top = speed ? speed.value_max || 100 : steps.length;
  const atLevel = (level: number): Values =>
    speed
      ? { ...turning(state, true), ...setting(speed, clamp(rawOf(level, top), speed)) }
      : setting(mode, steps[rawOf(level, top) - 1]);
  const set = speed ? settable(speed) : top > 0;
  const off = settable(state) || wordsOf(mode).includes("off");
  return {
    traits: { kind: "fan", verbs: those({ on: settable(state) || set, off, set }), levelStep: levelStepOf(top || 100) },
    sources: { value: state ?? mode, level: speed ?? mode },
    read(values) {
      const word = valueIn(values, mode);
      const value = powerIn(values, state);
      if (typeof word !== "string") return known({ value, level: levelOf(numberIn(values, speed), top) });
      // A mode such as `auto` has no level.
      return {
        value: value ?? (word === "off" ? "off" : "on"),
        level: levelOf(steps.indexOf(word) + 1, top) || undefined,
      };
    },
    encode({ verb, value = 0 }) {
      if (verb === "on") return settable(state) ? turning(state, true) : atLevel(50);
      if (verb === "set" && (value > 0 || !off)) return atLevel(value);
      return settable(state) ? turning(state, false) : setting(mode, "off");
    },
  };
}

/** By the type of the expose. Of several functions, the one that stands first here is what a device is. */
export const CONTROLS: ReadonlyMap<string, (find: Find) => Capability> = new Map(
  Object.entries({ lock, cover, climate, fan, light, switch: (find: Find) => toggle(find("state")) }),
);
