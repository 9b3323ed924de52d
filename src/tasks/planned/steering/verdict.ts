/** Whether a task may go on after a higher one: by what both touched, and where that is not enough, by a model. */

import * as z from "zod/mini";
import { messageOf } from "../../../kernel/errors.js";
import { clip, listOf } from "../../../kernel/text.js";
import { orderOf } from "../../../llm/order.js";
import type { TaskParts } from "../../parts.js";
import { loadRoles } from "../agents/roles.js";
import { describeStep } from "../report.js";
import { stepsLeft } from "../state.js";
import type { Deed, Task } from "../task.js";
import { changesOf, devicesOf, isHazard, isOpenEnded, namesOf, ordersAhead, reachOf } from "./orders.js";

const LIST_CHARS_MAX = 600;
const INSTRUCTIONS =
  "A task was paused for a more urgent one, which has ended. Decide whether the paused task may go on. " +
  "If going on could undo or spoil the urgent task's work, or if you are unsure, terminate it.";

export interface Verdict {
  verdict: "resume" | "restart" | "terminate";
  reason: string;
  by: "code" | "model" | "fallback";
}

/** What code cannot decide, worded as a reason. */
interface Doubt {
  doubt: string;
}

/** `done` are the changes that `high` made while it held `low`. */
export function byFootprints(low: Task, high: Task, done: readonly Deed[], { home }: TaskParts): Verdict | Doubt {
  const devices = reachOf(done.flatMap(devicesOf), home);
  const files = done.flatMap((deed) => [...deed.files, ...Object.keys(deed.end?.files ?? {})]);
  const { changed, read, ahead } = low.touched();
  const shared = (theirs: string[], ours: string[]): string[] => [...new Set(theirs)].filter((id) => ours.includes(id));
  const decided = (verdict: Verdict["verdict"], reason: string): Verdict => ({ verdict, reason, by: "code" });
  const did = `Task ${high.id} (${clip(high.goal, 80)})`;

  const commanded = reachOf([...changed.devices, ...ordersAhead(low).flatMap((step) => step.devices)], home);
  const contested = shared(devices, commanded);
  if (contested.length > 0) {
    return decided("terminate", `${did} set ${namesOf(contested, home)}, which this task commands too.`);
  }
  const stale = [...shared(devices, read.devices).map((id) => namesOf([id], home)), ...shared(files, read.files)];
  const outdated = `${did} changed ${listOf(stale)}, which this task had read`;
  const isOnlyRead = (path: string): boolean =>
    stepsLeft(low).every((step) => !("tool" in step && step.tool !== "read_file" && step.summary.includes(path)));
  const written = shared(files, [...changed.files, ...ahead.files.filter((path) => !isOnlyRead(path))]);
  if (written.length > 0) return { doubt: `${did} changed ${listOf(written)}, which this task writes too.` };
  const hazards = isOpenEnded(low) ? devices.filter((id) => isHazard(id, home)) : [];
  if (hazards.length > 0)
    return { doubt: `${did} set ${namesOf(hazards, home)}, and this task's next calls are open.` };
  if (stale.length === 0) return decided("resume", `${did} changed nothing that this task depends on.`);
  if (changesOf(low).length === 0) return decided("restart", `${outdated}.`);
  return { doubt: `${outdated}, and starting over would repeat an action.` };
}

/** It never rejects. Without an answer in time, the task is terminated. */
export async function byModel(
  low: Task,
  done: readonly Deed[],
  { doubt }: Doubt,
  stop: AbortSignal,
  parts: TaskParts,
): Promise<Verdict> {
  const { config, clock } = parts;
  const fallback = (why: string): Verdict => ({ verdict: "terminate", reason: `${doubt} ${why}`, by: "fallback" });
  const critic = orderOf(config, {}).length > 0 && loadRoles(parts).find(({ type }) => type === "critic");
  if (!critic) return fallback("There is no model to judge whether it is safe to go on.");
  const listed = (lines: string[]): string => clip(lines.join("; "), LIST_CHARS_MAX) || "nothing";
  const own = changesOf(low);
  const choices: Verdict["verdict"][] = own.length > 0 ? ["resume", "terminate"] : ["resume", "restart", "terminate"];
  const text = [
    `Paused task: ${clip(low.goal, LIST_CHARS_MAX)}`,
    `It has done: ${listed(own.map(({ summary }) => summary))}`,
    `It has still to: ${listed(stepsLeft(low).map(describeStep))}`,
    `The urgent task has done: ${listed(done.map(({ summary }) => summary))}`,
    `${doubt} Choose ${listOf(choices, "or")}.`,
  ].join("\n");
  const answer = z.object({ verdict: z.enum(choices), reason: z.optional(z.string().check(z.maxLength(400))) });
  const deadline = new AbortController();
  const late = new Error(`The model gave no verdict within ${config.TASK_IMPACT_WAIT_S} s (TASK_IMPACT_WAIT_S).`);
  const cancel = clock.after(config.TASK_IMPACT_WAIT_S * 1000, () => deadline.abort(late));
  try {
    const { runAgent } = await import("../agents/run.js");
    const result = await runAgent(
      { ...critic, system_prompt: INSTRUCTIONS },
      { text, answer },
      {
        ...{ parts, caller: low.caller, task: low, signal: AbortSignal.any([stop, deadline.signal]) },
        perform: (call) => low.perform(call),
        note: (entry) => void low.note(entry),
      },
    );
    if (!result.answer) return fallback(result.text);
    const { verdict, reason = `${verdict} it.` } = result.answer;
    return { verdict, reason: `${doubt} The model says: ${reason}`, by: "model" };
  } catch (error) {
    return fallback(messageOf(error));
  } finally {
    cancel();
  }
}
