import { isRecord } from "../../../kernel/json.js";
import type { Rgb } from "../../device.js";

/** Between linear red, green and blue and CIE XYZ, in the wide gamut that Zigbee2MQTT assumes. */
const TO_XYZ: Rgb[] = [
  [0.664511, 0.154324, 0.162028],
  [0.283881, 0.668433, 0.047685],
  [0.000088, 0.07231, 0.986039],
];
const FROM_XYZ: Rgb[] = [
  [1.656492, -0.354851, -0.255038],
  [-0.707196, 1.655397, 0.036152],
  [0.051713, -0.121364, 1.01153],
];
const GAMMA = 2.2;

const times = (matrix: Rgb[], [a = 0, b = 0, c = 0]: number[]): number[] =>
  matrix.map((row) => row[0] * a + row[1] * b + row[2] * c);

function atFullStrength([red = 0, green = 0, blue = 0]: number[]): Rgb | undefined {
  const scale = 255 / Math.max(red, green, blue);
  const rgb = [Math.round(red * scale), Math.round(green * scale), Math.round(blue * scale)] as const;
  return rgb.every((part) => part >= 0 && part <= 255) ? rgb : undefined;
}

/** The value of `color` for a light whose feature has this name. */
export function colorOut(rgb: Rgb, feature: string | undefined): Record<string, number> {
  if (feature === "color_hs") {
    const [red, green, blue] = rgb;
    const most = Math.max(...rgb);
    const spread = most - Math.min(...rgb);
    const away = [green - blue, 2 * spread + blue - red, 4 * spread + red - green][rgb.indexOf(most)] ?? 0;
    return {
      hue: Math.round((60 * away) / (spread || 1) + 360) % 360,
      saturation: Math.round((100 * spread) / (most || 1)),
    };
  }
  const linear = rgb.map((part) => (Math.max(part, 1) / 255) ** GAMMA);
  const [x = 0, y = 0, z = 0] = times(TO_XYZ, linear);
  const share = (part: number): number => Number((part / (x + y + z)).toFixed(4));
  return { x: share(x), y: share(y) };
}

/** A message may hold both forms of a colour, and `mode` says which of them the lamp was given. */
export function colorIn(color: unknown, mode: unknown): Rgb | undefined {
  if (!isRecord(color)) return undefined;
  const { x, y, hue, saturation } = color;
  const hasXy = typeof x === "number" && typeof y === "number";
  if (typeof hue === "number" && typeof saturation === "number" && (mode === "hs" || !hasXy)) {
    const sectors = [5, 3, 1].map((offset) => (offset + hue / 60) % 6);
    return atFullStrength(sectors.map((at) => 1 - (saturation / 100) * Math.max(0, Math.min(at, 4 - at, 1))));
  }
  if (!hasXy) return undefined;
  return atFullStrength(times(FROM_XYZ, [x, y, 1 - x - y]).map((part) => Math.max(part, 0) ** (1 / GAMMA)));
}
