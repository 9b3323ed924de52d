/** Judges a rule that is asked for, and gives it as it would be kept. */

import { randomBytes } from "node:crypto";
import { fold } from "../../home/names.js";
import { MoteError } from "../../kernel/errors.js";
import { isRecord } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import { type Caller, chatKey, isAtLeast } from "../../kernel/trust.js";
import type { Condition, Step, Trigger } from "../../understand/later/forms.js";
import { authorOf, type TaskParts } from "../parts.js";
import { stepsInput } from "../step-input.js";
import { type KeptStep, keepSteps, needApproval } from "../steps.js";
import { bindCondition, bindTrigger } from "./bind.js";
import type { Book } from "./book.js";
import { stepsIn, type TermsInput, termsIn } from "./input.js";
import { Phrasing } from "./phrasing.js";
import { isOpenEnded, requireNoRemoteRisk } from "./risk.js";
import { callsOf, devicesOf, idsOf, type Rule, type Terms } from "./rule.js";

type ChangeInput = TermsInput & { enabled?: boolean; rename?: string };

const invalid = (reason: string): MoteError => new MoteError("invalid", reason);
const token = (bytes: number): string => randomBytes(bytes).toString("hex");

export const stepsOf = ({ steps }: Pick<Terms, "steps">): Step[] =>
  steps.map((step) => ("tool" in step ? { tool: step.tool, args: step.args } : step));

const textOf = (data: unknown): string => JSON.stringify(data, sortedKeys);

/** Equal for rules that do the same on the same occasion. */
const gistOf = (terms: Terms): string => textOf([terms.trigger, terms.conditions, stepsOf(terms)]);

function sortedKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

const gists = new WeakMap<Rule, string>();

function isTwin(rule: Rule, other: Rule): boolean {
  for (const each of [rule, other]) if (!gists.has(each)) gists.set(each, gistOf(each));
  // Two people who each want to be told need a rule each.
  const tells = rule.steps.some((step) => "say" in step);
  return gists.get(rule) === gists.get(other) && (!tells || chatKey(rule.author) === chatKey(other.author));
}

function requireFit(step: Step, { scope }: Caller): void {
  if ("ask" in step) {
    throw invalid("A rule runs with no model, so it cannot ask. Name the tool to call, or let it submit a task.");
  }
  if (!("tool" in step)) return;
  if (step.tool === "rule_add") {
    throw invalid("A rule cannot make a rule, since nobody would be there to confirm it. Let it turn one on instead.");
  }
  // A scope is not stored, so it could not hold what such a step goes on to do.
  if (scope && isOpenEnded(step.tool)) throw new MoteError("refused", `Refused: your rule may not use ${step.tool}.`);
}

/** The steps of a job that a step sets are bound too, so that they also survive a rename. */
function bindSteps(steps: readonly Step[], caller: Caller, parts: TaskParts): KeptStep[] {
  return keepSteps(steps, caller, parts).map((step) => {
    if (!("tool" in step) || step.tool !== "schedule_add" || !isRecord(step.args)) return step;
    const said = stepsInput.safeParse(step.args.steps).data;
    if (!said) return step;
    const inner = bindSteps(stepsIn(said, caller, parts), caller, parts);
    const devices = [...new Set([step, ...callsOf(inner)].flatMap((call) => call.devices))];
    return { ...step, args: { ...step.args, steps: stepsOf({ steps: inner }) }, devices };
  });
}

function termsOf(input: TermsInput, caller: Caller, parts: TaskParts, old?: Rule): Terms {
  const said = termsIn(input, caller, parts, old);
  const trigger = said.trigger ?? old?.trigger;
  const steps = said.steps ?? (old && stepsOf(old));
  if (!trigger || !steps?.length)
    throw invalid("A rule needs a trigger and at least one step, or words that give both.");
  for (const step of steps) requireFit(step, caller);
  // What is left as it was stays bound, even to a device that is missing now.
  const bound = new Set([old?.trigger ?? [], old?.conditions ?? []].flat().map(textOf));
  const isBound = (part: Trigger | Condition): boolean => !("topic" in part) && bound.has(textOf(part));
  const conditions = said.conditions ?? old?.conditions ?? [];
  const terms = {
    trigger: isBound(trigger) ? trigger : bindTrigger(trigger, caller, parts),
    conditions: conditions.map((each) => (isBound(each) ? each : bindCondition(each, caller, parts))),
    steps: bindSteps(steps, caller, parts),
    cooldown_s: input.cooldown_s ?? old?.cooldown_s,
  };
  const names = devicesOf(terms).map((id) => [id, parts.home.get(id)?.name ?? old?.names[id] ?? id]);
  return { ...terms, names: Object.fromEntries(names) };
}

function nameFor(terms: Terms, others: readonly Rule[]): string {
  const { trigger, steps, names } = terms;
  const [watched = ""] = idsOf(trigger);
  const [moved = ""] = callsOf(steps).flatMap(({ devices }) => devices);
  const cause = "webhook" in trigger ? trigger.webhook : "topic" in trigger ? trigger.topic : names[watched];
  const subjects = [...new Set([cause, names[moved]])].filter(Boolean);
  const base = clip(subjects.join(" to ").replace(/[\p{Cc}"]/gu, "") || "Time", 56);
  const taken = new Set(others.map(({ name }) => name.toLowerCase()));
  let name = base;
  for (let count = 2; taken.has(name.toLowerCase()); count++) name = `${base} ${count}`;
  return name;
}

function requireUnique(rule: Rule, others: readonly Rule[], old?: Rule): void {
  const key = fold(rule.name) || rule.name;
  if (rule.name !== old?.name && others.some(({ id, name }) => (fold(name) || name) === key || id === key)) {
    throw invalid(`There is already a rule called "${rule.name}". Pick another name, or change that rule.`);
  }
}

/** The rule to add, or the one that is already there and does just the same. */
export function draftRule(
  input: TermsInput & { name?: string },
  caller: Caller,
  book: Book,
  parts: TaskParts,
): { rule: Rule; twin?: Rule } {
  const others = book.all();
  const terms = termsOf(input, caller, parts);
  const rule: Rule = {
    id: book.nextId,
    name: input.name ?? nameFor(terms, others),
    author: authorOf(caller),
    enabled: true,
    ...terms,
    secret: "webhook" in terms.trigger ? token(16) : undefined,
    epoch: token(6),
    sinceMs: parts.clock.now(),
  };
  const twin = book.seenBy(caller).find((other) => isTwin(rule, other));
  if (twin) return { rule, twin };
  if (others.length >= parts.config.RULES_MAX) {
    throw new MoteError("refused", `There are already ${others.length} rules. Remove one, or raise RULES_MAX.`);
  }
  if (input.name) requireUnique(rule, others);
  requireNoRemoteRisk(rule, others, parts);
  return { rule };
}

/** A rule stays its author's, and goes on telling their chat, unless it now takes more rights than either of the two has. */
function rejudged(input: TermsInput, old: Rule, caller: Caller, parts: TaskParts): Rule {
  const terms = termsOf(input, caller, parts, old);
  const asCallers = { ...old, ...terms, author: authorOf(caller) };
  if (!isAtLeast(caller.role, old.author.role)) return asCallers;
  try {
    const steps = bindSteps(stepsOf(terms), old.author, parts);
    if ("topic" in terms.trigger) bindTrigger(terms.trigger, old.author, parts);
    return old.author.role !== "owner" && needApproval(steps) ? asCallers : { ...old, ...terms, steps };
  } catch {
    return asCallers;
  }
}

/** The rule as it would be after a change, and whether what it does has changed. */
export function draftChange(
  { enabled, rename, ...input }: ChangeInput,
  old: Rule,
  caller: Caller,
  book: Book,
  parts: TaskParts,
): { rule: Rule; isRewritten: boolean } {
  const others = book.all().filter(({ id }) => id !== old.id);
  const isGiven = Object.values(input).some((value) => value !== undefined);
  if (!isGiven && enabled === undefined && !rename) throw invalid("Say what to change about the rule.");
  const judged = isGiven ? rejudged(input, old, caller, parts) : old;
  const termsText = (rule: Rule): string => `${gistOf(rule)} ${rule.cooldown_s} ${needApproval(rule.steps)}`;
  const isRewritten = termsText(judged) !== termsText(old);
  const rule = { ...(isRewritten ? judged : old), name: rename ?? old.name, enabled: enabled ?? old.enabled };
  const isSameTrigger = textOf(rule.trigger) === textOf(old.trigger);
  if (!isSameTrigger || rule.enabled !== old.enabled)
    Object.assign(rule, { epoch: token(6), sinceMs: parts.clock.now() });
  if (!isSameTrigger) rule.secret = "webhook" in rule.trigger ? token(16) : undefined;
  requireUnique(rule, others, old);
  if (!isRewritten) return { rule, isRewritten };
  const twin = book.seenBy(caller).find((other) => other !== old && isTwin(rule, other));
  if (twin) throw invalid(`The rule "${twin.name}" already does that: ${new Phrasing(twin, parts).whole()}.`);
  requireNoRemoteRisk(rule, others, parts);
  return { rule, isRewritten };
}
