/** Plans what reflex could not read: by the interpreter and errands first, and only then by the planner agent. */

import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import type { Input } from "./agents/assignment.js";
import { cardOf } from "./agents/roles.js";
import { offerCards } from "./cards.js";
import type { Crew } from "./crew.js";
import { readErrand, takesModel } from "./errand.js";
import { draftStepSchema, type PlanStep } from "./format.js";
import { chain, draftPlan, keepPlan, type Node, requireAgents } from "./plan.js";
import { describeStep } from "./report.js";
import { entriesOf, isUntrusted } from "./state.js";
import type { Task } from "./task.js";

const FORMS = `A step is one of:
{"do":"a plain command to a device"}
{"agent":"NAME","do":"an assignment"}
{"wait_s":60}
{"say":"words for the user"}
Give each an "id". "needs" lists the ids that must finish first: their results reach the step, and steps with no needs run at once. Use few steps, and none that is already done or planned.`;

interface Answer {
  nodes: Node[];
  untrusted?: boolean;
  /** To be told of the steps, once they are valid. */
  planned?(steps: PlanStep[]): void;
}

/** Asking again cannot mend it. */
export class DeadEnd extends Error {}

export class Planner {
  constructor(
    private readonly task: Task,
    private readonly crew: Crew,
    private readonly signal: AbortSignal,
  ) {}

  /** The steps to take the place of one, validated. Throws why they will not do. */
  async stepsFor(step: PlanStep, isRetry: boolean): Promise<PlanStep[]> {
    const { task, crew } = this;
    const words = "do" in step ? step.do : describeStep(step);
    task.enter("planning");
    const errand = isRetry ? undefined : await readErrand(words, task.author, task.parts, this.signal);
    const [worker] = errand ? [] : crew.workers;
    if (!errand && crew.model === "none") throw new DeadEnd(takesModel(words));
    if (!errand && !worker) throw new DeadEnd(`It may use no agent that could "${clip(words, 200)}".`);
    const { nodes, untrusted, planned }: Answer = errand ? { nodes: errand } : await this.#ask(words, step);
    this.signal.throwIfAborted();
    task.enter("validating_plan");
    for (const { tool } of nodes) if (tool) await task.parts.registry.update(tool);
    const caller = { ...task.caller, isTainted: task.caller.isTainted || untrusted };
    const steps = keepPlan(nodes, caller, task.parts).map((kept): PlanStep => {
      if ("do" in kept) return { ...kept, agent: kept.agent ?? worker?.name };
      if (!("tool" in kept)) return kept;
      if (!kept.approved) return { ...kept, tainted: untrusted || undefined };
      const fix = "Put it in the goal as a plain command, or in agent_config.plan";
      throw new MoteError("refused", `Refused: it takes an owner's approval at submission to ${kept.summary}. ${fix}.`);
    });
    planned?.(steps);
    return steps;
  }

  /** A small model only picks the agent. With no planner, or nothing to pick from, the first one gets the words. */
  async #ask(words: string, { id, ...step }: PlanStep): Promise<Answer> {
    const { task, crew } = this;
    const [planner, workers] = [crew.ofType("planner"), crew.workers];
    const names = workers.map(({ name }) => name);
    const agent = "do" in step ? step.agent : undefined;
    // The author may have chosen an agent for the little that it can do.
    const isFixed = entriesOf(task.entries, "submitted")[0]?.steps.some(
      (own) => own.id === id && "do" in own && own.agent,
    );
    const isSmall = crew.model === "small";
    const assign = (name: string | undefined): Node[] => chain([[{ do: words, agent: name }]]);
    if (!planner || isFixed || (isSmall && (agent || names.length < 2))) return { nodes: assign(agent) };
    const cards = `Agents:\n${workers.map((role) => `- ${cardOf(role)}`).join("\n")}`;
    if (isSmall) {
      const text = `${cards}\n\nWhich agent should do this? ${words}`;
      const { answer } = await crew.ask(planner, { text, answer: z.object({ agent: z.enum(names) }) });
      return { nodes: assign(answer?.agent) };
    }
    const earlier = await offerCards(task, words);
    const { answer, text, untrusted } = await crew.ask(planner, {
      text: `Plan this: ${words}\n\n${FORMS}\n\n${cards}`,
      inputs: [...this.#background(words), ...earlier.inputs],
      answer: z.object({ steps: z.array(draftStepSchema).check(z.minLength(1)) }),
    });
    if (!answer) throw new MoteError("invalid", `The planner gave no plan. ${clip(text, 300)}`);
    const nodes = draftPlan(answer.steps, task.caller, task.parts);
    requireAgents(
      nodes.flatMap((node) => node.agent ?? []),
      names,
    );
    return { nodes, untrusted, planned: earlier.planned };
  }

  #background(words: string): Input[] {
    const { goal, steps, entries, deeds } = this.task;
    const untrusted = isUntrusted(this.task);
    const made = deeds.filter(({ isRead }) => !isRead).map(({ summary, end }) => `${summary}: ${end?.outcome}`);
    return [
      { from: "the whole goal", text: goal === words ? "" : goal },
      { from: "the whole plan", text: steps.length > 1 ? steps.map(describeStep).join("\n") : "", untrusted },
      { from: "actions so far, never to be repeated", text: made.join("\n"), untrusted },
      { from: "why the last plan failed", text: entriesOf(entries, "replan").at(-1)?.text ?? "", untrusted },
    ].filter(({ text }) => text);
  }
}
