/** The blocks of Markdown and of plain text. */
import { type Block, joinLines, kindOf, mayBeHeading } from "./passages.js";

const FRONT_MATTER = /^---\n(?=[\w-]+:)([\s\S]{0,4000}?)\n---\n/;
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
  if (NUMBERED.test(line)) return NUMBERED.test(next) ? undefined : 2 + (line.match(/\.\d/g)?.length ?? 0);
  if (kindOf(line) !== "paragraph") return undefined;
  if (/\p{Lu}{3}/u.test(line) && !/[\p{Ll}\p{Lo}]/u.test(line)) return 2;
  return next === "" || (line.length < 40 && /[:：]$/.test(line)) ? 6 : undefined;
}

export function readText(source: string, isMarkdown: boolean): { blocks: Block[]; title?: string } {
  const text = source.replace(/\r\n?|\f/g, "\n");
  const [matter = "", fields = ""] = (isMarkdown && FRONT_MATTER.exec(text)) || [];
  const lines = text.slice(matter.length).split("\n");
  const blocks: Block[] = [];
  let open: Block | undefined;
  let fence: string | undefined;
  let columns: string[] | undefined;
  for (let n = 0; n < lines.length; n++) {
    const [raw = "", next = ""] = [lines[n]?.trim(), lines[n + 1]?.trim()];
    const line = isMarkdown ? withoutMarkup(raw) : raw;
    const before = open;
    open = undefined;
    if (!line.includes("|")) columns = undefined;
    const [, marks, heading = ""] = /^(#{1,6})\s(.*)/.exec(line) ?? [];
    const level = isMarkdown || lines[n - 1]?.trim() ? undefined : plainLevel(line, next);
    if (fence) {
      if (raw.startsWith(fence) && /^[`~]+$/.test(raw)) fence = undefined;
      else blocks.push({ kind: "item", text: raw });
    } else if (isMarkdown && /^(?:`{3,}[^`]*$|~~~)/.test(raw)) fence = /^[`~]+/.exec(raw)?.[0];
    else if (marks) blocks.push({ kind: "heading", level: marks.length, text: heading.replace(/\s#+$/, "") });
    else if (columns) blocks.push({ kind: "row", text: labelled(line, columns) });
    else if (line.includes("|") && TABLE_RULE.test(next)) {
      columns = cellsOf(line);
      n++;
    } else if (!/[\p{L}\d]/u.test(line)) continue;
    else if (!before && /^(?:={2,}|-{2,})$/.test(next) && !/^[-*+] /.test(line))
      blocks.push({ kind: "heading", level: next.startsWith("=") ? 1 : 2, text: line });
    else if (level) blocks.push({ kind: "heading", level, text: line.replace(/[:：]$/, "") });
    else if (before && kindOf(line) === "paragraph")
      open = Object.assign(before, { text: joinLines(before.text, line) });
    else {
      open = { kind: kindOf(line), text: line };
      blocks.push(open);
    }
  }
  return { blocks, title: /^title: *["']?(.*?)["']?$/m.exec(fields)?.[1] };
}
