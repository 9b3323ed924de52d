/** Cuts the blocks of a document, whatever its format, into passages that each know their section. */
import { clip } from "../../../kernel/text.js";
import type { Extract, Passage } from "../shelf.js";

export interface Block {
  text: string;
  /** A `row` answers a question by itself, so it is a passage of its own. An `item` stays with its list. */
  kind: "heading" | "paragraph" | "item" | "row";
  /** Of a heading. The outermost has the lowest. */
  level?: number;
  page?: number;
}

/** In Latin letters. With its titles, a passage then fits the 128 tokens that the embedder reads. */
export const WEIGHT_MAX = 440;
const WHOLE_WEIGHT_MAX = 3 * WEIGHT_MAX;
const HEADING_CHARS_MAX = 100;
const WIDE = /[\u2e80-\u9fff\uff00-\uffef]/g;
const SENTENCE_END = /(?<=(?:\p{L}{3}|\d\d|[^\p{L}\d])[.!?]["”)]?\s)(?!\p{Ll})|(?<=[。！？；][”」）]?)(?![”」）])/u;
const ITEM = /^(?:[-*+–]\s|[•·▪●◦■]|\(?\d{1,3}[.)]\s|[（(]?\d{1,3}[、）])/;
/** Such as E24 or F-05, at the start of a line in a list of faults. */
const CODE = /^(?:[-*+•] )?[A-Z]{1,3}[-:]?\d{1,3}\b/;

/** A Chinese character is a token, as about four letters are. */
export const weightOf = (text: string): number => text.length + 3 * (text.match(WIDE)?.length ?? 0);

export function kindOf(line: string): Block["kind"] {
  return CODE.test(line) ? "row" : ITEM.test(line) ? "item" : "paragraph";
}

/** Short, and no sentence. */
export function mayBeHeading(line: string): boolean {
  return weightOf(line) <= HEADING_CHARS_MAX && /\p{L}/u.test(line) && !/[.,;!。，；！]$/.test(line);
}

/** Undoes a line break. */
export function joinLines(text: string, line: string): string {
  const end = text.slice(-2);
  if (/\p{L}[-‐\u00ad]/u.test(end) && !/^(?:and|or|und|oder)\b/.test(line))
    return (/^\p{Ll}/u.test(line) ? text.slice(0, -1) : text) + line;
  return weightOf(end.slice(-1) + line.slice(0, 1)) === 8 ? text + line : `${text} ${line}`;
}

function tidy(text: string): string {
  return text
    .replace(/[\u2e80-\u2fdf\ufb00-\ufb06]/g, (radicalOrLigature) => radicalOrLigature.normalize("NFKC"))
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/[\u00ad\u200b]/g, "")
    .normalize()
    .trim();
}

/** Cuts at the first of `bounds`, and at the next only where a part is still too long. */
function cut(text: string, [bound, ...finer]: RegExp[]): string[] {
  if (!bound || weightOf(text) <= WEIGHT_MAX) return [text];
  const pieces: string[] = [];
  let weight = Number.POSITIVE_INFINITY;
  for (const part of text.split(bound).flatMap((whole) => cut(whole, finer))) {
    const fits = weight + weightOf(part) <= WEIGHT_MAX;
    pieces.push(fits ? pieces.pop() + part : part);
    weight = (fits ? weight : 0) + weightOf(part);
  }
  return pieces;
}

function piecesOf({ text, kind }: Block): string[] {
  if (kind !== "paragraph" && weightOf(text) <= WHOLE_WEIGHT_MAX) return [text];
  return cut(text, [SENTENCE_END, /(?<=[ ，、])/, /(?:)/u]).map((piece) => piece.trim());
}

/** Short blocks of one page share a passage. */
function pack(blocks: Block[], section: string): Passage[] {
  const passages: Passage[] = [];
  let open: Passage | undefined;
  for (const block of blocks) {
    const { kind, page } = block;
    const room = { row: 0, heading: 0, item: WEIGHT_MAX, paragraph: WEIGHT_MAX / 2 }[kind];
    for (const text of piecesOf(block)) {
      if (open && open.page === page && weightOf(`${open.text}\n${text}`) <= room) open.text += `\n${text}`;
      else {
        open = { section, page, text };
        passages.push(open);
      }
    }
    if (kind === "row") open = undefined;
  }
  return passages;
}

export function passagesOf(raw: Block[], statedTitle = ""): Extract {
  const blocks = raw
    .map((block) => ({ ...block, text: tidy(block.text) }))
    .filter(({ text }) => /[\p{L}\d]/u.test(text));
  const starts = blocks.flatMap(({ kind }, n) => (kind === "heading" ? n : []));
  const [first, ...others] = blocks.filter(({ kind }) => kind === "heading");
  const isTitled = others.length > 0 && others.every(({ level = 0 }) => level > (first?.level ?? 0));
  let trail: Block[] = [];
  const sections = starts.flatMap((start, n) => {
    const [heading, ...body] = blocks.slice(start, starts[n + 1]) as [Block, ...Block[]];
    const { level = 0 } = heading;
    trail = [...trail.filter((outer) => (outer.level ?? 0) < level && !(isTitled && outer === first)), heading];
    const section = trail.slice(-2).map(({ text }) => clip(text, HEADING_CHARS_MAX));
    // A heading with nothing under it may be a notice in large print.
    const isNotice = body.length === 0 && (others[n]?.level ?? 0) <= level;
    return pack(isNotice ? [heading] : body, section.join(" › "));
  });
  const titles = new Set([tidy(statedTitle), isTitled || starts[0] === 0 ? first?.text : ""]);
  const title = clip([...titles].join(" ").trim(), HEADING_CHARS_MAX);
  return { title, passages: [...pack(blocks.slice(0, starts[0]), ""), ...sections] };
}
