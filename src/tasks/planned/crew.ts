import { LOCAL, orderOf } from "../../llm/order.js";
import { loadRoles, type Role } from "./agents/roles.js";
import type { LoggedTask } from "./logged-task.js";
import type { AgentResult, Assignment } from "./task.js";

/** The agents that a task may use. Nothing of them is loaded until one is needed. */
export class Crew {
  constructor(
    private readonly task: LoggedTask,
    private readonly signal: AbortSignal,
  ) {}

  /** `small` is the local model, which answers only closed questions well. */
  get model(): "none" | "small" | "large" {
    const [first] = orderOf(this.task.parts.config, {});
    return first === undefined ? "none" : first === LOCAL ? "small" : "large";
  }

  get roles(): Role[] {
    const { config, parts } = this.task;
    return loadRoles(parts).filter(({ name }) => config.agents?.includes(name) ?? true);
  }

  /** Those that take assignments, the executor first. */
  get workers(): Role[] {
    const workers = this.roles.filter(({ type }) => type !== "planner" && type !== "critic");
    return workers.sort((a, b) => Number(b.type === "executor") - Number(a.type === "executor"));
  }

  ofType(wanted: string): Role | undefined {
    return this.roles.find(({ type }) => type === wanted);
  }

  async ask<Answer>(role: Role, assignment: Assignment<Answer>, step?: string): Promise<AgentResult<Answer>> {
    const { task, signal } = this;
    const { runAgent } = await import("./agents/run.js");
    const isTainted = assignment.inputs?.some(({ untrusted }) => untrusted);
    const result = await runAgent(role, assignment, {
      ...{ parts: task.parts, caller: task.caller, signal, task },
      perform: (call, request) =>
        task.perform(call, {
          ...{ ...request, step, agent: role.name, isApproved: undefined },
          isTainted: isTainted || request.isTainted,
        }),
      note: (entry) => void task.note({ step, agent: role.name, ...entry }),
    });
    signal.throwIfAborted();
    return { ...result, untrusted: result.untrusted || isTainted || undefined };
  }
}
