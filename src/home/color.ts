import type { Rgb } from "./device.js";

/** As a lamp shows them: brightness is a matter of its own, so each is at full strength. */
export const COLORS: ReadonlyMap<string, Rgb> = new Map([
  ["red", [255, 0, 0]],
  ["orange", [255, 165, 0]],
  ["yellow", [255, 255, 0]],
  ["green", [0, 255, 0]],
  ["turquoise", [64, 255, 208]],
  ["cyan", [0, 255, 255]],
  ["blue", [0, 0, 255]],
  ["purple", [160, 0, 255]],
  ["magenta", [255, 0, 255]],
  ["pink", [255, 150, 190]],
  ["white", [255, 255, 255]],
]);

/** A colour's name, or `#rrggbb`. */
export function rgbOf(text = ""): Rgb | undefined {
  if (!/^#[\da-f]{6}$/i.test(text)) return COLORS.get(text.toLowerCase());
  const byte = (at: number): number => Number.parseInt(text.slice(at, at + 2), 16);
  return [byte(1), byte(3), byte(5)];
}

export function hexOf(rgb: Rgb): string {
  return `#${rgb.map((part) => Math.round(part).toString(16).padStart(2, "0")).join("")}`;
}

/** From 0 for the same colour to about 1.7, whatever their brightness. */
export function colorDistance(a: Rgb, b: Rgb): number {
  const [mostA, mostB] = [Math.max(...a, 1), Math.max(...b, 1)];
  return Math.hypot(...a.map((part, n) => part / mostA - (b[n] ?? 0) / mostB));
}

export function colorName(rgb: Rgb): string {
  return [...COLORS].reduce((a, b) => (colorDistance(rgb, b[1]) < colorDistance(rgb, a[1]) ? b : a))[0];
}
