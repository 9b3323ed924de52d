/** Answers a plain question by quoting the note or the passage that surely has the answer. */
import { hasRemote } from "../../llm/remote/slots.js";
import { type Plan, Planner } from "../../understand/plan.js";
import type { Memory } from "../memory.js";
import type { Heard, Recollection } from "../parts.js";
import { isIdeographic, termsOf } from "../search/terms.js";
import { type Grammar, grammarsOf } from "./grammar.js";
import { RECALL, SEARCH } from "./orders.js";

const CANDIDATES_MAX = 12;
/** If more notes fit equally well, the question was too vague. */
const QUOTED_MAX = 2;

interface Question {
  text: string;
  terms: string[];
  grammar: Grammar;
}

/** Pairs of Chinese characters may straddle two words, so only the single ones have to be found. */
function wordsOf(text: string, grammar: Grammar): string[] {
  const terms = termsOf(grammar.without("light", text));
  return [...new Set(terms.filter((term) => !isIdeographic(term) || term.length === 1))];
}

function questionIn({ text: sentence, scene }: Heard): Question | undefined {
  for (const grammar of grammarsOf(scene.languages)) {
    const text = grammar.match("question", sentence)?.text;
    if (!text) continue;
    const terms = wordsOf(text, grammar);
    return terms.length > 0 && !grammar.has("live", text) ? { text, terms, grammar } : undefined;
  }
  return undefined;
}

/** How many words of a note's subject the question lacks. Undefined if the note is no answer to it. */
function distanceOf({ text: note }: Recollection, { text, terms, grammar }: Question): number | undefined {
  const held = termsOf(note);
  if (!terms.every((term) => held.includes(term))) return undefined;
  const [isWhere, isWhen] = [grammar.has("where", text), grammar.has("when", text)];
  if ((isWhere && !grammar.has("place", note)) || (isWhen && !grammar.has("time", note))) return undefined;
  const at = grammar.indexOf("copula", note);
  const subject = at === -1 ? note : note.slice(0, at);
  const named = wordsOf(subject, grammar);
  const unasked = named.filter((term) => !terms.includes(term)).length;
  // "What is in the shed?" asks for the subject itself. "Where is the shed?" is not answered by what is in it.
  if (unasked === named.length) return isWhere || isWhen || terms.length < 2 ? undefined : unasked;
  // "Anna's birthday" is not "my birthday", and one word in common is too little for an open question.
  const isExacting = (at !== -1 && grammar.has("owner", subject)) || (terms.length < 2 && !isWhere && !isWhen);
  return isExacting && unasked > 0 ? undefined : unasked;
}

async function candidates(
  name: "notes" | "knowledge",
  question: Question,
  heard: Heard,
  memory: Memory,
): Promise<Recollection[]> {
  if (!memory.has(name)) return [];
  const { registry, toolbox } = memory.parts;
  const tool = name === "notes" ? RECALL : SEARCH;
  await registry.update(tool);
  if (!toolbox.usableBy(heard.caller).some((each) => each.name === tool)) return [];
  const { text, grammar } = question;
  const caller = { ...heard.caller, language: grammar.code };
  const options = { caller, signal: heard.signal, count: CANDIDATES_MAX, by: "keywords" } as const;
  return (await memory[name]()).recall(grammar.without("light", text), options);
}

function fromNotes(notes: Recollection[], question: Question): Partial<Plan> | undefined {
  const distances = notes.map((note) => distanceOf(note, question) ?? Number.POSITIVE_INFINITY);
  const least = Math.min(Number.MAX_SAFE_INTEGER, ...distances);
  const best = notes.filter((_, n) => distances[n] === least);
  if (best.length === 0 || best.length > QUOTED_MAX) return undefined;
  // Only a call marks the chat as having read text from outside.
  if (best.some(({ untrusted }) => untrusted)) return { calls: [{ name: RECALL, args: { query: question.text } }] };
  return { text: best.map(({ text, source }) => question.grammar.say("note", { text, source })).join(" ") };
}

function fromPassage(passage: Recollection | undefined, { text, terms }: Question): Partial<Plan> | undefined {
  if (!passage) return undefined;
  const [held, headed] = [termsOf(passage.text), termsOf(passage.source)];
  // A single word must be a code, such as E24, or head the section.
  const isTelling = terms.length > 1 || terms.some((term) => /\d/.test(term) || headed.includes(term));
  const isSure = isTelling && terms.every((term) => held.includes(term) || headed.includes(term));
  return isSure ? { calls: [{ name: SEARCH, args: { query: text } }] } : undefined;
}

export async function answer(heard: Heard, memory: Memory): Promise<Plan | undefined> {
  const question = heard.plain?.question ? undefined : questionIn(heard);
  if (!question) return undefined;
  let plan = fromNotes(await candidates("notes", question, heard, memory), question);
  // A remote model puts a passage to better use. A small one would make things up.
  if (!plan && !hasRemote(memory.parts.config))
    plan = fromPassage((await candidates("knowledge", question, heard, memory))[0], question);
  return plan && new Planner(heard.scene.home, question.grammar.code).of(plan);
}
