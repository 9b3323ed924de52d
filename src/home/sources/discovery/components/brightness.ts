import * as z from "zod/mini";
import type { Command } from "../../../device.js";
import { roundHalfEven } from "../../template/index.js";
import * as field from "../fields.js";

/** Home Assistant's range. Levels go through it, so that a device gets the very numbers it would get from there. */
export const FULL = 255;

export const scaleField = z._default(field.integer(1, 1e9), FULL);

/** The brightness that a command asks for: 0 for off, and `undefined` for on as it was. */
export function brightnessOf({ verb, value = 0 }: Command): number | undefined {
  if (verb === "on") return undefined;
  return verb === "set" ? roundHalfEven((FULL * value) / 100) : 0;
}

/** A light that is lit is never at 0%. */
export function levelOf(brightness: number): number {
  return Math.max(1, Math.min(100, Math.round((brightness * 100) / FULL)));
}
