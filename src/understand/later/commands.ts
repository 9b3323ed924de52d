/** Commands with a time before or after them. */
import { DEVICE_SET } from "../../home/select.js";
import type { ToolCall } from "../../toolbox/tool.js";
import { type Plan, Planner } from "../plan.js";
import { reflex } from "../reflex.js";
import type { Scene } from "../scene.js";
import { callsOf, type Order, oppositeOf } from "./calls.js";
import { type Context, planOf, refusal, scheduling } from "./context.js";
import type { Step } from "./forms.js";
import { isTime, type Marked, type Word } from "./marked.js";
import { has, type Moment, momentsOf } from "./moment.js";
import { readSteps, stepsOf } from "./steps.js";
import type { Timing } from "./timing.js";

const PARTS_MAX = 6;
const ANCHOR = /^<(in|every|for|until|at|sun|after|part)=/;

export const isBareHour = ({ word }: Word): boolean => /^<at=\d+>$/.test(word);

export function clausesOf(marked: Marked): Word[][] {
  const clauses: Word[][] = [];
  for (const [n, word] of marked.words.entries())
    n === 0 || marked.isBreak(n) ? clauses.push([word]) : clauses.at(-1)?.push(word);
  return clauses;
}

/** Clauses with no time go with the time that follows them, unless the sentence puts its times first. */
function byTime(clauses: Word[][], times: readonly Word[]): Word[][] {
  const isTimed = (words: Word[]): boolean => words.some((word) => times.includes(word) && ANCHOR.test(word.word));
  const leads = isTimed(clauses[0] ?? []) && times.includes(clauses[0]?.[0] as Word);
  const parts: Word[][] = [];
  for (const [n, clause] of clauses.entries()) {
    const last = parts.at(-1);
    const isNew = !last || (isTimed(last) && (leads ? isTimed(clause) : clauses.slice(n).some(isTimed)));
    isNew ? parts.push([...clause]) : last.push(...clause);
  }
  return parts;
}

/** "Open it, then close it in an hour" starts now. "Shut the blind and the gate in an hour" does not. */
function startsNow(
  first: Word[],
  last: Word[],
  whole: Order | undefined,
  times: readonly Word[],
  marked: Marked,
): boolean {
  const calls = whole?.calls.map((call) => JSON.stringify(call)) ?? [];
  const isUndone = whole?.calls.some((call) => calls.includes(JSON.stringify(oppositeOf(call))));
  const isSetOff = marked.isJoiner(first.at(-1)) && times.includes(last[0] as Word) && !last.every(isTime);
  const isOwnLength = whole?.isMixed && times.every(({ word }) => word.startsWith("<for="));
  return Boolean(isUndone || isSetOff || isOwnLength || marked.match("now", first) || marked.match("then", first));
}

async function orderIn(text: string, isLasting: boolean, scene: Scene, context: Context): Promise<Order | undefined> {
  const { commands, lasting } = context.grammar.file;
  const rephrased = [...(isLasting ? lasting : []), ...commands].map(([from, to]) =>
    text.replace(new RegExp(from, "i"), to),
  );
  let refused: Plan | undefined;
  for (const words of new Set([...rephrased.filter((each) => each !== text), text])) {
    const plan = await context.read(words, scene);
    const { devices = [], wish } = plan?.question ?? {};
    const picked = context.pending.picks?.find((ids) => devices.some(({ id }) => ids.includes(id)) || ids.length === 1);
    if (wish && picked && plan) {
      const granted = new Planner(scene.home, plan.language).grant(
        picked.flatMap((id) => scene.home.get(id) ?? []),
        wish,
      );
      return { ...granted, calls: granted.calls.length > 0 ? [...plan.calls, ...granted.calls] : [] };
    }
    if (plan?.calls.length || plan?.question) return plan;
    refused ??= plan;
  }
  return refused;
}

/** In "turn the lamp on Monday", the word that begins the time is also the order's. */
function sharingOn(
  found: Plan | undefined,
  words: Word[],
  times: Word[],
  scene: Scene,
  marked: Marked,
): Plan | undefined {
  if (found?.calls.length || found?.question || marked.text.includes("?")) return found;
  const time = words.find((word) => times.includes(word) && /^on\s/i.test(marked.said([word])));
  const kept = words.map((word) => (word === time ? { ...word, to: word.from + "on".length } : word));
  const plan = time && reflex(marked.without(kept, times), scene);
  return (plan?.wish ?? plan?.question?.wish)?.verb === "on" ? plan : found;
}

/** A reading is kept only if it is asked to be told: "is the lamp on at 7?" schedules nothing. */
async function orderOf(
  words: Word[],
  times: Word[],
  { start, end }: Moment,
  scene: Scene,
  context: Context,
): Promise<Order | undefined> {
  const { marked } = context;
  const text = marked.without(marked.trimmed(words), times);
  const found = await orderIn(text, Boolean(end ?? start.for), scene, context);
  const plan = sharingOn(found, words, times, scene, marked);
  const { verb, items } = plan?.wish ?? plan?.question?.wish ?? {};
  // "Bread for Sunday" is an item.
  if (items && !has(start, "at", "in", "after", "every", "repeat", "sun")) return undefined;
  const isRead = verb === "read" || plan?.calls.some(({ name }) => name === "get_current_time");
  if (plan && (!isRead || plan.calls.some(({ name }) => name === DEVICE_SET))) return plan;
  const told = plan?.calls.length ? { steps: stepsOf(plan) } : readSteps(text, scene);
  const steps = told && "steps" in told ? told.steps : [];
  const order = (kept: Step[]): Order => ({ ...planOf(context, { devices: plan?.devices ?? [] }), steps: kept });
  if (steps.some((step) => "tool" in step && step.tool === DEVICE_SET)) return order(steps);
  const own = marked.trimmed(words.filter((word) => !times.includes(word)));
  // "Tell me the weather at 7" may be about the forecast.
  const isFirm = plan !== undefined || times.includes(words[0] as Word);
  const isWanted = has(start, "repeat", "every") || (has(start, "at", "in", "after", "sun") && isFirm);
  return isWanted && marked.match("telling", own) ? order(steps.length > 0 ? steps : [{ ask: text }]) : undefined;
}

/** The answer brings the whole sentence back, so no part of it is kept or done now. */
function askingAbout(
  order: Order,
  question: NonNullable<Plan["question"]>,
  times: Word[],
  { marked, pending }: Context,
): Plan {
  const said = marked
    .without(
      marked.words,
      marked.words.filter((word) => !times.includes(word)),
    )
    .replace(/\?$/, "");
  const text = question.isProposal ? order.text?.replace(/\?$/, () => ` (${said})?`) : order.text;
  return {
    ...order,
    text,
    calls: [],
    wish: undefined,
    question: { ...question, wish: { ...question.wish, later: pending } },
  };
}

/** All of it is scheduled or none. */
async function planOfParts(
  parts: Word[][],
  times: Word[],
  context: Context,
): Promise<(Plan & { whole?: Order }) | undefined> {
  const moments =
    parts.length <= PARTS_MAX ? momentsOf(parts.map((part) => part.filter((word) => times.includes(word)))) : undefined;
  if (!moments) return undefined;
  const [calls, timings, orders]: [ToolCall[], Timing[], Order[]] = [[], [], []];
  for (const [n, moment] of moments.entries()) {
    const [words = [], previous] = [parts[n], orders.at(-1)];
    const scene = previous
      ? { ...context.scene, recent: previous.devices.map(({ id }) => id), wish: previous.wish }
      : context.scene;
    const isBare = context.marked.trimmed(words).every((word) => times.includes(word));
    const order = isBare ? previous : await orderOf(words, times, moment, scene, context);
    if (!order) return undefined;
    const { question, steps = order.calls } = order;
    if (steps.length === 0 && !question) return order;
    const made = callsOf(order, moment, { ...context, afterMs: timings.at(-1)?.firstMs });
    if (!made || "problem" in made) return made && refusal(context, made);
    if (question) return askingAbout(order, question, times, context);
    orders.push(order);
    calls.push(...made.calls);
    timings.push(...made.timings);
  }
  const devices = [...new Set(orders.flatMap((order) => order.devices))];
  return {
    ...scheduling(context, calls, timings),
    devices,
    isLoose: orders.some(({ isLoose }) => isLoose),
    whole: orders[0],
  };
}

async function planWith(times: Word[], context: Context): Promise<Plan | undefined> {
  const { marked } = context;
  const clauses = clausesOf(marked);
  const parts = byTime(clauses, times);
  const hasOrders = parts.filter((part) => !marked.trimmed(part).every(isTime)).length > 1;
  const { whole, ...plan } = (!hasOrders && (await planOfParts([marked.words], times, context))) || {
    calls: undefined,
  };
  if (parts.length > 1 && !plan.calls) return planOfParts(parts, times, context);
  const at = clauses.findIndex((clause) => clause.some((word) => times.includes(word)));
  const [first, rest] = [clauses.slice(0, at).flat(), clauses.slice(at).flat()];
  const split =
    at > 0 && startsNow(first, rest, whole, times, marked)
      ? await planOfParts([first, rest], times, context)
      : undefined;
  return split ?? (plan.calls && (plan as Plan));
}

/** A bare "at 20" may be a level, so the sentence is also read without each of those. */
export async function commandPlan(context: Context): Promise<Plan | undefined> {
  const times = context.marked.words.filter(isTime);
  const levels = times.filter(isBareHour).sort((a, b) => Number(b.word.slice(4, -1)) - Number(a.word.slice(4, -1)));
  let refused: Plan | undefined;
  for (const kept of [times, ...levels.slice(0, 2).map((level) => times.filter((word) => word !== level))]) {
    const plan = kept.length > 0 ? await planWith(kept, context) : undefined;
    if (plan?.calls.length || plan?.question) return plan;
    refused ??= plan;
  }
  return refused;
}
