/** All that is known of a task is worked out from its log, so a restart finds it exactly as it was. */

import type { Outcome } from "../../kernel/frames.js";
import type { Entry, EntryOf, PlanStep, Status } from "./format.js";
import type { Deed, Task } from "./task.js";

export const isFinal = (status: Status): boolean => ["completed", "failed", "cancelled"].includes(status);
export const isActive = (status: Status): boolean => !isFinal(status) && status !== "queued" && status !== "paused";

/** A device that never reports is always unconfirmed, so that cannot count as a failure. */
export const isGood = (outcome: Outcome | undefined): boolean =>
  outcome !== undefined && !["failed", "refused", "unknown"].includes(outcome);

export function entriesOf<Kind extends Entry["kind"]>(entries: readonly Entry[], kind: Kind): EntryOf<Kind>[] {
  return entries.filter((entry): entry is EntryOf<Kind> => entry.kind === kind);
}

export const isUntrusted = ({ entries }: Task): boolean =>
  entries.some((entry) => "untrusted" in entry && entry.untrusted);

export function deedsOf(entries: readonly Entry[]): Deed[] {
  const ends = new Map(entriesOf(entries, "action_end").map((end) => [end.of, end]));
  const begun = entriesOf(entries, "action_begin");
  const undone = new Set(begun.filter(({ id }) => isGood(ends.get(id)?.outcome)).map(({ undoes }) => undoes));
  return begun.map((deed) => ({ ...deed, end: ends.get(deed.id), isUndone: undone.has(deed.id) }));
}

interface Progress {
  /** The first, if it was begun again after a pause. */
  begin: EntryOf<"step_begin">;
  end?: EntryOf<"step_end">;
}

/** By step id. What a rollback, a restart or a new plan has struck out is absent. */
export function progressOf(entries: readonly Entry[]): Map<string, Progress> {
  const steps = new Map<string, Progress>();
  const strike = (test: (progress: Progress) => boolean): void => {
    for (const [id, progress] of steps) if (test(progress)) steps.delete(id);
  };
  for (const entry of entries) {
    const { step = "" } = entry;
    const known = steps.get(step);
    if (entry.kind === "step_begin" && !known) steps.set(step, { begin: entry });
    if (entry.kind === "step_end" && known) known.end = entry;
    if (entry.kind === "restart") steps.clear();
    if (entry.kind === "rollback") strike(({ begin, end }) => (end ?? begin).id > entry.to);
    if (entry.kind === "plan") strike(({ end }) => !isGood(end?.outcome));
  }
  return steps;
}

export function stepsLeft({ steps, entries }: Task): PlanStep[] {
  const progress = progressOf(entries);
  return steps.filter(({ id }) => !progress.get(id)?.end);
}

/** Whether it is a call that the task's author spelled out, and not one that a model chose. */
export function isAuthors({ entries: [first] }: Task, stepId: string | undefined): boolean {
  return first?.kind === "submitted" && first.steps.some((step) => step.id === stepId && !("do" in step));
}

/** The changes that went wrong, and that no later one made good. What is unknown stays unknown. */
export function unmended(deeds: readonly Deed[]): Deed[] {
  const changes = deeds.filter(({ isRead, undoes }) => !isRead && !undoes);
  const mends = (later: Deed, { id, devices, end }: Deed): boolean =>
    later.id > id &&
    end?.outcome !== "unknown" &&
    isGood(later.end?.outcome) &&
    devices.every((device) => later.devices.includes(device));
  return changes.filter((deed) => !isGood(deed.end?.outcome) && !changes.some((later) => mends(later, deed)));
}

export type Metrics = Record<
  | "total_ms"
  | "running_ms"
  | "queued_ms"
  | "paused_ms"
  | "steps"
  | "steps_done"
  | "steps_failed"
  | "calls"
  | "model_calls"
  | "prompt_tokens"
  | "reply_tokens"
  | "replans",
  number
>;

export function metricsOf({ entries, steps }: Task, nowMs: number): Metrics {
  const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
  const changes = [{ at: entries[0]?.at ?? nowMs, status: "queued" as const }, ...entriesOf(entries, "status")];
  const timeIn = (test: (status: Status) => boolean): number =>
    sum(changes.map(({ at, status }, n) => (test(status) ? Math.max(0, (changes[n + 1]?.at ?? nowMs) - at) : 0)));
  const ends = [...progressOf(entries).values()].flatMap(({ end }) => end ?? []);
  const models = entriesOf(entries, "model");
  return {
    total_ms: timeIn((status) => !isFinal(status)),
    running_ms: timeIn(isActive),
    queued_ms: timeIn((status) => status === "queued"),
    paused_ms: timeIn((status) => status === "paused"),
    steps: steps.length,
    steps_done: ends.filter(({ outcome }) => isGood(outcome)).length,
    steps_failed: ends.filter(({ outcome }) => !isGood(outcome)).length,
    calls: entriesOf(entries, "action_begin").length,
    model_calls: models.length,
    prompt_tokens: sum(models.map(({ promptTokens }) => promptTokens)),
    reply_tokens: sum(models.map(({ replyTokens }) => replyTokens)),
    replans: entriesOf(entries, "replan").length,
  };
}
