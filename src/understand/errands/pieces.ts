/** A word, a mark, or a stretch that is taken whole, such as a quotation or a file's name. */
export interface Piece {
  start: number;
  end: number;
  /** The word in lower case, or the shape in angle brackets. */
  key: string;
  isCapital: boolean;
}

export const PIECES_MAX = 96;

const END = String.raw`[^\s.,;:!?)"'”’]`;

/** Tried in this order. Those with a stand-in are hidden from the encoder, which would be drawn to what they say. */
const SHAPES: { key: string; pattern: string; standIn?: string }[] = [
  {
    key: "<quote>",
    pattern: String.raw`"[^"]*"|“[^”]*”|\x60[^\x60]*\x60|['‘](?:[^'’]|(?<=\w)['’](?=\w))*['’](?!\w)`,
    standIn: '"text"',
  },
  { key: "<url>", pattern: String.raw`(?:https?://|www\.)\S*${END}`, standIn: "https://example.com" },
  {
    key: "<url>",
    pattern: String.raw`[\w.-]+\.(?:com|org|net|io|dev|gov|edu|info|uk|de|eu|local|lan)(?![\w.]\w|\w)(?:[:/]\S*${END})?`,
    standIn: "example.com",
  },
  { key: "<number>", pattern: String.raw`\d+(?:[.,:]\d+)*(?![\w.-]*\.[a-z]|[a-z_])` },
  { key: "<glob>", pattern: String.raw`[\w./*-]*\*[\w-]*\.[\w*]+|[a-z][\w./-]+\*(?!\w)`, standIn: "*.txt" },
  { key: "<image>", pattern: String.raw`[\p{L}\d_./~-]+\.(?:jpe?g|png|webp|gif)\b`, standIn: "photo.jpg" },
  { key: "<unit>", pattern: String.raw`[\w@.-]+\.(?:service|timer|socket)\b` },
  {
    key: "<file>",
    pattern: String.raw`[\p{L}\d_./~-]*[\p{L}\d_]\.[a-z][a-z\d]{0,5}(?![\p{L}\d])`,
    standIn: "notes.txt",
  },
  { key: "<ending>", pattern: String.raw`(?<!\S)\.[a-z][\w.]*\w` },
  { key: "<folder>", pattern: String.raw`[.~]*/[a-z][\w/-]*|[a-z][\w-]*/[\w/-]*` },
  { key: "<flag>", pattern: String.raw`(?<!\S)--?[a-z][\w=-]*` },
  { key: "", pattern: String.raw`[\p{L}\p{N}_]+(?:['’-][\p{L}\p{N}_]+)*|\S` },
];

const PIECE = new RegExp(SHAPES.map(({ pattern }) => `(${pattern})`).join("|"), "giu");

/** A name in quotation marks is still a file's, or a page's. */
function keyOf(match: RegExpMatchArray): string {
  const [text] = match;
  const { key = "" } = SHAPES[match.findIndex((group, n) => n > 0 && group !== undefined) - 1] ?? {};
  if (key !== "<quote>") return key || text.toLowerCase().replace(/['’]/g, "");
  const [only, ...more] = piecesOf(text.slice(1, -1).replace(/["“`'‘]/g, ""));
  return more.length === 0 && /^<(url|glob|image|file)>$/.test(only?.key ?? "") ? (only?.key ?? key) : key;
}

/** It stops one past `PIECES_MAX`, because each piece of a long run of dots or dashes scans the rest of the run. */
export function piecesOf(text: string): Piece[] {
  const pieces: Piece[] = [];
  for (const match of text.matchAll(PIECE)) {
    const { index: start, 0: words } = match;
    const piece = { start, end: start + words.length, key: keyOf(match), isCapital: /^\p{Lu}/u.test(words) };
    if (pieces.push(piece) > PIECES_MAX) break;
  }
  return pieces;
}

/** The text as the encoder is given it. */
export function gistOf(text: string): string {
  return piecesOf(text).reduceRight((gist, { start, end, key }) => {
    const standIn = SHAPES.find((shape) => shape.key === key)?.standIn;
    return standIn ? gist.slice(0, start) + standIn + gist.slice(end) : gist;
  }, text);
}
