/** Plan validation: from steps as a person or a model wrote them, to a graph that can be run. */
import { MoteError, messageOf } from "../../kernel/errors.js";
import { isRecord } from "../../kernel/json.js";
import { clip, listOf } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import type { TaskParts } from "../parts.js";
import { keepSteps } from "../steps.js";
import type { DraftStep, PlanStep } from "./format.js";
import { GoalReader, type Stage } from "./goal.js";

/** `{{id}}` stands for that step's result. */
const REFERENCE = /\{\{(?:steps\.)?([\w.-]+?)(?:\.(?:result|output))?\}\}/g;

export type Node = Omit<DraftStep, "id" | "needs"> & { id: string; needs: string[] };

const refusal = (why: string): MoteError => new MoteError("invalid", `The plan is refused: ${why}`);

export function referencesOf({ args, say, do: words }: DraftStep): string[] {
  return [...JSON.stringify([args, say, words]).matchAll(REFERENCE)].map(([, id = ""]) => id);
}

/** Results go only into strings, and are not searched for references themselves. */
export function fillIn(value: unknown, textOf: (id: string) => string): unknown {
  if (typeof value === "string") return value.replace(REFERENCE, (_, id: string) => textOf(id));
  if (Array.isArray(value)) return value.map((each) => fillIn(each, textOf));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, fillIn(each, textOf)]));
}

function requireAcyclic(nodes: readonly Node[]): void {
  const needsOf = new Map(nodes.map(({ id, needs }) => [id, needs]));
  const cleared = new Set<string>();
  const visit = (id: string, path: string[]): void => {
    if (path.includes(id)) throw refusal(`it has a cycle: ${[...path.slice(path.indexOf(id)), id].join(" needs ")}.`);
    if (cleared.has(id)) return;
    for (const need of needsOf.get(id) ?? []) {
      if (!needsOf.has(need)) throw refusal(`step ${id} needs the unknown step "${clip(need, 64)}".`);
      visit(need, [...path, id]);
    }
    cleared.add(id);
  };
  for (const { id } of nodes) visit(id, []);
}

export function requireShort(steps: readonly unknown[], { config }: TaskParts): void {
  if (steps.length <= config.TASK_STEPS_MAX) return;
  throw refusal(`it is too long: it has more than ${config.TASK_STEPS_MAX} steps (TASK_STEPS_MAX).`);
}

/** Numbers the steps that have no id, and checks the graph. */
export function graphOf(drafts: readonly DraftStep[]): Node[] {
  const nodes = drafts.map((draft, n) => {
    const needs = [...(draft.needs ?? []).map(String), ...referencesOf(draft)];
    return { ...draft, id: String(draft.id ?? n + 1), needs: [...new Set(needs)] };
  });
  for (const [n, { id, tool, args, do: words, agent, wait_s, say }] of nodes.entries()) {
    if (nodes.findIndex((other) => other.id === id) < n) throw refusal(`two steps have the id "${id}".`);
    const isOne = [tool, words, wait_s, say].filter((each) => each !== undefined).length === 1;
    if (!isOne || (agent && !words) || (args !== undefined && !tool)) {
      throw refusal(`step ${id} must have just one of tool (with args), do (with or without agent), wait_s and say.`);
    }
  }
  requireAcyclic(nodes);
  return nodes;
}

export function chain(stages: readonly Stage[]): Node[] {
  const nodes: Node[] = [];
  let needs: string[] = [];
  for (const stage of stages) {
    const fresh = stage.map((step, n) => ({ ...step, id: String(nodes.length + n + 1), needs }));
    nodes.push(...fresh);
    needs = fresh.map(({ id }) => id);
  }
  return nodes;
}

/** Puts a graph in one step's place. Its last step takes over the id, so that `{{id}}` still means the result. */
export function splice<Each extends Pick<Node, "id" | "needs">>(
  nodes: readonly Each[],
  old: Each,
  fresh: readonly Each[],
): Each[] {
  const ends = fresh.filter(({ id }) => !fresh.some(({ needs }) => needs.includes(id)));
  const names = new Map<string, string>();
  let serial = 0;
  for (const { id } of fresh.filter((node) => node !== ends.at(-1))) {
    while (nodes.some((node) => node.id === `${old.id}.${serial + 1}`)) serial++;
    names.set(id, `${old.id}.${++serial}`);
  }
  const renamed = (id: string): string => names.get(id) ?? old.id;
  const placed = fresh.map((node) => ({
    ...(fillIn(node, (id) => `{{${fresh.some((each) => each.id === id) ? renamed(id) : id}}}`) as Each),
    id: renamed(node.id),
    needs: node.needs.length > 0 ? node.needs.map(renamed) : old.needs,
  }));
  const widened = (needs: string[]): string[] =>
    needs.flatMap((id) => (id === old.id ? ends.map((end) => renamed(end.id)) : id));
  return nodes.flatMap((node) => (node.id === old.id ? placed : { ...node, needs: widened(node.needs) }));
}

function readerFor({ area, language, scope }: Partial<Caller>, { home, config }: TaskParts): GoalReader {
  const languages = config.LANGUAGES.toSorted((a, b) => Number(b === language) - Number(a === language));
  return new GoalReader({ home: home.within(scope), area, languages }, config.TASK_STEPS_MAX);
}

/** The plan as far as code can read it, from ready steps or else from the goal. */
export function draftPlan(
  source: string | readonly DraftStep[],
  caller: Pick<Caller, "area" | "language">,
  parts: TaskParts,
): Node[] {
  const reader = readerFor(caller, parts);
  if (typeof source !== "string") requireShort(source, parts);
  let nodes = typeof source === "string" ? chain(reader.read(source)) : graphOf(source);
  // Reflex never reads a result: a web page must not be able to give orders.
  const unread =
    typeof source === "string" ? [] : nodes.filter((node) => !node.agent && referencesOf(node).length === 0);
  for (const { id, do: words } of unread) {
    const old = nodes.find((node) => node.id === id);
    if (old && words) nodes = splice(nodes, old, chain(reader.read(words)));
  }
  requireShort(nodes, parts);
  return nodes;
}

function keepCall({ id, needs, tool = "", args = {} }: Node, caller: Caller, parts: TaskParts): PlanStep[] {
  try {
    return keepSteps([{ tool, args }], caller, parts).flatMap((kept) => ("tool" in kept ? { id, needs, ...kept } : []));
  } catch (error) {
    // An argument that is still to come can only be judged then, when nobody is there to approve.
    const isEarly = error instanceof MoteError && /\{\{|expected number, received string/.test(error.message);
    if (!isEarly || referencesOf({ args }).length === 0) throw refusal(`step ${id}: ${messageOf(error)}`);
    return [{ id, needs, tool, args, summary: `call ${tool}`, devices: [], risky: false, approved: false }];
  }
}

export function requireAgents(names: readonly string[], known: readonly string[]): void {
  const unknown = names.find((name) => !known.includes(name));
  const choices = `It has ${listOf(known) || "none"}, and mote doctor names any broken file`;
  if (unknown) throw refusal(`there is no agent "${unknown}" that it may use. ${choices}.`);
}

/** Judges each call as if it were made now, and binds it to its devices. Their tools must be loaded. */
export function keepPlan(nodes: readonly Node[], caller: Caller, parts: TaskParts): PlanStep[] {
  return nodes.flatMap((node): PlanStep[] => {
    const { id, needs, wait_s, say, agent } = node;
    if (wait_s !== undefined) return [{ id, needs, wait_s }];
    if (say !== undefined) return [{ id, needs, say }];
    return node.do === undefined ? keepCall(node, caller, parts) : [{ id, needs, do: node.do, agent }];
  });
}
