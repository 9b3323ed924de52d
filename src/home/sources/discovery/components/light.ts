import * as z from "zod/mini";
import { clamp } from "../../../../kernel/bounds.js";
import { rgbOf } from "../../../color.js";
import type { Command } from "../../../device.js";
import { roundHalfEven, type Variables } from "../../template/index.js";
import * as field from "../fields.js";
import { type ColorMode, type KelvinRange, reciprocal } from "./color-modes.js";

/** Home Assistant's range. Levels go through it, so that a device gets the very numbers it would get from there. */
export const FULL = 255;

export const scaleField = z._default(field.integer(1, 1e9), FULL);

const limit = z.optional(field.integer(0, 1e6));

/** What all three schemas have. */
export const lightFields = z.object({
  command_topic: field.commandTopic,
  state_topic: field.optionalStateTopic,
  color_temp_kelvin: z._default(field.flag, false),
  min_mireds: limit,
  max_mireds: limit,
  min_kelvin: limit,
  max_kelvin: limit,
});
type Own = z.infer<typeof lightFields>;

/** The brightness that a command asks for: 0 for off, and `undefined` for on as it was. */
export function brightnessOf({ verb, value = 0 }: Command): number | undefined {
  if (verb === "off") return 0;
  return verb === "set" ? roundHalfEven((FULL * value) / 100) : undefined;
}

/** A light that is lit is never at 0%. */
export function levelOf(brightness: number): number {
  return clamp(Math.round((brightness * 100) / FULL), 1, 100);
}

export function rangeOf(own: Own): KelvinRange {
  return [
    own.max_mireds ? reciprocal(own.max_mireds) : own.min_kelvin || 2000,
    own.min_mireds ? reciprocal(own.min_mireds) : own.max_kelvin || 6535,
  ];
}

/** The white that a command asks for, in the lamp's unit. */
export function whiteFor({ verb, value = 0 }: Command, own: Own): number | undefined {
  if (verb !== "white") return undefined;
  return own.color_temp_kelvin ? Math.round(value) : reciprocal(Math.round(value));
}

export function kelvinIn(reported: number | undefined, own: Own): number | undefined {
  if (!reported || reported < 1 || reported > 1e6) return undefined;
  return own.color_temp_kelvin ? reported : reciprocal(reported);
}

/** The colour that a command asks for, in the channels of `mode`. */
export function channelsFor(
  { verb, text }: Command,
  mode: ColorMode | undefined,
  own: Own,
): readonly number[] | undefined {
  const rgb = verb === "color" ? rgbOf(text) : undefined;
  return rgb && mode?.encode(rgb, rangeOf(own));
}

/** As a template sees them: the strength of an LED is an int, and the rest are floats. */
export function variablesOf(mode: ColorMode, channels: readonly number[]): Variables {
  return Object.fromEntries(channels.map((part, n) => [mode.variables[n], mode.isLeds ? BigInt(part) : part]));
}
