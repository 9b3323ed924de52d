/** Keeps risky actions out of reach of whoever can publish to a topic or call a webhook. */

import { hasRisk } from "../../home/kinds.js";
import { DEVICE_GET, DEVICE_SET } from "../../home/select.js";
import { MoteError } from "../../kernel/errors.js";
import { isRecord } from "../../kernel/json.js";
import type { Caller } from "../../kernel/trust.js";
import type { Proposal } from "../../toolbox/action.js";
import type { TaskParts } from "../parts.js";
import { stepsInput } from "../step-input.js";
import { stepsIn, toolsIn } from "./input.js";
import { type Call, callsOf, idsOf, isRemote, type Rule } from "./rule.js";
import { withMembers } from "./traces.js";

/** They set going something else that is stored, which may be anything by then. */
const STEERING = /^(rule_(add|change)|schedule_change|cron_add|task_(resume|rollback|send))$/;
const OPEN_ENDED = /^(task_submit|delegate)$/;
const DEPTH_MAX = 3;

export const isOpenEnded = (tool: string): boolean => OPEN_ENDED.test(tool) || STEERING.test(tool);

/** What goes on by itself after a stranger began it has a member's rights, and so can never be approved. */
export function remoteCaller(tool: string, caller: Caller): Caller {
  return OPEN_ENDED.test(tool) && caller.role === "owner" ? { ...caller, role: "member" } : caller;
}

/** Whether APPROVAL or policy.json lets this caller do something risky to a device unasked. */
function isUnguarded(caller: Caller, { home, toolbox, config }: TaskParts): boolean {
  const goesUnasked = (name: string, action: string): boolean => {
    try {
      const proposal = toolbox.foresee({ name: DEVICE_SET, args: { name, action } }, caller);
      return proposal.risky === true && !toolbox.wantsApproval(proposal);
    } catch {
      return false;
    }
  };
  const guarded = home.devices.filter(hasRisk);
  if (config.APPROVAL === "never") return guarded.length > 0;
  return guarded.some(({ id, verbs }) => verbs.some((verb) => goesUnasked(id, verb)));
}

/** The calls that a job would make, if this call sets one. Undefined if they cannot be known now. */
function laterCalls({ tool, input }: Proposal, caller: Caller, parts: TaskParts): Proposal[] | undefined {
  if (tool.name !== "schedule_add" || !isRecord(input)) return [];
  try {
    const steps = stepsIn(stepsInput.parse(input.steps ?? []), caller, parts);
    if (steps.some((step) => "ask" in step)) return undefined;
    return steps.flatMap((step) =>
      "tool" in step ? parts.toolbox.foresee({ name: step.tool, args: step.args }, caller) : [],
    );
  } catch {
    return undefined;
  }
}

function leadsToRisk(proposal: Proposal, caller: Caller, parts: TaskParts, depth = 0): boolean {
  const { tool, risky } = proposal;
  if (risky || STEERING.test(tool.name) || depth > DEPTH_MAX) return true;
  if (OPEN_ENDED.test(tool.name)) return depth > 0 || isUnguarded(caller, parts);
  return laterCalls(proposal, caller, parts)?.some((each) => leadsToRisk(each, caller, parts, depth + 1)) ?? true;
}

const refusal = (what: string): string =>
  `Refused: a topic or a webhook may not set off a risky action, and ${what}. RULE_REMOTE_RISK would allow it.`;

/** Why a stranger may not cause this call, if that is so. */
export function remoteObjection(proposal: Proposal, caller: Caller, parts: TaskParts): string | undefined {
  if (!leadsToRisk(proposal, caller, parts)) return undefined;
  return refusal(`to ${proposal.summary} ${proposal.risky ? "is one" : "could lead to one"}`);
}

function objectionTo({ author }: Rule, { tool, args }: Call, parts: TaskParts): string | undefined {
  const caller = remoteCaller(tool, author);
  return remoteObjection(parts.toolbox.foresee({ name: tool, args }, caller), caller, parts);
}

/** These rules, and those that their steps can set off, however many lie between. */
function reachedFrom(first: readonly Rule[], rules: readonly Rule[], { home }: TaskParts): Set<Rule> {
  const watchers = new Map<string, Set<Rule>>();
  for (const rule of rules) {
    for (const id of idsOf(rule.trigger)) watchers.set(id, (watchers.get(id) ?? new Set<Rule>()).add(rule));
  }
  const movable = [...watchers.keys()].filter((id) => home.get(id)?.verbs.length);
  const movedBy = ({ tool, args, devices }: Call): string[] => {
    if (tool === DEVICE_GET) return [];
    return toolsIn({ tool, args }).some((each) => OPEN_ENDED.test(each)) ? movable : devices;
  };
  const reached = new Set(first);
  for (const { steps } of reached) {
    const moved = callsOf(steps).flatMap(movedBy);
    for (const id of withMembers(moved, home)) for (const rule of watchers.get(id) ?? []) reached.add(rule);
  }
  return reached;
}

/** Throws if `rule` would open a way from a topic or a webhook to a risky action, alone or with the others. */
export function requireNoRemoteRisk(rule: Rule, others: readonly Rule[], parts: TaskParts): void {
  const rules = [...others, rule];
  const remote = rules.filter(({ trigger }) => isRemote(trigger));
  if (parts.config.RULE_REMOTE_RISK || remote.length === 0 || !reachedFrom(remote, rules, parts).has(rule)) return;
  const by = isRemote(rule.trigger) ? "" : " Another rule passes one on to the device that this rule watches.";
  for (const call of callsOf(rule.steps)) {
    const objection = objectionTo(rule, call, parts);
    if (objection) throw new MoteError("refused", objection + by);
  }
  for (const next of reachedFrom([rule], rules, parts)) {
    if (!callsOf(next.steps).some(({ risky }) => risky)) continue;
    throw new MoteError("refused", refusal("this rule would set off another that takes one"));
  }
}
