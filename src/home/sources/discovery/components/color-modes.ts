import { clamp } from "../../../../kernel/bounds.js";
import type { Rgb } from "../../../device.js";
import { roundHalfEven } from "../../template/index.js";

export type KelvinRange = readonly [warmest: number, coldest: number];
type Channels = readonly number[];

/** One way to write a colour. The sums round as Home Assistant's do, so that a lamp gets the same numbers. */
export interface ColorMode {
  name: "rgb" | "rgbw" | "rgbww" | "hs" | "xy";
  /** What its channels are called in a JSON message, and in a template. */
  keys: readonly string[];
  variables: readonly string[];
  /** Its channels are the strengths of LEDs, from 0 to 255, so they can carry the brightness too. */
  isLeds: boolean;
  encode(rgb: Rgb, range: KelvinRange): Channels;
  decode(channels: Channels, range: KelvinRange): Channels;
}

/** Kelvin from mireds, and mireds from kelvin. */
export const reciprocal = (value: number): number => Math.floor(1e6 / value);

/** Scales `channels` so that the strongest matches the strongest of `like`. */
function asStrong(channels: Channels, like: Channels): Channels {
  const factor = Math.max(...like) / (Math.max(...channels) || Infinity);
  return channels.map((channel) => roundHalfEven(channel * factor));
}

/** The colour of two white LEDs, mixed from 0 (all cold) to 1 (all warm), by Tanner Helland's fit to a black body. */
function whiteOf(warmth: number, [warmest, coldest]: KelvinRange): Channels {
  const mireds = reciprocal(coldest) + warmth * (reciprocal(warmest) - reciprocal(coldest));
  const t = clamp(reciprocal(mireds) / 100, 10, 400);
  const blue = t >= 66 ? 255 : t <= 19 ? 0 : 138.5177312231 * Math.log(t - 10) - 305.0447927307;
  const rgb =
    t <= 66
      ? [255, 99.4708025861 * Math.log(t) - 161.1195681661, blue]
      : [329.698727446 * (t - 60) ** -0.1332047592, 288.1221695283 * (t - 60) ** -0.0755148492, blue];
  return rgb.map((part) => clamp(part, 0, 255));
}

const plus = (rgb: Channels, white: Channels, share: number): Channels =>
  white.map((part, n) => (rgb[n] ?? 0) + part * share);
const times = (matrix: readonly Channels[], vector: Channels): Channels =>
  matrix.map((row) => row.reduce((sum, weight, n) => sum + weight * (vector[n] ?? 0), 0));

const EVEN_WHITE = [1, 1, 1];
const RGB = ["red", "green", "blue"];

/** Between linear RGB and CIE XYZ, in the wide gamut that Philips published for its lamps. */
const TO_XYZ = [
  [0.664511, 0.154324, 0.162028],
  [0.283881, 0.668433, 0.047685],
  [0.000088, 0.07231, 0.986039],
];
const FROM_XYZ = [
  [1.656492, -0.354851, -0.255038],
  [-0.707196, 1.655397, 0.036152],
  [0.051713, -0.121364, 1.01153],
];

const rgbw: ColorMode = {
  name: "rgbw",
  keys: [..."rgbw"],
  variables: [...RGB, "white"],
  isLeds: true,
  encode: (rgb) => asStrong([...plus(rgb, EVEN_WHITE, -Math.min(...rgb)), Math.min(...rgb)], rgb),
  decode: (channels) => asStrong(plus(channels, EVEN_WHITE, channels[3] ?? 0), channels),
};

const rgbww: ColorMode = {
  name: "rgbww",
  keys: [..."rgbcw"],
  variables: [...RGB, "cold_white", "warm_white"],
  isLeds: true,
  encode(rgb, range) {
    const white = whiteOf(0.5, range);
    const share = Math.min(...rgb.map((part, n) => part / (white[n] || Infinity)));
    return asStrong([...plus(rgb, white, -share), roundHalfEven(share * 255), roundHalfEven(share * 255)], rgb);
  },
  decode(channels, range) {
    const [, , , cold = 0, warm = 0] = channels;
    const white = whiteOf(cold + warm > 0 ? warm / (cold + warm) : 0.5, range);
    return asStrong(plus(channels, white, Math.max(cold, warm) / 255), channels);
  },
};

export const hs: ColorMode = {
  name: "hs",
  keys: [..."hs"],
  variables: ["hue", "sat"],
  isLeds: false,
  encode([r, g, b]) {
    const most = Math.max(r, g, b);
    const spread = most - Math.min(r, g, b);
    if (spread === 0) return [0, 0];
    const sixths = most === r ? (g - b) / spread : most === g ? 2 + (b - r) / spread : 4 + (r - g) / spread;
    return [((sixths + 6) % 6) * 60, (spread / most) * 100].map((value) => roundHalfEven(value, 3));
  },
  decode: ([hue = 0, saturation = 0]) =>
    [5, 3, 1].map((offset) => {
      const sixths = (offset + hue / 60) % 6;
      return roundHalfEven(255 * (1 - (saturation / 100) * Math.max(0, Math.min(sixths, 4 - sixths, 1))));
    }),
};

const xy: ColorMode = {
  name: "xy",
  keys: [..."xy"],
  variables: [..."xy"],
  isLeds: false,
  encode(rgb) {
    const linear = rgb.map((byte) => byte / 255).map((v) => (v > 0.04045 ? ((v + 0.055) / 1.055) ** 2.4 : v / 12.92));
    const [x = 0, y = 0, z = 0] = times(TO_XYZ, linear);
    return [x, y].map((part) => roundHalfEven(part / (x + y + z || 1), 3));
  },
  decode([x = 0, given = 0]) {
    const y = Math.max(given, 1e-11);
    const linear = times(FROM_XYZ, [x / y, 1, (1 - x - y) / y]);
    const rgb = linear.map((v) => Math.max(0, v > 0.0031308 ? 1.055 * v ** (1 / 2.4) - 0.055 : 12.92 * v));
    return rgb.map((part) => Math.trunc((part / Math.max(1, ...rgb)) * 255));
  },
};

/** A lamp with several is sent the first. */
export const COLOR_MODES: readonly ColorMode[] = [
  { name: "rgb", keys: [..."rgb"], variables: RGB, isLeds: true, encode: (rgb) => rgb, decode: (rgb) => rgb },
  rgbw,
  rgbww,
  hs,
  xy,
];

/** The colour that a lamp reports, or `undefined` if a channel is missing or out of range. */
export function colorIn(mode: ColorMode, given: readonly (number | undefined)[], range: KelvinRange): Rgb | undefined {
  const channels = mode.keys.map((_, n) => given[n] ?? Number.NaN);
  if (!channels.every((channel) => channel >= 0 && channel <= 360)) return undefined;
  const [r = 0, g = 0, b = 0] = mode.decode(channels, range).map((part) => clamp(part, 0, 255));
  return [r, g, b];
}
