/** Who may steer whom, and the holds by which they do. */

import { isAtLeast } from "../../../kernel/trust.js";
import type { Task } from "../task.js";

export const USER = "user";
export const ROLLBACK = "rollback";
/** On a task that is being ended. */
export const ENDING = "a countermand";

/** A task's id alone is the hold of impact control, and ends with a verdict. This one outlasts the task. */
export const orderOf = ({ id }: Task): string => `order of ${id}`;
export const isImpactHold = (hold: string): boolean => /^t\d+$/.test(hold);

/** Anyone can call a task urgent, so that gives it no say over the task of someone with more rights. */
export function outranks(high: Task, low: Task): boolean {
  return high.priority > low.priority && isAtLeast(high.author.role, low.author.role);
}
