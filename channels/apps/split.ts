/** The best first. Each matches up to where a piece may end. */
const BOUNDARIES = [/^.*\n\n/s, /^.*\n/s, /^.*(?:[.!?] |[。！？])/s, /^.*[ ，、；]/s];
/** What belongs to the character before it. */
const CLINGS = /^(?:[\udc00-\udfff]|\u200d|\u2060|\p{M}|\p{Emoji_Modifier})/u;
const FLAGS = /\p{Regional_Indicator}*$/u;
const CLUSTER_CHARS_MAX = 32;

function endOfPiece(text: string, charsMax: number): number {
  const head = text.slice(0, charsMax);
  const good = BOUNDARIES.map((boundary) => boundary.exec(head)?.[0].length ?? 0).find((end) => end > charsMax / 2);
  if (good) return good;
  const isInside = (at: number): boolean =>
    CLINGS.test(text.slice(at, at + 2)) ||
    text[at - 1] === "\u200d" ||
    (FLAGS.exec(text.slice(0, at))?.[0].length ?? 0) % 4 !== 0;
  for (let end = charsMax; end > Math.max(0, charsMax - CLUSTER_CHARS_MAX); end--) if (!isInside(end)) return end;
  return head.replace(/[\ud800-\udbff]$/, "").length;
}

/** Pieces that make up the text: cut at a paragraph, else a line, a sentence or a word, and never in a character. */
export function split(text: string, charsMax: number): string[] {
  const pieces: string[] = [];
  for (let rest = text; rest !== ""; ) {
    const end = rest.length > charsMax ? endOfPiece(rest, charsMax) : rest.length;
    pieces.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return pieces;
}
