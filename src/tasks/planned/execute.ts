/** Takes the steps of a plan, each as soon as those that it needs are done. */

import { setMaxListeners } from "node:events";
import { sleep } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import { DAY_MS } from "../../kernel/zone.js";
import type { Input } from "./agents/assignment.js";
import type { Crew } from "./crew.js";
import type { EntryOf, PlanStep } from "./format.js";
import { fillIn, referencesOf } from "./plan.js";
import { describeStep } from "./report.js";
import { entriesOf, isGood, progressOf, unmended } from "./state.js";
import type { Task } from "./task.js";

/** After a start, sources need a moment to announce their devices. */
const DEVICES_WAIT_MS = 30_000;
const DEVICES_POLL_MS = 250;

type Result = Pick<EntryOf<"step_end">, "outcome" | "text" | "untrusted">;
type StepWith<Key extends string> = Extract<PlanStep, Record<Key, unknown>>;

/** A day at a time, since a timer holds only 24. */
export async function sleepUntil(uptimeMs: number, { parts: { clock } }: Task, signal: AbortSignal): Promise<void> {
  while (clock.uptimeMs() < uptimeMs) await sleep(clock, Math.min(uptimeMs - clock.uptimeMs(), DAY_MS), signal);
}

export class Execution {
  constructor(
    private readonly task: Task,
    private readonly crew: Crew,
    private readonly signal: AbortSignal,
  ) {
    setMaxListeners(0, signal);
  }

  /** A step that fails holds back those that need it, and no others. */
  async run(): Promise<void> {
    const { steps } = this.task;
    const passing = new Map<string, Promise<boolean>>();
    const pass = (step: PlanStep): Promise<boolean> => {
      const needs = (): Promise<boolean>[] => steps.filter(({ id }) => step.needs.includes(id)).map(pass);
      const passed = passing.get(step.id) ?? Promise.all(needs()).then((all) => all.every(Boolean) && this.#pass(step));
      passing.set(step.id, passed);
      return passed;
    };
    await Promise.all(steps.map(pass));
    this.signal.throwIfAborted();
  }

  /** The results of these steps and of all before them. */
  inputs(ids: readonly string[]): Input[] {
    const { steps, entries } = this.task;
    const wanted = new Set(ids);
    for (const id of wanted) for (const need of steps.find((step) => step.id === id)?.needs ?? []) wanted.add(need);
    const progress = progressOf(entries);
    return steps.flatMap((step) => {
      const end = wanted.has(step.id) && !("wait_s" in step) && progress.get(step.id)?.end;
      return end ? { from: step.id, text: end.text, untrusted: end.untrusted } : [];
    });
  }

  /** Whether what needs it may go on. After "open" was cut off, "close" matters all the more. */
  async #pass(step: PlanStep): Promise<boolean> {
    const { outcome } = progressOf(this.task.entries).get(step.id)?.end ?? (await this.#take(step)) ?? {};
    return isGood(outcome) || (outcome === "unknown" && "devices" in step && step.devices.length > 0);
  }

  /** Undefined if a pause came first. */
  async #take(step: PlanStep): Promise<Result | undefined> {
    const { task, signal } = this;
    if (signal.aborted) return undefined;
    const where = { step: step.id, agent: "do" in step ? step.agent : undefined };
    task.note({ kind: "step_begin", ...where, text: describeStep(step) });
    const { outcome, text, untrusted } = await this.#work(step).catch(
      (error): Result => ({ outcome: signal.aborted ? "refused" : "failed", text: messageOf(error) }),
    );
    if (signal.aborted && outcome === "refused") return undefined;
    task.note({ kind: "step_end", ...where, outcome, text, untrusted });
    return { outcome, text, untrusted };
  }

  async #work(step: PlanStep): Promise<Result> {
    if ("tool" in step) return this.#call(step);
    if ("wait_s" in step) return this.#wait(step);
    if ("do" in step) return this.#assign(step);
    const { filled, untrusted } = this.#fill(step, step.say);
    await this.task.parts.tell(this.task.author, String(filled));
    return { outcome: "done", text: String(filled), untrusted };
  }

  #fill(step: PlanStep, value: unknown): { filled: unknown; untrusted?: true } {
    const used = this.inputs(step.needs).filter(({ from }) => referencesOf(step).includes(from));
    const filled = fillIn(value, (id) => used.find(({ from }) => from === id)?.text ?? "");
    return { filled, untrusted: used.some(({ untrusted }) => untrusted) || undefined };
  }

  async #call(step: StepWith<"tool">): Promise<Result> {
    const { task, signal } = this;
    const { home, clock } = task.parts;
    const isAway = (id: string): boolean => !home.get(id)?.available;
    while (step.devices.some(isAway) && clock.uptimeMs() < (task.loadedUptimeMs ?? -Infinity) + DEVICES_WAIT_MS) {
      await sleep(clock, DEVICES_POLL_MS, signal);
    }
    const { filled: args, untrusted } = this.#fill(step, step.args);
    // The yes was for what could be read then. A result may fill a file, but not change what is done.
    const gist = (summary: string): string => summary.replace(/(?<![\d,])[\d,]+ bytes?/g, "");
    const isAsApproved = (summary: string): boolean =>
      referencesOf(step).length === 0 || (!untrusted && gist(summary) === gist(step.summary));
    const action = await task.perform(
      { name: step.tool, args },
      {
        step: step.id,
        isTainted: step.tainted || untrusted,
        isApproved: (asked) => step.approved && isAsApproved(asked),
      },
    );
    return { ...action, untrusted: action.untrusted || untrusted };
  }

  async #wait({ id, wait_s }: StepWith<"wait_s">): Promise<Result> {
    const { task, signal } = this;
    const { clock } = task.parts;
    const { id: key = 0, at = clock.now() } = progressOf(task.entries).get(id)?.begin ?? {};
    const untilMs =
      task.waitsUntilUptimeMs.get(key) ?? clock.uptimeMs() + wait_s * 1000 - Math.max(0, clock.now() - at);
    task.waitsUntilUptimeMs.set(key, untilMs);
    await sleepUntil(untilMs, task, signal);
    return { outcome: "done", text: "The wait is over." };
  }

  /** What the agent's actions came to counts for more than what it says. */
  async #assign(step: StepWith<"do">): Promise<Result> {
    const { task, crew } = this;
    const role = crew.roles.find(({ name }) => name === step.agent);
    if (!role) return { outcome: "failed", text: `There is no agent "${step.agent}" any more.` };
    const sinceId = progressOf(task.entries).get(step.id)?.begin.id ?? 0;
    const own = () => task.deeds.filter((deed) => deed.step === step.id && deed.id > sinceId && !deed.isRead);
    const cutOff = own().find(({ end }) => end?.outcome === "unknown")?.end;
    if (cutOff) return cutOff;
    const untrusted = task.deeds.some((deed) => deed.step === step.id && deed.end?.untrusted);
    const notes = [
      {
        from: "what you have already done",
        text: own()
          .map(({ end }) => end?.text)
          .join("\n"),
        untrusted,
      },
      { from: "why the last try failed", text: entriesOf(task.entries, "replan").at(-1)?.text ?? "", untrusted },
    ];
    const inputs = [...this.inputs(step.needs), ...task.steering.takeMail(task), ...notes.filter(({ text }) => text)];
    const text = String(fillIn(step.do, (id) => `the result of step ${id}`));
    const result = await crew.ask(role, { text, inputs }, step.id);
    const fault = unmended(own()).at(-1)?.end;
    return fault
      ? { ...result, outcome: fault.outcome === "unknown" ? "unknown" : "failed", text: fault.text }
      : result;
  }
}
