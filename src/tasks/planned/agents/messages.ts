/** What one agent hands to another, and how much of it the receiver is shown. */
import { fold } from "../../../home/names.js";
import { estimateTokens, headOf } from "../../../llm/tokens.js";

export interface AgentMessage {
  from: string;
  to: string;
  /** An `update` says that the workspace has something new, and has no body. */
  type: "assignment" | "result" | "update";
  body: string;
  /** What the body was cut from. */
  references: string[];
}

const PIECE = /[^\n]{1,240}(?:\n|$)|[^\n]{1,240}[.!?,;](?=\s|")|[^\n]{1,240}\s|[^\n]{1,240}/gu;
const GAP = "…\n";
/** What follows a line that matches, such as a heading, is likely to be about the same thing. */
const CARRY = 0.4;
const STEM_CHARS = 5;

function stemsOf(text: string): Set<string> {
  return new Set(
    fold(text)
      .split(" ")
      .map((word) => (/\d/.test(word) ? word : word.replace(/s$/, "").slice(0, STEM_CHARS))),
  );
}

/** A word counts for more the fewer pieces have it. */
function scoresOf(pieces: readonly string[], subject: string): number[] {
  const stems = pieces.map(stemsOf);
  const weights = [...stemsOf(subject)].map((stem) => {
    const count = stems.filter((own) => own.has(stem)).length;
    return { stem, weight: Math.log((pieces.length + 1) / (count + 1)) ** 2 };
  });
  let carried = 0;
  return stems.map((own) => {
    const score = weights.reduce((sum, { stem, weight }) => sum + (stem && own.has(stem) ? weight : 0), 0);
    carried = Math.max(score, carried * CARRY);
    return carried;
  });
}

/** The first line of a text and those that have most to do with a subject, in their order, with each gap marked. */
export function excerpt(text: string, subject: string, tokensMax: number): string {
  const pieces = (text.match(PIECE) ?? []).map((piece) => `${piece.trim()}\n`);
  const scores = scoresOf(pieces, subject).fill(Number.MAX_VALUE, 0, 1);
  const ranked = pieces.map((piece, at) => ({ piece, at, score: scores[at] ?? 0 })).sort((a, b) => b.score - a.score);
  const kept = new Set<number>();
  let left = tokensMax - estimateTokens(GAP);
  for (const { piece, at } of ranked) {
    const cost = estimateTokens(at === 0 || kept.has(at - 1) ? piece : GAP + piece);
    if (cost > left) continue;
    left -= cost;
    kept.add(at);
  }
  if (kept.size === 0) return headOf(text, tokensMax);
  const shown = pieces.map((piece, at) => (kept.has(at) ? piece : at === 0 || kept.has(at - 1) ? GAP : ""));
  return shown.join("").trimEnd();
}

/** Short texts get all that they need, and long ones share the rest. */
export function sharesOf(texts: readonly string[], tokensMax: number): number[] {
  const shares = texts.map(estimateTokens);
  const bySize = shares.map((size, at) => ({ size, at })).sort((a, b) => a.size - b.size);
  let left = Math.max(0, tokensMax);
  for (const [n, { size, at }] of bySize.entries()) {
    const share = Math.min(size, Math.floor(left / (bySize.length - n)));
    shares[at] = share;
    left -= share;
  }
  return shares;
}

/** A model that cannot read on is not shown references: it would only repeat them. */
export function render({ from, type, body, references }: AgentMessage, canRead: boolean): string {
  const [reference] = canRead ? references : [];
  if (type === "update") return reference ? `New in the workspace, from ${from}: ${reference}\n\n` : "";
  const whole = reference ? `. All of it is ${reference}: use read_result, or the argument "{{${reference}}}"` : "";
  return `From ${from}${references.length > 0 ? `, in part${whole}` : ""}:\n"""\n${body}\n"""\n\n`;
}
