import { LOCAL, orderOf } from "../../llm/order.js";
import type { AgentResult, Assignment } from "./agents/assignment.js";
import { isWorker, loadRoles, type Role } from "./agents/roles.js";
import type { Task } from "./task.js";

/** The agents that a task may use. Nothing of them is loaded until one is needed. */
export class Crew {
  constructor(
    private readonly task: Task,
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
    return this.roles.filter(isWorker).sort((a, b) => Number(b.type === "executor") - Number(a.type === "executor"));
  }

  ofType(wanted: string): Role | undefined {
    return this.roles.find(({ type }) => type === wanted);
  }

  async ask<Answer>(role: Role, assignment: Assignment<Answer>, step?: string): Promise<AgentResult<Answer>> {
    const { task, signal } = this;
    const { runAgent } = await import("./agents/run.js");
    return runAgent(role, assignment, {
      ...{ parts: task.parts, caller: task.caller, signal, task },
      perform: (call, request) => task.perform(call, { ...request, step, agent: role.name, isApproved: undefined }),
      note: (entry) => void task.note({ step, agent: role.name, ...entry }),
    });
  }
}
