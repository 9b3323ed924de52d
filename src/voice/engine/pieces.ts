/** Above this, the listener would notice the wait for a whole sentence. */
const WHOLE_CHARS_MAX = 60;
/** A first piece must last while the second is made. */
const FIRST_CHARS_MIN = 12;
/** Piper's memory grows with the length of what it says. */
const PIECE_CHARS_MAX = 200;

const PAUSE = /[,;:.!?](?=\s)|[，；：。！？]/g;

/** Where the next piece of `text` ends. */
function pieceEnd(text: string, isFirst: boolean): number {
  if (text.length <= (isFirst ? WHOLE_CHARS_MAX : PIECE_CHARS_MAX)) return text.length;
  const head = text.slice(0, PIECE_CHARS_MAX);
  const pauses = Array.from(head.matchAll(PAUSE), ({ index }) => index + 1).filter((end) => end >= FIRST_CHARS_MIN);
  const lastSpace = head === text ? 0 : head.lastIndexOf(" ") + 1;
  return pauses.at(isFirst ? 0 : -1) ?? (lastSpace || head.length);
}

/** A sentence in the pieces that are spoken one after the other. */
export function piecesOf(sentence: string): string[] {
  const pieces: string[] = [];
  for (let rest = sentence.trim(); rest; ) {
    const end = pieceEnd(rest, pieces.length === 0);
    pieces.push(rest.slice(0, end).trim());
    rest = rest.slice(end).trim();
  }
  return pieces;
}
