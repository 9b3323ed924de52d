/** The blocks of Markdown and of plain text. */
import { stripVTControlCharacters } from "node:util";
import { type Block, joinLines, kindOf, mayBeHeading } from "./passages.js";

/** Joining a line copies the paragraph, and a log has no empty line to end one. */
const PARAGRAPH_CHARS_MAX = 8000;
const FRONT_MATTER = /^---\n(?=[\w-]+:)([\s\S]{0,4000}?)\n---\n/;
const FENCED = /^[ \t]*(`{3,}|~{3,}(?!~))[^`\n]*\n([\s\S]*?)(?:^[ \t]*\1[`~]*[ \t]*$|(?![\s\S]))/m;
const TABLE_RULE = /^(?=.*\|)[|: ]*-[-|: ]*$/;
const NUMBERED = /^(?:\d{1,2}(?:\.\d{1,2})*\.?\s|第.{1,3}[章节]|[一二三四五六七八九十]{1,2}、)/;

function withoutMarkup(line: string): string {
  return line
    .replace(/^(?:> ?)+/, "")
    .replace(/!?\[([^[\]]{0,200})\]\([^()]{0,500}\)/g, "$1")
    .replace(/(\*\*|`)(\S.{0,300}?)\1/g, "$2")
    .replace(/<\/?(?:br|p|b|i|div|span|img|a)\b[^<>]{0,500}>/g, " ");
}

function cellsOf(row: string): string[] {
  return row
    .replace(/^\||\|$/g, "")
    .split(/(?<!\\)\|/)
    .map((cell) => cell.replaceAll("\\|", "|").trim());
}

/** Each cell is told with its column's name, since the row is read without its table. */
function labelled(row: string, columns: string[]): string {
  return cellsOf(row)
    .flatMap((cell, n) => (cell ? [columns[n] ? `${columns[n]}: ${cell}` : cell] : []))
    .join(" | ");
}

/** The level of a line of plain text that stands after an empty one and looks like a heading. */
function plainLevel(line: string, next: string): number | undefined {
  if (!mayBeHeading(line) || /\S(?: {3}|\t)|[:：]./.test(line)) return undefined;
  const depth = line.match(/\.\d/g)?.length ?? 0;
  if (NUMBERED.test(line)) return depth === 0 && NUMBERED.test(next) ? undefined : 2 + depth;
  if (kindOf(line) !== "paragraph") return undefined;
  if (/\p{Lu}{3}/u.test(line) && !/[\p{Ll}\p{Lo}]/u.test(line)) return 2;
  return next === "" || (line.length < 40 && /[:：]$/.test(line)) ? 6 : undefined;
}

function headingOf(line: string, next: string, isFirst: boolean, isMarkdown: boolean): Block | undefined {
  const [, marks, title = ""] = /^(#{1,6})\s(.*)/.exec(line) ?? [];
  if (marks) return { kind: "heading", level: marks.length, text: title.replace(/\s#+$/, "") };
  const underlined = /^[-*+] /.test(line) ? undefined : /^==+$/.test(next) ? 1 : /^--+$/.test(next) ? 2 : undefined;
  const level = underlined ?? (isMarkdown ? undefined : plainLevel(line, next));
  return isFirst && level ? { kind: "heading", level, text: line.replace(/[:：]$/, "") } : undefined;
}

function proseOf(lines: string[], isMarkdown: boolean): Block[] {
  const blocks: Block[] = [];
  let open: Block | undefined;
  let columns: string[] | undefined;
  for (const [n, line] of lines.entries()) {
    const [before, next = ""] = [open, lines[n + 1]];
    open = undefined;
    if (!line.includes("|")) columns = undefined;
    if (!/[\p{L}\d]/u.test(line)) continue;
    const heading = headingOf(line, next, !before, isMarkdown);
    if (heading) blocks.push(heading);
    else if (columns) blocks.push({ kind: "row", text: labelled(line, columns) });
    else if (line.includes("|") && TABLE_RULE.test(next)) columns = cellsOf(line);
    else if (before && before.text.length < PARAGRAPH_CHARS_MAX && kindOf(line) === "paragraph")
      open = Object.assign(before, { text: joinLines(before.text, line) });
    else {
      open = { kind: kindOf(line), text: line };
      blocks.push(open);
    }
  }
  return blocks;
}

export function readText(source: string, isMarkdown: boolean): { blocks: Block[]; title?: string } {
  const text = stripVTControlCharacters(source).replace(/\r\n?|\f/g, "\n");
  const linesOf = (part: string): string[] => part.split("\n").map((line) => line.trim());
  if (!isMarkdown) return { blocks: proseOf(linesOf(text), false) };
  const [matter = "", fields = ""] = FRONT_MATTER.exec(text) ?? [];
  // Prose, a fence and its code take turns.
  const blocks = text
    .slice(matter.length)
    .split(FENCED)
    .flatMap((part, n): Block[] =>
      n % 3 === 0
        ? proseOf(linesOf(part).map(withoutMarkup), true)
        : linesOf(part).map((line) => ({ kind: "item", text: line })),
    );
  return { blocks, title: /^title: *["']?(.*?)["']?$/m.exec(fields)?.[1] };
}
