/**
 * BM25 over flat arrays of hashed terms. There is no inverted index to keep up: a typed array's `indexOf` is native
 * code, and runs through a million terms in a millisecond.
 */
import { hash } from "node:crypto";
import { crc32 } from "node:zlib";
import { isIdeographic, termsOf } from "./terms.js";

/** What stands for the texts of a group. Text `n` has the terms from `starts[n]` up to `starts[n + 1]`. */
export interface Digest {
  keys: Float64Array;
  starts: Uint32Array;
  terms: Int32Array;
}

/** For each text of all the digests, one after another. */
interface Matches {
  /** BM25, as a share of what a text of the usual length with each of the query's terms would get. */
  scores: Float32Array;
  /** The share of the query's terms that it has. */
  coverage: Float32Array;
  /** 1 if the query asks about "Maya's" something, and it does not name Maya. */
  misses: Uint8Array;
}

const K1 = 0.6;
const B = 0.4;
/** As if there were this many other texts, so that a word in two notes of three still counts as rare. */
const UNSEEN_TEXTS = 100;
const QUERY_TERMS_MAX = 64;
const OWNER = /(?<= )[A-Z][a-zß-ÿ]+(?=['’]s )/g;

/** 52 bits, which a number holds exactly. */
export const keyOf = (text: string): number => Number.parseInt(hash("sha1", text).slice(0, 13), 16);

const codeOf = (term: string): number => crc32(term) | 0;

/** The terms of texts that `before` has are copied from it, so a group that gains a line costs little. */
export function digest(texts: readonly string[], before?: Digest): Digest {
  const keys = new Float64Array(texts.length);
  const starts = new Uint32Array(texts.length + 1);
  let terms = new Int32Array((before?.terms.length ?? 0) + 256);
  let [end, expected] = [0, 0];
  texts.forEach((text, position) => {
    const key = keyOf(text);
    const old = before?.keys.subarray(expected, expected + 256).indexOf(key) ?? -1;
    if (old >= 0) expected += old + 1;
    const own =
      before && old >= 0
        ? before.terms.subarray(before.starts[expected - 1], before.starts[expected])
        : termsOf(text).map(codeOf);
    if (end + own.length > terms.length) {
      const full = terms;
      terms = new Int32Array(2 * (end + own.length));
      terms.set(full);
    }
    terms.set(own, end);
    end += own.length;
    keys[position] = key;
    starts[position + 1] = end;
  });
  return { keys, starts, terms: terms.slice(0, end) };
}

type Visit = (at: number, count: number, length: number) => void;

/** Calls back for each text that has the term, with its place among the texts of all the digests. */
function eachWith(digests: readonly Digest[], code: number, visit: Visit): void {
  let first = 0;
  for (const { keys, starts, terms } of digests) {
    let position = 0;
    for (let at = terms.indexOf(code); at >= 0; ) {
      for (let last = keys.length - 1; position < last; ) {
        const middle = (position + last) >> 1;
        if ((starts[middle + 1] ?? 0) > at) last = middle;
        else position = middle + 1;
      }
      const end = starts[position + 1] ?? 0;
      let count = 0;
      for (; at >= 0 && at < end; at = terms.indexOf(code, at + 1)) count++;
      visit(first + position, count, end - (starts[position] ?? 0));
    }
    first += keys.length;
  }
}

export function match(query: string, digests: readonly Digest[], total: number): Matches {
  const [scores, coverage] = [new Float32Array(total), new Float32Array(total)];
  const terms = [...new Set(termsOf(query))].slice(0, QUERY_TERMS_MAX);
  const usualLength = digests.reduce((sum, { terms }) => sum + terms.length, 0) / total;
  const weighted = terms.map((term) => {
    const code = codeOf(term);
    let holders = 0;
    eachWith(digests, code, () => holders++);
    // A pair of characters that no text has most likely straddles two words.
    const share = holders === 0 && isIdeographic(term) && term.length > 1 ? 0.2 : 1;
    return { code, share, weight: share * Math.log(1 + (total + UNSEEN_TEXTS) / (holders + 1)) };
  });
  const allWeight = weighted.reduce((sum, { weight }) => sum + weight, 0);
  const allShares = weighted.reduce((sum, { share }) => sum + share, 0);
  for (const { code, weight } of weighted) {
    eachWith(digests, code, (at, count, length) => {
      const saturated = (count * (K1 + 1)) / (count + K1 * (1 - B + (B * length) / usualLength));
      scores[at] = (scores[at] ?? 0) + (weight / allWeight) * saturated;
      coverage[at] = (coverage[at] ?? 0) + 1 / allShares;
    });
  }
  const owners = termsOf(query.match(OWNER)?.join(" ") ?? "");
  const misses = new Uint8Array(total).fill(owners.length > 0 ? 1 : 0);
  for (const owner of owners) eachWith(digests, codeOf(owner), (at) => misses.fill(0, at, at + 1));
  return { scores, coverage, misses };
}
