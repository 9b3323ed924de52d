/** Answers a plain question by quoting a note or a passage, and takes a plain correction of a note. */
import { orderOf } from "../../llm/order.js";
import { hasRemote } from "../../llm/remote/slots.js";
import { type Plan, Planner } from "../../understand/plan.js";
import type { Memory } from "../memory.js";
import { against } from "../notes/facts.js";
import type { Heard, Recollection } from "../parts.js";
import { termsOf } from "../search/terms.js";
import { type Grammar, grammarsOf, lacking, tellingTerms } from "./grammar.js";
import { RECALL, REMEMBER, SEARCH } from "./orders.js";

const CANDIDATES_MAX = 12;
/** If more notes fit equally well, the question was too vague. */
const QUOTED_MAX = 2;

interface Question {
  text: string;
  terms: string[];
  grammar: Grammar;
}

type Find = (name: "notes" | "knowledge", by?: "keywords") => Promise<Recollection[]>;

function finder({ text, grammar }: Question, { caller, signal }: Heard, memory: Memory): Find {
  return async (name, by) => {
    if (!memory.has(name)) return [];
    const { registry, toolbox } = memory.parts;
    const tool = name === "notes" ? RECALL : SEARCH;
    await registry.update(tool);
    if (!toolbox.usableBy(caller).some((each) => each.name === tool)) return [];
    const options = { caller: { ...caller, language: grammar.code }, signal, count: CANDIDATES_MAX, by };
    return (await memory[name]()).recall(by ? grammar.without("light", text) : text, options);
  };
}

/** How many words of a note's subject the question lacks. Undefined if the note is no answer to it. */
function distanceOf({ text: note, isDoubtful }: Recollection, { text, terms, grammar }: Question): number | undefined {
  const [isWhere, isWhen] = [grammar.has("where", text), grammar.has("when", text)];
  if (isDoubtful || (isWhere && !grammar.has("place", note)) || (isWhen && !grammar.has("time", note)))
    return undefined;
  const at = grammar.indexOf("copula", note);
  const subject = at === -1 ? note : note.slice(0, at);
  const named = tellingTerms(subject, grammar);
  const unasked = named.filter((term) => !terms.includes(term)).length;
  // "What is in the shed?" asks for the subject itself. "Where is the shed?" is not answered by what is in it.
  if (unasked === named.length) return isWhere || isWhen || terms.length < 2 ? undefined : unasked;
  // "Anna's birthday" is not "my birthday", and one word in common is too little for an open question.
  const isExacting = (at !== -1 && grammar.has("owner", subject)) || (terms.length < 2 && !isWhere && !isWhen);
  return isExacting && unasked > 0 ? undefined : unasked;
}

async function sure(question: Question, find: Find, memory: Memory): Promise<Partial<Plan> | undefined> {
  const { text: query, terms, grammar } = question;
  const notes = await find("notes", "keywords");
  const distances = notes.map((note) => distanceOf(note, question) ?? Number.POSITIVE_INFINITY);
  const least = Math.min(Number.MAX_SAFE_INTEGER, ...distances);
  const best = notes.filter((_, n) => distances[n] === least);
  if (best.length > 0 && best.length <= QUOTED_MAX)
    return { text: best.map(({ text, source }) => grammar.say("note", { text, source })).join(" ") };
  // A remote model puts a passage to better use. A small one would make things up.
  if (hasRemote(memory.parts.config)) return undefined;
  const passage = (await find("knowledge", "keywords")).find(({ isDoubtful }) => !isDoubtful);
  // A single word must be a code, such as E24, or head the section.
  const isTelling = passage && (terms.length > 1 || /\d/.test(terms.join()) || !lacking(terms, passage.source)[0]);
  return isTelling ? { calls: [{ name: SEARCH, args: { query } }] } : undefined;
}

/** "The car key" is another thing than a text's "key", and so is not even close. */
function asksForAnother({ text, grammar }: Question, found: string): boolean {
  const words = grammar.without("light", text).split(" ").map(termsOf);
  const isHeld = words.map((terms) => (terms.length > 0 ? lacking(terms, found).length === 0 : undefined));
  return isHeld.some((is, n) => is === false && isHeld[n + 1]);
}

/** For a question in other words, which would else go to a small model or to none. */
async function closest(question: Question, find: Find, memory: Memory): Promise<Partial<Plan> | undefined> {
  const { text: query, terms, grammar } = question;
  const hasModel = orderOf(memory.parts.config, {}).length > 0;
  const isPersonal = grammar.has("asker", query);
  const isClose = ({ text, source }: Recollection): boolean => !asksForAnother(question, `${text} ${source}`);
  // "How do I clean suede?" is for a model, whatever a manual has on cleaning.
  const [note] = hasModel && !isPersonal ? [] : await find("notes");
  const [passage] = hasModel && !grammar.has("definite", query) ? [] : await find("knowledge");
  if (note && isClose(note) && note.relevance >= (passage?.relevance ?? 0))
    return { text: grammar.say("closest", { text: note.text, source: note.source }) };
  // With keywords alone, "descale the iron" is half of what the kettle's manual has.
  if (passage && isClose(passage) && (hasModel || terms.length > 2))
    return { calls: [{ name: SEARCH, args: { query } }] };
  return !hasModel && (isPersonal || memory.has("knowledge")) ? { text: grammar.say("nothing") } : undefined;
}

/** "Actually, the gate code is 9020" is a note only if it overrules one. */
async function amend({ text }: Question, find: Find): Promise<Partial<Plan> | undefined> {
  const relationTo = against(text);
  const isNews = (await find("notes", "keywords")).some((note) => relationTo(note.text) === "conflict");
  return isNews ? { calls: [{ name: REMEMBER, args: { text } }] } : undefined;
}

function questionIn(frame: "question" | "amend", { text: said, scene }: Heard): Question | undefined {
  for (const grammar of grammarsOf(scene.languages)) {
    const text = grammar.match(frame, said)?.text;
    if (text) return { text, terms: tellingTerms(text, grammar), grammar };
  }
  return undefined;
}

export async function answer(heard: Heard, memory: Memory): Promise<Plan | undefined> {
  const { text, scene, plain, isLast } = heard;
  const asked = questionIn("question", heard);
  const said = asked ?? (isLast && !/[?？]/.test(text) ? questionIn("amend", heard) : undefined);
  if (!said?.terms.length || plain?.question) return undefined;
  const hasStronger = scene.hasHub || hasRemote(memory.parts.config);
  if (asked && (asked.grammar.has("live", asked.text) || (isLast && hasStronger))) return undefined;
  const plan = await (asked ? (isLast ? closest : sure) : amend)(said, finder(said, heard, memory), memory);
  return plan && new Planner(scene.home, said.grammar.code).of(plan);
}
