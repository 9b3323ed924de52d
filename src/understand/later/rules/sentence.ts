import { VERBS } from "../../../home/device.js";
import { fill, phrasebook } from "../../../home/phrasebook.js";
import type { Condition, Step, Trigger } from "../forms.js";
import type { Now } from "../when.js";
import { actionsIn, delayed, devicesIn } from "./actions.js";
import { Draft } from "./draft.js";
import type { Found } from "./grammar.js";
import { type Clause, type Outline, outlinesOf } from "./outline.js";
import { about, type Context, isProblem, type Problem } from "./subject.js";
import { joined } from "./windows.js";

const TRIED_MAX = 48;

export interface RuleData {
  trigger: Trigger;
  conditions: Condition[];
  steps: Step[];
}

/** `reading` says how an unclear time was taken. */
export type Reading = RuleData & { reading?: string };

const notes = ({ facts = [] }: Clause, ...names: string[]): boolean =>
  facts.slice(0, 1).some((found) => names.some((name) => name in found));
const isEvent = (clause: Clause): boolean => notes(clause, "event", "heldS");

/** The clause that sets the rule off. "If the lamp is on" does not: that asks about now. */
function triggerAmong(clauses: Clause[], action: Found, isStanding: boolean): Clause | undefined {
  const said = clauses.filter(({ facts, role }) => facts && role !== "unless");
  const [time, ...otherTimes] = clauses.filter((clause) => clause.time);
  const isLed = time?.isFirst;
  // After the action, "for 2 minutes" and "at 30" are its own, and no time for the rule.
  const isOwn =
    isLed ||
    (!said.some(({ role }) => role === "when") && time?.time && "when" in time.time && !("in_s" in time.time.when));
  // "On weekdays at 8" is one time, and not a single 8 o'clock that has to fall on a weekday.
  const isWhole = otherTimes.length === 0 && !clauses.some(({ window }) => window);
  if (time) return isOwn && isWhole && !said.some(isEvent) ? time : undefined;
  const whens = said.filter(({ role }) => role === "when");
  const watches = (clause: Clause): boolean =>
    isStanding ||
    action.watch !== undefined ||
    notes(clause, "alarm") ||
    (action.ask === undefined && notes(clause, "side", "noun"));
  return whens.find(isEvent) ?? said.find(isEvent) ?? whens[0] ?? said.find(watches);
}

/** Gives each "and", and an "or" after "unless", the role before it. Undefined if there is none, or for "unless both". */
function withRoles({ before, after }: Outline): Clause[] | undefined {
  const clauses: Clause[] = [];
  for (const clause of [...before, ...after]) {
    const last = clauses.findLast(({ role }) => role)?.role ?? (clauses.length > 0 ? "if" : undefined);
    if (clause.role === "and" && (clause === after[0] || !last || last === "unless")) return undefined;
    if (clause.role === "or" && (!last || !clause.facts) && last !== "unless") return undefined;
    clauses.push(
      clause.role === "and" || (clause.role === "or" && last === "unless") ? { ...clause, role: last } : clause,
    );
  }
  return clauses;
}

/** "Watch the freezer and tell me if it gets warm" has named its "it". */
function withTopic(clause: Clause, { about: topic }: Found, { grammar }: Context): Clause {
  const named = (found: Found): Found =>
    grammar.first("dummy", found.subject ?? "") ? { ...found, subject: topic } : found;
  return topic ? { ...clause, facts: clause.facts?.map(named) } : clause;
}

function ruleOf(outline: Outline, context: Context, lead: Found): Reading | Problem | undefined {
  const clauses = (withRoles(outline) ?? []).map((clause) => withTopic(clause, lead, context));
  const action = context.grammar.first("action", outline.action) ?? {};
  const isQuestion = lead.query !== undefined && (lead.polite ?? action.polite) === undefined;
  // "Tell me if the door is open" wants its answer now, but not so with the "if" first.
  const mood = outline.before.some(({ facts }) => facts) && action.tell !== undefined ? { watch: "" } : action;
  const trigger = triggerAmong(clauses, mood, lead.standing !== undefined);
  if (!trigger || isQuestion || action.never !== undefined) return undefined;
  const rule = filled(clauses, trigger, action, context);
  // "Tell me when the shop opens" is a question for a model.
  return isProblem(rule) && rule.isForeign && mood.ask !== undefined ? undefined : rule;
}

/** The steps are read twice, since the "it" of either side can be a device of the other. */
function filled(clauses: Clause[], trigger: Clause, action: Found, context: Context): Reading | Problem | undefined {
  const { grammar } = context;
  const { words: said = "", order, tell, text = "" } = action;
  // "I want the fan to come on" is "turn on the fan".
  const verb = VERBS.find((each) => each === order);
  const words = verb ? fill(phrasebook(grammar.code).replies.verbs[verb].toDo, { names: said }) : said;
  const stepsFor = (recent: readonly string[]): ReturnType<typeof actionsIn> =>
    tell === undefined ? actionsIn(words, about(context, recent)) : { steps: [{ say: text }] };
  const alone = stepsFor([]);
  const acted = alone && "steps" in alone ? devicesIn(alone.steps, context) : [];
  const draft = new Draft(acted.length > 0 ? about(context, acted) : context);
  const results = clauses.map((clause) => draft.add(clause, clause === trigger));
  const steps = draft.devices ? stepsFor(draft.devices.map(({ id }) => id)) : alone;
  if (!steps || results.includes(false)) return undefined;
  const problem = results.find((result) => typeof result === "object");
  if (problem) return { ...problem, isDoubtful: "problem" in steps && !steps.choices };
  if ("problem" in steps) return steps;
  if (!draft.trigger) return undefined;
  const conditions = [...draft.tests, ...joined(draft.windows)];
  return { trigger: draft.trigger, conditions, steps: delayed(steps.steps, trigger.delayS), reading: draft.reading };
}

/** The first way to cut the sentence up that makes a whole rule, or else what is wrong with the first that nearly does. */
export function ruleIn(text: string, lead: Found, context: Context, now: Now): Reading | Problem | undefined {
  let problem: Problem | undefined;
  let actionChars = Number.POSITIVE_INFINITY;
  const outlines = outlinesOf(text, context.grammar, now).filter(({ before, after }) =>
    [...before, ...after].some(({ facts }) => facts),
  );
  for (const outline of outlines.slice(0, TRIED_MAX)) {
    // A clause that is at fault must not pass as a part of what is to be said.
    if (outline.action.length > actionChars) break;
    const rule = ruleOf(outline, context, lead);
    if (rule && !isProblem(rule)) return rule;
    if (rule && (!problem || (problem.isDoubtful && !rule.isDoubtful))) problem = rule;
    if (rule && context.grammar.first("telling", outline.action)) actionChars = outline.action.length;
  }
  return problem;
}
