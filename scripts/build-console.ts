/** Bundles the console, with its icons and service worker. */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { type BuildOptions, build } from "esbuild";

type Point = readonly [x: number, y: number];

/** The drawing of console/icon.svg, on its grid of 32. It lies within the safe circle of a maskable icon. */
const HOUSE: Point[] = [
  [8.5, 23],
  [8.5, 14.5],
  [16, 8],
  [23.5, 14.5],
  [23.5, 23],
];
const [NIGHT, WALL, LIGHT] = [0x24201b, 0xfff6e6, 0xffb43c];

function distanceToLine(x: number, y: number, [ax, ay]: Point, [bx, by]: Point): number {
  const [dx, dy] = [bx - ax, by - ay];
  const along = Math.max(0, Math.min(1, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1)));
  return Math.sqrt((x - ax - along * dx) ** 2 + (y - ay - along * dy) ** 2);
}

function chunk(type: string, data: Uint8Array): Buffer {
  const whole = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  whole.writeUInt32BE(data.length);
  whole.writeUInt32BE(crc32(whole.subarray(4, -4)), whole.length - 4);
  return whole;
}

/** A PNG whose palette is 16 steps from the background to the walls, and 16 to the light. */
function icon(size: number): Buffer {
  const scale = size / 32;
  const cover = (inside: number): number => Math.round(15 * Math.max(0, Math.min(1, inside * scale + 0.5)));
  const rows = Buffer.alloc(size * (size + 1));
  for (let at = 0; at < size * size; at++) {
    const row = Math.floor(at / size);
    const [x, y] = [((at % size) + 0.5) / scale, (row + 0.5) / scale];
    const wall = HOUSE.reduce((least, to, n) => Math.min(least, distanceToLine(x, y, HOUSE[n - 1] ?? to, to)), 32);
    rows[at + row + 1] = cover(1.2 - wall) || 16 + cover(3.2 - Math.hypot(x - 16, y - 19));
  }
  const palette = Uint8Array.from({ length: 96 }, (_, n) => {
    const [from = 0, to = 0] = [NIGHT, n < 48 ? WALL : LIGHT].map((color) => (color >> (16 - 8 * (n % 3))) & 255);
    return from + ((to - from) * (Math.floor(n / 3) % 16)) / 15;
  });
  const side = [0, 0, size >> 8, size & 255];
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Uint8Array.of(...side, ...side, 8, 3, 0, 0, 0)),
    chunk("PLTE", palette),
    chunk("IDAT", deflateSync(rows)),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

async function bundle(entryPoints: string[], define?: BuildOptions["define"]): Promise<[string, Uint8Array][]> {
  const target = ["chrome111", "firefox121", "safari16.4"];
  const options = { entryPoints, define, target, bundle: true, minify: true, outdir: "dist" };
  const { outputFiles } = await build({ ...options, write: false, logLevel: "warning" });
  return outputFiles.map(({ path, contents }) => [basename(path), contents]);
}

export async function buildConsole(folder: string): Promise<void> {
  const copied = ["index.html", "manifest.webmanifest", "icon.svg"];
  const shell = new Map<string, Uint8Array>([
    ...copied.map((name) => [name, readFileSync(join("console", name))] as const),
    ...[192, 512].map((size) => [`icon-${size}.png`, icon(size)] as const),
    ...(await bundle(["console/main.tsx", "console/style.css"])),
  ]);
  const paths = [...shell.keys()].map((name) => (name === "index.html" ? "/" : `/${name}`));
  const version = createHash("sha256")
    .update(Buffer.concat([...shell.values()]))
    .digest("hex");
  const worker = await bundle(["console/worker/sw.ts"], { SHELL: JSON.stringify({ paths, version }) });
  mkdirSync(folder, { recursive: true });
  for (const [name, contents] of [...shell, ...worker]) writeFileSync(join(folder, name), contents);
}
