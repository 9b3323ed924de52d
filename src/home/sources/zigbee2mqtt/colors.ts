import { isRecord } from "../../../kernel/json.js";
import type { Rgb } from "../../device.js";
import { COLOR_MODES, colorIn as decode, type KelvinRange } from "../discovery/components/color-modes.js";

/** What Zigbee2MQTT calls the channels of each form. They never carry an endpoint's suffix. */
const FORMS = COLOR_MODES.filter(({ isLeds }) => !isLeds).map((mode) => ({
  mode,
  keys: mode.name === "hs" ? ["hue", "saturation"] : mode.keys,
}));
/** Only the forms with white LEDs use it. */
const ANY_RANGE: KelvinRange = [2000, 6500];

/** The value of `color` for a light whose feature has this name. */
export function colorOut(rgb: Rgb, feature: string | undefined): Record<string, unknown> {
  const form = FORMS.find(({ mode }) => feature === `color_${mode.name}`);
  const channels = form?.mode.encode(rgb, ANY_RANGE);
  return Object.fromEntries(form?.keys.map((key, n) => [key, channels?.[n]]) ?? []);
}

/** A message may hold both forms of a colour, and `showing` says which of them the lamp was given. */
export function colorIn(color: unknown, showing: unknown): Rgb | undefined {
  if (!isRecord(color)) return undefined;
  const given = FORMS.filter(({ keys }) => keys.every((key) => typeof color[key] === "number"));
  const form = given.find(({ mode }) => mode.name === showing) ?? given.at(-1);
  const channels = form?.keys.map((key) => Number(color[key])) ?? [];
  return form && decode(form.mode, channels, ANY_RANGE);
}
