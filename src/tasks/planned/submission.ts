/** All that can be judged of a task while its author is still there to hear it, and to approve. */

import { MoteError } from "../../kernel/errors.js";
import { nearest } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import type { Actor } from "../../toolbox/tool.js";
import { authorOf, type TaskParts } from "../parts.js";
import { loadRoles } from "./agents/roles.js";
import { type EntryOf, PRIORITIES, type TaskRequest } from "./format.js";
import { draftPlan, keepPlan, requireAgents } from "./plan.js";
import type { Task } from "./task.js";
import type { Tasks } from "./tasks.js";

const METADATA_BYTES_MAX = 4096;
const DEPTH_MAX = 2;
const CHILDREN_MAX = 8;

export type Submission = Omit<EntryOf<"submitted">, "id" | "at">;

export function requireRoom(board: Tasks, parent: Task | undefined, { config }: TaskParts): void {
  if (board.list().filter(({ isFinished }) => !isFinished).length >= config.TASKS_MAX) {
    throw new MoteError("busy", `There are ${config.TASKS_MAX} unfinished tasks (TASKS_MAX). Cancel one, or wait.`);
  }
  const children = parent?.deeds.filter(({ tool, end }) => tool === "task_submit" && end?.outcome === "done") ?? [];
  if (children.length >= CHILDREN_MAX || (parent?.parent?.depth ?? 0) >= DEPTH_MAX) {
    throw new MoteError("refused", `Refused: a task may submit ${CHILDREN_MAX} tasks, ${DEPTH_MAX} deep at most.`);
  }
}

/** A scope is code and cannot be stored, so what it allows today is listed. */
export function reachOf(
  { scope }: Caller,
  tools: string[] | undefined,
  { registry, home }: TaskParts,
): Submission["reach"] {
  const known = registry.all().map(({ name }) => name);
  const unknown = tools?.find((name) => !known.includes(name));
  if (unknown) {
    throw new MoteError(
      "not_found",
      `agent_config.tools has the unknown tool "${unknown}"; the closest is ${nearest(unknown, known)}.`,
    );
  }
  if (!scope) return { tools };
  const ids = home.devices.map(({ id }) => id);
  const devices = ids.filter((id) => !scope.barsDevices?.([id]));
  return {
    tools: (tools ?? known).filter((name) => !scope.barsTool(name)),
    devices: scope.barsDevices && devices,
  };
}

/** For `Tool.needs`. A fault is left for `judge` to word. */
export function toolsNamed({ goal, agent_config: { plan, tools = [] } = {} }: TaskRequest, parts: TaskParts): string[] {
  const named = [...tools, "device_set", ...(plan ?? []).flatMap(({ tool }) => tool ?? [])];
  try {
    return [...new Set([...named, ...draftPlan(plan ?? goal, {}, parts).flatMap(({ tool }) => tool ?? [])])];
  } catch {
    return named;
  }
}

/** Throws the reason if the task could never run. */
export function judge(request: TaskRequest, caller: Actor, board: Tasks, parts: TaskParts): Submission {
  const { goal, priority_level: level = PRIORITIES.normal, agent_config: { plan, ...config } = {}, metadata } = request;
  const parent = board.behind(caller);
  requireRoom(board, parent, parts);
  if (Buffer.byteLength(JSON.stringify(metadata ?? {})) > METADATA_BYTES_MAX) {
    throw new MoteError("too_large", `The metadata is larger than ${METADATA_BYTES_MAX} bytes. Keep it in a file.`);
  }
  const nodes = draftPlan(plan ?? goal, caller, parts);
  const assigned = nodes.flatMap(({ agent }) => agent ?? []);
  const agents = config.agents ?? parent?.config.agents;
  if (agents || assigned.length > 0) {
    const known = loadRoles(parts).map(({ name }) => name);
    requireAgents(agents ?? [], parent?.config.agents ?? known);
    requireAgents(assigned, agents ?? known);
  }
  const steps = keepPlan(nodes, caller, parts);
  const reach = reachOf(caller, config.tools, parts);
  const barred = nodes.find(({ tool }) => tool && config.tools?.includes(tool) === false);
  if (barred) {
    throw new MoteError(
      "refused",
      `The plan is refused: step ${barred.id} calls ${barred.tool}, which is not in agent_config.tools.`,
    );
  }
  return {
    ...{ kind: "submitted", goal, metadata, reach, steps, author: authorOf(caller) },
    agent_config: { ...config, agents },
    priority_level: Math.min(level, parent?.priority ?? level),
    untrusted: caller.isTainted,
    parent: parent && { id: parent.id, depth: (parent.parent?.depth ?? 0) + 1 },
  };
}
