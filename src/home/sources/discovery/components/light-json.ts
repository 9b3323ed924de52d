import * as z from "zod/mini";
import type { Command, State } from "../../../device.js";
import { readFloat, roundHalfEven } from "../../template/index.js";
import { type Behaviour, levelStepOf, type Publication, those } from "../behaviour.js";
import * as field from "../fields.js";
import type { Payload } from "../payload.js";
import { COLOR_MODES, colorIn } from "./color-modes.js";
import {
  brightnessOf,
  channelsFor,
  FULL,
  kelvinIn,
  levelOf,
  lightFields,
  rangeOf,
  scaleField,
  whiteFor,
} from "./light.js";

const schema = z.extend(lightFields, {
  brightness: z._default(field.flag, false),
  brightness_scale: scaleField,
  supported_color_modes: field.listOf(field.keyword, 16),
});
type Own = z.infer<typeof schema>;

const VALUES = new Map<unknown, string | undefined>([
  ["ON", "on"],
  ["OFF", "off"],
  [null, undefined],
]);

/** Zigbee2MQTT adds the short keys only while its own discovery is on. */
const LONG_KEYS: Record<string, string> = { h: "hue", s: "saturation" };

function numberIn(object: unknown, key: string): number | undefined {
  const value: unknown = object instanceof Map ? (object.get(key) ?? object.get(LONG_KEYS[key])) : undefined;
  return readFloat(String(value));
}

/** A message holds the last of each, and its `color_mode` says which is showing. */
function readColor(message: ReadonlyMap<unknown, unknown>, own: Own): State | undefined {
  const name = own.supported_color_modes?.find((known) => known === message.get("color_mode"));
  if (name === "white") return { color: [FULL, FULL, FULL], kelvin: undefined };
  const kelvin = name === "color_temp" ? kelvinIn(numberIn(message, "color_temp"), own) : undefined;
  const mode = COLOR_MODES.find((known) => known.name === name);
  const color =
    mode &&
    colorIn(
      mode,
      mode.keys.map((key) => numberIn(message.get("color"), key)),
      rangeOf(own),
    );
  return color || kelvin ? { color, kelvin } : undefined;
}

/** A light that takes and reports all its attributes in one JSON object. */
export function jsonLightOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  const { brightness_scale: scale, supported_color_modes: modes = [], state_topic: states } = own;
  const isDimmable = modes.length > 0 ? modes.some((mode) => mode !== "onoff") : own.brightness;
  const hasWhite = modes.includes("color_temp");
  const mode = COLOR_MODES.find(({ name }) => modes.includes(name));

  const read = ({ value_json: message }: Payload): State | undefined => {
    if (!(message instanceof Map) || !message.has("state")) return undefined;
    const [word, raw = 0] = [message.get("state"), numberIn(message, "brightness")];
    const state: State = VALUES.has(word) ? { value: VALUES.get(word) } : {};
    if (isDimmable && raw > 0) state.level = levelOf(roundHalfEven((raw * FULL) / scale));
    return { ...state, ...readColor(message, own) };
  };

  const encode = (command: Command): Publication[] => {
    const [wanted, channels] = [brightnessOf(command), channelsFor(command, mode, own)];
    const message = {
      state: wanted === 0 ? "OFF" : "ON",
      brightness: wanted ? Math.max(1, roundHalfEven((wanted * scale) / FULL)) : undefined,
      color: channels && Object.fromEntries(channels.map((channel, n) => [mode?.keys[n], channel])),
      color_temp: whiteFor(command, own),
    };
    return [[own.command_topic, JSON.stringify(message)]];
  };

  return {
    traits: {
      kind: "light",
      verbs: those({ on: true, off: true, set: isDimmable, color: mode, white: hasWhite }),
      reports: states ? those({ value: true, level: isDimmable, color: mode, kelvin: hasWhite }) : [],
      levelStep: levelStepOf(scale),
      range: hasWhite ? rangeOf(own) : undefined,
      commandTopics: [own.command_topic],
    },
    readers: [{ topic: states, read }],
    encode,
  };
}
