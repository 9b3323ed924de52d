/** A PDF has only pieces of text at places. This finds its paragraphs, rows and headings. */
import { type Block, joinLines, kindOf, mayBeHeading } from "./passages.js";

/** Text on one baseline with no wide gap. In points, from the top left of the page. */
export interface Run {
  text: string;
  x: number;
  y: number;
  end: number;
  size: number;
  fonts: string[];
}

export interface Page {
  height: number;
  runs: Run[];
  /** The entries of the outline that lead here. */
  marks: { text: string; level: number; y: number }[];
}

interface Placed extends Block, Pick<Run, "x" | "y" | "size"> {
  isEmphatic: boolean;
  hasCells?: boolean;
}

const MARGIN_SHARE = 0.12;
const LARGER = 1.12;
const MARKER = /^(?:[^\p{L}\d]|\d{1,2}[.)]|\d{1,2}(?:\.\d{1,2})+)$/u;
/** A line of the table of contents, which has the words of a section and none of its answers. */
const LEADER = /(?:\. ?){5}[ |]*\d+$/;
const PAGE_NUMBER = /^\d+ [-– ]*(?:#|[ivx]+)[-– ]*$/;
const CODE_OR_FORMULA = /^\p{Ll}|[={}_<>$]/u;

/** The value that most of the text has. */
function commonest<T>(runs: Run[], of: (run: Run, n: number) => T | undefined): T | undefined {
  const counts = new Map<T, number>();
  for (const [n, run] of runs.entries()) {
    const value = of(run, n);
    if (value !== undefined) counts.set(value, (counts.get(value) ?? 0) + run.text.length);
  }
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** Headers and footers stand at one height in the margin of several pages, and differ at most in a number. */
function withoutRunning(pages: Page[], bodySize: number): Page[] {
  const counts = new Map<string, number>();
  const keys = pages.map(({ runs, height }) => {
    const margin = runs.filter(
      ({ y, size }) => Math.min(y, height - y) < height * MARGIN_SHARE && size < bodySize * LARGER,
    );
    const lineAt = (y: number): string[] => margin.filter((run) => run.y === y).map(({ text }) => text);
    const keyAt = (y: number): string =>
      `${y} ${lineAt(y)
        .join(" ")
        .replace(/\b\d+\b/g, "#")}`;
    const own = new Map([...new Set(margin.map(({ y }) => y))].map((y) => [y, keyAt(y)]));
    for (const key of own.values()) counts.set(key, (counts.get(key) ?? 0) + 1);
    return own;
  });
  const least = pages.length > 4 ? 3 : 2;
  const isRunning = (key = ""): boolean => (counts.get(key) ?? 0) >= least || PAGE_NUMBER.test(key);
  return pages.map((page, n) => ({ ...page, runs: page.runs.filter(({ y }) => !isRunning(keys[n]?.get(y))) }));
}

const letters = (text: string): string => text.toLowerCase().replace(/^[\d.\s]+|[^\p{L}\d]/gu, "");

/** Whether a run that is on the next line goes on with the block, and does not begin another. */
function goesOn(open: Placed, { text, x, y, size }: Run, next: Run | undefined, isEmphatic: boolean): boolean {
  if (open.hasCells) return x > open.x + size;
  if (open.size !== size || kindOf(text) !== "paragraph") return false;
  const beginsRow = next?.y === y;
  return /^\p{Ll}/u.test(text) || (open.isEmphatic === isEmphatic && !beginsRow);
}

function gather({ runs, marks }: Page, page: number, bodyFonts: unknown[]): Placed[] {
  const dropAfter = ({ y }: Run, n: number): number => (runs[n + 1]?.y ?? y) - y;
  const leading = commonest(runs, (run, n) => (dropAfter(run, n) > 0 ? dropAfter(run, n) : undefined)) ?? 0;
  const titles = new Set(marks.map(({ text }) => letters(text)));
  const blocks: Placed[] = [];
  for (const [n, run] of runs.entries()) {
    const { text, x, y, size } = run;
    const [open, before = run] = [blocks.at(-1), runs[n - 1]];
    const drop = y - before.y;
    const isEmphatic = titles.has(letters(text)) || !run.fonts.some((font) => bodyFonts.includes(font));
    const isBeside = open && x >= before.end && drop < size && y > open.y - 4 * size;
    const pitch = open?.hasCells ? 2 * size : Math.max(1.35 * size, Math.min(leading, 2 * size));
    if (isBeside && MARKER.test(open.text))
      Object.assign(open, { text: `${open.text} ${text}`, size, isEmphatic, kind: "item" });
    else if (isBeside) Object.assign(open, { text: `${open.text} | ${text}`, kind: "row", hasCells: true });
    else if (open && drop > 0 && drop <= pitch + 1 && goesOn(open, run, runs[n + 1], isEmphatic))
      open.text = joinLines(open.text, text);
    else blocks.push({ text, x, y, size, page, isEmphatic, kind: kindOf(text) });
  }
  return blocks.filter(({ text }) => !LEADER.test(text));
}

/** Makes a heading of the line that each entry of the outline names, or else puts one where it points. */
function applyOutline(blocks: Placed[], { marks }: Page, page: number): void {
  for (const { text, level, y } of marks) {
    const named = blocks.find((block) => letters(block.text) === letters(text));
    const below = blocks.findIndex((block) => block.y >= y);
    const heading: Placed = { kind: "heading", text, level, page, x: 0, y: -1, size: 0, isEmphatic: false };
    if (named) Object.assign(named, { kind: "heading", level });
    else blocks.splice(below === -1 ? blocks.length : below, 0, heading);
  }
}

export function blocksOf(pages: Page[]): Block[] {
  const all = pages.flatMap(({ runs }) => runs);
  const bodySize = commonest(all, ({ size }) => size) ?? 0;
  const fontOf = (runs: Run[]): unknown =>
    commonest(runs, ({ fonts, size }) => (size === bodySize ? fonts[0] : undefined));
  const bodyFont = fontOf(all);
  return withoutRunning(pages, bodySize).flatMap((page, n) => {
    const blocks = gather(page, n + 1, [bodyFont, fontOf(page.runs)]);
    for (const block of blocks) {
      const { text, size, isEmphatic, hasCells, kind } = block;
      const isLarger = size >= bodySize * LARGER && (!hasCells || /^\d+ \| [^|]+$/.test(text));
      const standsOut = isLarger || (isEmphatic && size >= bodySize && kind !== "row" && !CODE_OR_FORMULA.test(text));
      // Under every level of the outline, and the larger the print the further out.
      if (standsOut && mayBeHeading(text))
        Object.assign(block, { kind: "heading", level: 1000 - size, text: text.replace(" | ", " ") });
    }
    applyOutline(blocks, page, n + 1);
    return blocks;
  });
}
