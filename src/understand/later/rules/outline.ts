import type { When } from "../forms.js";
import { type Now, readDuration, readWhen } from "../when.js";
import type { Found, Grammar } from "./grammar.js";
import type { Problem } from "./subject.js";
import { type Window, windowOf } from "./windows.js";

const WORDS_MAX = 64;
const TIME_WORDS_MAX = 12;
const OUTLINES_MAX = 16;
/** A quotation is one word, and so is each Chinese character. */
const WORD = /"[^"]*"\S*|“[^”]*”|[\u3040-\u9fff][，。：]?|[^\s\u3040-\u9fff]+/g;

export interface Clause {
  /** `when`, `if` or `unless`, or `and` for the same as the clause before. */
  role?: string;
  /** The ways to read what it says of a device, a topic, a webhook or the sun. `heldS` is for how long. */
  facts?: Found[];
  window?: Window | Problem;
  time?: { when: When; reading?: string } | Problem;
  isFirst?: boolean;
  /** "Five minutes after the door closes". */
  delayS?: number;
}

/** A sentence as clauses around what is to be done. Nothing in it has been looked up in the home. */
export interface Outline {
  before: Clause[];
  action: string;
  after: Clause[];
}

export const trimmed = (text: string): string => text.replace(/^[\s,，:：;—–-]+|[\s,，:：;—–.。!！?？-]+$/g, "");

function factsIn(words: string, grammar: Grammar): Found[] {
  const held: Found[] = grammar.all("held", words).flatMap(({ start = "", span = "", end = "" }) => {
    const heldS = readDuration(span, grammar.code);
    return heldS
      ? grammar.all("fact", `${start} ${end}`.trim()).map((fact) => ({ ...fact, heldS: String(heldS) }))
      : [];
  });
  return [...held, ...grammar.all("fact", words)].filter(({ subject, where }) => !/[,，]/.test(`${subject}${where}`));
}

function clauseOf(text: string, grammar: Grammar, now: Now | undefined): Clause | undefined {
  const windowIn = (words: string): Clause["window"] =>
    grammar.all("window", words).flatMap((found) => windowOf(found, grammar) ?? [])[0];
  // "After sunset" opens no clause, though "after the door shuts" does.
  const { role, body = text, delay } = (!windowIn(text) && grammar.first("clause", text)) || {};
  const window = windowIn(body);
  if (window && !delay) return { role, window };
  const facts = role && !grammar.first("dangling", body) ? factsIn(body, grammar) : [];
  const delayS = delay ? readDuration(delay, grammar.code) : undefined;
  // Five minutes after the motion stops, there should still be none.
  if (delayS && facts[0]?.each !== undefined)
    return { role, facts: facts.map((fact) => ({ ...fact, heldS: String(delayS) })) };
  if (facts.length > 0 && (!delay || delayS)) return { role, facts, delayS };
  const time = now && !role && grammar.first("timely", text) ? readWhen(text, now) : undefined;
  return time && { time };
}

/** The ways to cut a sentence up, with those first that leave the least to its action. */
export function outlinesOf(text: string, grammar: Grammar, now: Now): Outline[] {
  const words = [...text.matchAll(WORD)];
  const count = words.length;
  if (count > WORDS_MAX) return [];
  const between = (from: number, to: number): string => trimmed(text.slice(words[from]?.index, words[to]?.index));
  const clauseAt = (from: number, to: number): Clause | undefined => {
    const clause = clauseOf(between(from, to), grammar, to - from <= TIME_WORDS_MAX ? now : undefined);
    return clause && { ...clause, isFirst: from === 0 };
  };
  /** For each place, the ways to read all before it as clauses, and all after it. */
  const heads = new Map<number, Clause[][]>([[0, [[]]]]);
  const tails = new Map<number, Clause[][]>([[count, [[]]]]);
  const extend = (runs: typeof heads, at: number, more: Clause[][]): void => {
    if (more.length > 0) runs.set(at, [...(runs.get(at) ?? []), ...more].slice(0, OUTLINES_MAX));
  };
  for (let step = 1; step < count; step++) {
    for (const [from, runs] of [...heads]) {
      const clause = clauseAt(from, step);
      extend(heads, step, clause ? runs.map((run) => [...run, clause]) : []);
    }
    for (const [to, runs] of [...tails]) {
      const clause = clauseAt(count - step, to);
      extend(tails, count - step, clause ? runs.map((run) => [clause, ...run]) : []);
    }
  }
  const cuts = [...heads.keys()].flatMap((from) => [...tails.keys()].flatMap((to) => (from < to ? { from, to } : [])));
  return cuts
    .sort((a, b) => a.to - a.from - (b.to - b.from))
    .flatMap(({ from, to }) => {
      const action = between(from, to);
      const around = (heads.get(from) ?? []).flatMap((before) =>
        (tails.get(to) ?? []).map((after) => ({ before, after })),
      );
      const sizeOf = ({ before, after }: (typeof around)[number]): number => before.length + after.length;
      return around
        .sort((a, b) => sizeOf(b) - sizeOf(a))
        .slice(0, OUTLINES_MAX)
        .map((each) => ({ ...each, action }));
    });
}
