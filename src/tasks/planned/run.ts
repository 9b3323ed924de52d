/** Planning, plan validation, execution and result validation, from wherever the log leaves off. */

import * as z from "zod/mini";
import { messageOf } from "../../kernel/errors.js";
import { Crew } from "./crew.js";
import { Execution, sleepUntil } from "./execute.js";
import type { PlanStep } from "./format.js";
import { requireShort, splice } from "./plan.js";
import { DeadEnd, Planner } from "./planner.js";
import { entriesOf, isAuthors, isGood, metricsOf, progressOf, unmended } from "./state.js";
import type { Task } from "./task.js";

const verdictSchema = z.object({ is_met: z.boolean(), reason: z.optional(z.string().check(z.maxLength(400))) });

/** Resolves to why the task has failed, or to undefined if it is completed. Rejects when it is paused or ended. */
export async function runTask(task: Task, signal: AbortSignal): Promise<string | undefined> {
  signal.throwIfAborted();
  const { timeout_s } = task.config;
  const { clock } = task.parts;
  if (timeout_s) {
    const leftMs = timeout_s * 1000 - metricsOf(task, clock.now()).running_ms;
    sleepUntil(clock.uptimeMs() + leftMs, task, signal).then(
      () => task.end("failed", `It ran for more than ${timeout_s} s (agent_config.timeout_s).`),
      () => {},
    );
  }
  return new Run(task, signal).toEnd();
}

class Run {
  readonly #crew: Crew;
  readonly #planner: Planner;
  readonly #execution: Execution;

  constructor(
    private readonly task: Task,
    private readonly signal: AbortSignal,
  ) {
    this.#crew = new Crew(task, signal);
    this.#planner = new Planner(task, this.#crew, signal);
    this.#execution = new Execution(task, this.#crew, signal);
  }

  async toEnd(): Promise<string | undefined> {
    const { task } = this;
    if (entriesOf(task.entries, "plan").length === 0) {
      await this.#plan(
        task.steps,
        task.steps.filter((step) => "do" in step && !step.agent),
        false,
      );
    }
    for (;;) {
      task.enter("running");
      await this.#execution.run();
      task.enter("validating_result");
      const { steps, entries, deeds } = task;
      const progress = progressOf(entries);
      const ends = steps.flatMap((step) => {
        const end = progress.get(step.id)?.end;
        return end && !isGood(end.outcome) ? { ...end, id: step.id } : [];
      });
      if (ends.length > 0) {
        // What the author spelled out has no substitute, and nothing is built on an unknown outcome.
        const isMendable = ends.every(({ id, outcome }) => outcome !== "unknown" && !isAuthors(task, id));
        if (!isMendable || !this.#replans(ends.map(({ text }) => text).join(" "))) return "";
        await this.#plan(
          steps,
          steps.filter((step) => ends.some(({ id }) => id === step.id)),
          true,
        );
        continue;
      }
      const sinceId = entries.findLast(({ kind }) => kind === "restart" || kind === "rollback")?.id ?? 0;
      if (unmended(deeds.filter(({ id, step }) => id > sinceId && !isAuthors(task, step))).length > 0) return "";
      const objection = await this.#objection();
      if (!objection || !this.#replans(objection)) return objection;
      const rest = { id: `more${entries.length}`, needs: steps.map(({ id }) => id), do: `Finish this: ${task.goal}` };
      await this.#plan([...steps, rest], [rest], true);
    }
  }

  /** Replaces the `open` steps with ones that can be taken. The rest of the plan stands, and so do its approvals. */
  async #plan(known: readonly PlanStep[], open: readonly PlanStep[], isRetry: boolean): Promise<void> {
    const { task, signal } = this;
    let steps = [...known];
    for (const step of open) {
      for (let tries = 0; ; tries++) {
        try {
          const fresh = await this.#planner.stepsFor(step, isRetry || tries > 0);
          const whole = splice(steps, steps.find(({ id }) => id === step.id) ?? step, fresh);
          requireShort(whole, task.parts);
          steps = whole;
          break;
        } catch (error) {
          if (signal.aborted || error instanceof DeadEnd || !this.#replans(messageOf(error))) throw error;
        }
      }
    }
    signal.throwIfAborted();
    task.enter("validating_plan");
    task.note({ kind: "plan", steps });
  }

  /** Whether another try is allowed, and if so it is counted. A small model would only say the same again. */
  #replans(why: string): boolean {
    const { task } = this;
    const { TASK_REPLANS_MAX } = task.parts.config;
    const most = Math.min(task.config.max_replans ?? TASK_REPLANS_MAX, TASK_REPLANS_MAX);
    if (this.#crew.model !== "large" || entriesOf(task.entries, "replan").length >= most) return false;
    task.note({ kind: "replan", text: why });
    return true;
  }

  /** The critic sees only work that a model had a hand in, and that has passed on its outcomes. It can only object. */
  async #objection(): Promise<string | undefined> {
    const { task } = this;
    const isAsked = this.#crew.model === "large" || task.config.agents !== undefined;
    const critic = isAsked && entriesOf(task.entries, "model").length > 0 && this.#crew.ofType("critic");
    if (!critic) return undefined;
    const { answer, text } = await this.#crew.ask(critic, {
      text: `Do these results meet the goal? Goal: ${task.goal}`,
      inputs: this.#execution.inputs(task.steps.map(({ id }) => id)),
      answer: verdictSchema,
    });
    const verdict =
      answer?.is_met === false ? `The critic finds the goal not met. ${answer.reason ?? ""}`.trim() : undefined;
    const passed = answer
      ? "The critic finds the goal met."
      : `The critic gave no verdict, so the outcomes stand. ${text}`;
    task.note({ kind: "note", agent: critic.name, text: verdict ?? passed });
    return verdict;
  }
}
