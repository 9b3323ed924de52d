/** How notes stand in a Markdown file. */
import { tidy } from "../../kernel/storage/user-file.js";

const MARK = "<!-- mote";
const UNDERLINE = /^={3,}\s*$/;
const STAMP = /<!-- mote\b ?(\S{0,40}) ?(.{0,300}?) ?-->/;
const BULLET = /^\s*(?:>\s*)*(?:[-*+•]|\d{1,3}[.)])\s+/;
const HEADING = /^ {0,3}#{1,6}(?:\s+|$)/;
const NOTHING = /^[\s\-=*_|:>+•]*$|^\s*(?:```|~~~)/;
/** Such a heading says nothing of what is under it. */
const GENERIC =
  /^((long.term |daily |my )?(memory|notes?)|user( profile)?|about me|preferences|facts|general|misc|home|house(hold)?|notizen|notas|笔记|记忆|[\d-]+)?$/i;
/** A line this long that stops in mid-sentence was wrapped. */
const WRAPPED = /^.{59,}[^.!?。！？|]$/;
const ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** The numbers that `spansOf` gives for each note: its start, its end, and the start of its heading or -1. */
export const SPAN = 3;

export interface Written {
  /** After its heading, if it was written by hand under one. */
  text: string;
  bare: string;
  atMs?: number;
  source?: string;
}

/** One line, with nothing in it that could steer a terminal. */
export const oneLine = (text: string): string => tidy(text.replace(/[^ -~\u00a0-\uffff]/g, " "));

export function lineOf(text: string, atMs: number, source: string): string {
  const safe = text.replace(/&(?=(?:amp|lt|gt);)|<(?=!--)|(?<=--!?)>/g, (mark) => ESCAPES[mark] ?? mark);
  return `- ${safe} <!-- mote ${new Date(atMs).toISOString().slice(0, 19)}Z ${source} -->`;
}

const wordsIn = (raw: string): string =>
  oneLine(
    raw
      .replace(/<!--.*?(-->|$)/gs, "")
      .replace(BULLET, "")
      .replace(HEADING, "")
      .replace(/^[^\S\r\n]*>\s/gm, ""),
  );

/** The lines that a reader sees, each with where it starts and where the next does. */
function* linesOf(content: string): Generator<[line: string, start: number, end: number]> {
  let isHidden = false;
  for (const { 0: whole, 1: line = "", index } of content.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    // A comment that someone left open must not swallow the notes that Mote adds after it.
    if (!line.includes(MARK) && (isHidden || /^\s*<!--(?!.*-->)/.test(line))) isHidden = !line.includes("-->");
    else yield [line, index, index + whole.length];
  }
}

function kindOf(line: string, previous: string | undefined): "stamped" | "heading" | "label" | "more" | "note" | "" {
  if (NOTHING.test(line.replace(/<!--(?:(?!<!--).)*?-->/g, ""))) return "";
  if (line.includes(MARK)) return "stamped";
  if (HEADING.test(line)) return "heading";
  if (previous && !BULLET.test(line) && (/^\s/.test(line) || WRAPPED.test(previous))) return "more";
  return /^\S.*[:：]\s*$/.test(line) ? "label" : "note";
}

export function spansOf(content: string): Int32Array {
  const spans: number[] = [];
  let [heading, label] = [-1, -1];
  /** The line before, if the next may go on from it. */
  let open: string | undefined;
  for (const [line, start, end] of linesOf(content)) {
    const kind = kindOf(line, open);
    if (/^\S/.test(line)) label = kind === "label" ? start : -1;
    if (open && UNDERLINE.test(line) && !BULLET.test(open)) heading = spans.splice(-SPAN)[0] ?? -1;
    if (kind === "heading") heading = start;
    if (kind === "more") spans[spans.length - 2] = end;
    if (["stamped", "note"].includes(kind)) spans.push(start, end, Math.max(heading, label));
    open = ["note", "more"].includes(kind) ? line : undefined;
  }
  return Int32Array.from(spans);
}

export function writtenAt(content: string, start: number, end: number, headingAt: number): Written {
  const raw = content.slice(start, end);
  const [stamp, time = "", source] = STAMP.exec(raw) ?? [];
  if (stamp) {
    const text = oneLine(raw.replace(stamp, "").replace(BULLET, "")).replace(
      /&(?:amp|lt|gt);/g,
      (escaped) => Object.keys(ESCAPES).find((mark) => ESCAPES[mark] === escaped) ?? escaped,
    );
    return { text, bare: text, atMs: Date.parse(time) || undefined, source: source || undefined };
  }
  const bare = wordsIn(raw).replace(/(?<!\S)\*\*(.+?)\*\*/g, "$1");
  const isFileTitle = headingAt === 0 && content.startsWith("# ");
  const [title = ""] = headingAt < 0 || isFileTitle ? [] : content.slice(headingAt, headingAt + 80).split(/[\r\n]/);
  const heading = wordsIn(title).replace(/[\s#:：]+$/, "");
  return { text: GENERIC.test(heading) ? bare : `${heading}: ${bare}`, bare };
}
