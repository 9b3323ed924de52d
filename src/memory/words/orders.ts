import type { KnownDevice } from "../../home/home.js";
import { orderOf } from "../../llm/order.js";
import type { ToolCall } from "../../toolbox/tool.js";
import { type Plan, Planner } from "../../understand/plan.js";
import { reflex } from "../../understand/reflex.js";
import type { Scene } from "../../understand/scene.js";
import type { Memory } from "../memory.js";
import type { Heard } from "../parts.js";
import { type Frame, type Grammar, grammarsOf, type Match, ORDERS } from "./grammar.js";

export const REMEMBER = "memory_remember";
export const RECALL = "memory_recall";
export const FORGET = "memory_forget";
export const SEARCH = "knowledge_search";

/** "Note down milk" is for a list, if the home has one. */
const ITEM_WORDS_MAX = 4;
const QUOTED = /["“„«](.+)["”“»]/s;

/** What a sentence asks of notes or documents, going by its words alone. */
export interface Order extends Match {
  frame: Frame;
  grammar: Grammar;
}

export function orderIn(sentence: string, codes: readonly string[] = ["en"]): Order | undefined {
  for (const grammar of grammarsOf(codes).filter((each) => each.isCued(sentence))) {
    for (const frame of ORDERS) {
      const match = grammar.match(frame, sentence);
      if (!match) continue;
      if (frame === "pass") return undefined;
      const isStatement = grammar.has("statement", match.text);
      // "Remember that song?"
      const isAsked = (frame === "remember" || frame === "jot") && /^[?？]/.test(match.end) && !isStatement;
      return { ...match, grammar, frame: isAsked ? "recall" : frame === "jot" && isStatement ? "remember" : frame };
    }
  }
  return undefined;
}

/** The call that the words spell out, if they do. */
export function callOf({ frame, text, end, of }: Order): ToolCall | undefined {
  const query = text ? { query: text } : {};
  if (frame === "remember" || frame === "jot" || frame === "both")
    return { name: REMEMBER, args: { text: text + end } };
  if (frame === "recall" || frame === "know") return { name: RECALL, args: query };
  if (frame === "forget" || frame === "dismiss") return { name: FORGET, args: query };
  if (frame === "clear") return { name: FORGET, args: { all: true } };
  return frame === "manual" ? { name: SEARCH, args: { query: of ? `${of} ${text}` : text } } : undefined;
}

/** "Forget that" means the note that was just made or quoted. At any other time it only cancels. */
function takingBack({ called, undo = [], said = "" }: Scene, grammar: Grammar): ToolCall[] {
  if (called === REMEMBER && undo.length > 0) return [...undo];
  const query = QUOTED.exec(said)?.[1];
  const [opening = ""] = grammar.say("note").split("{");
  return query && (called === REMEMBER || said.startsWith(opening)) ? [{ name: FORGET, args: { query } }] : [];
}

const isList = ({ kind }: KnownDevice): boolean => kind === "todo";

/** Whether the words are as likely meant for a device or a list. */
function isHomes({ frame, text, grammar }: Order, { plain, scene }: Heard): boolean {
  const hasList = scene.home.devices.some(isList);
  if (frame === "dismiss") return Boolean(plain?.calls.length);
  if (frame === "remember" || frame === "both") return hasList && grammar.has("shopping", text);
  const isItem = frame === "jot" && hasList && text.split(/\s+/).length <= ITEM_WORDS_MAX;
  return isItem || Boolean(plain?.devices.some(isList));
}

/** "What do you know about Rome?" is for a model and "forget the milk" for a list, unless a note has it. */
function needsNote({ frame, grammar, text }: Order, { home }: Scene, memory: Memory): boolean {
  if (frame === "dismiss") return home.devices.some(isList);
  return frame === "know" && !grammar.has("own", text) && orderOf(memory.parts.config, {}).length > 0;
}

async function hasAny(name: "notes" | "knowledge", query: string, heard: Heard, memory: Memory): Promise<boolean> {
  if (!memory.has(name)) return false;
  const { caller, signal } = heard;
  return query === "" || (await (await memory[name]()).recall(query, { caller, signal, count: 1 })).length > 0;
}

/** A request before the note is carried out only if reflex can read it apart from the note. */
function withFirst(first: string, plan: Plan, grammar: Grammar, scene: Scene): Plan {
  const own = reflex(first, scene);
  if (!own?.calls.length || own.question) return { ...plan, text: grammar.say("unread", { said: first }) };
  return { ...own, calls: [...own.calls, ...plan.calls] };
}

export async function readOrder(heard: Heard, memory: Memory): Promise<Plan | undefined> {
  const order = orderIn(heard.text, heard.scene.languages);
  if (!order || isHomes(order, heard)) return undefined;
  if (order.frame !== "chore") return planOf(order, heard, memory);
  return heard.plain?.calls.length ? undefined : (await import("./chore.js")).remind(order, heard, memory.parts);
}

async function planOf(order: Order, heard: Heard, memory: Memory): Promise<Plan | undefined> {
  const { scene } = heard;
  const { frame, grammar, text, first } = order;
  const planner = new Planner(scene.home, grammar.code);
  const call = callOf(order);
  const calls = frame === "last" ? takingBack(scene, grammar) : call ? [call] : [];
  if (calls.length === 0 && frame !== "empty") return undefined;

  const unit = frame === "manual" ? "knowledge" : "notes";
  const isMissing = async (): Promise<boolean> => !(await hasAny(unit, text, heard, memory));
  if (needsNote(order, scene, memory) && (await isMissing())) return undefined;
  // A node keeps its own notes, so they outlast the link. Its hub is asked for what it lacks.
  const isLookup = call !== undefined && call.name !== REMEMBER && frame !== "clear";
  const isHubs = scene.hasHub && (!memory.isOn(unit) || (isLookup && (await isMissing())));
  const lacks = isHubs ? "device" : undefined;
  if (!memory.isOn(unit)) return planner.of({ text: grammar.say(unit === "notes" ? "off" : "noDocuments"), lacks });
  const plan = planner.of({ calls, lacks, text: frame === "empty" ? grammar.say("what") : undefined });
  return first ? withFirst(first, plan, grammar, scene) : plan;
}
