import * as z from "zod/mini";
import { MoteError } from "../../../kernel/errors.js";
import { clip, listOf } from "../../../kernel/text.js";
import type { Caller } from "../../../kernel/trust.js";
import { titleOf } from "../report.js";
import type { Task } from "../task.js";
import type { Tasks } from "../tasks.js";
import { outranks } from "./rank.js";

const name = z.string().check(z.maxLength(256));
export const selector = {
  id: z.optional(z.union([name, z.array(name).check(z.minLength(1), z.maxLength(64))])),
  all: z.optional(z.boolean()),
};
export interface Selection {
  id?: string | string[];
  all?: boolean;
}

/** The tasks that are named, or with `all` the other unfinished ones that the caller can see. */
export function selected({ id, all }: Selection, caller: Caller, board: Tasks): Task[] {
  if (all && id !== undefined) throw new MoteError("invalid", "Give id or all, not both.");
  if (!all) return [...new Set([id].flat().map((each) => board.get(each, caller)))];
  return board.list(caller).filter((task) => !task.isFinished && task !== board.behind(caller));
}

/** Those of them that the caller may steer. To name one that it may not is refused, and then none is steered. */
export function steerable(selection: Selection, caller: Caller, board: Tasks): Task[] {
  const tasks = selected(selection, caller, board);
  const own = board.behind(caller);
  const barred = own && tasks.find((task) => !outranks(own, task));
  if (!barred) return tasks;
  if (selection.all) return tasks.filter((task) => outranks(own, task));
  const ranks = `${titleOf(barred)} has priority ${barred.priority}, and task ${own.id} has ${own.priority}`;
  throw new MoteError("refused", `Refused: a task may steer only tasks of lower priority. ${ranks}.`);
}

/** For `assess`. A rule or a plan may name a task that is yet to come. */
export function steerableNow(selection: Selection, caller: Caller, board: Tasks): Task[] {
  try {
    return steerable(selection, caller, board);
  } catch (error) {
    if (error instanceof MoteError && error.code === "not_found") return [];
    throw error;
  }
}

export function describeSelection({ id, all }: Selection): string {
  const names = [id ?? []].flat().map((each) => `"${clip(each, 64)}"`);
  return all ? "all tasks" : `the task${names.length > 1 ? "s" : ""} ${listOf(names)}`.trim();
}
