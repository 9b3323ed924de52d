/** Talk about tasks that have been submitted. */
import type { Device } from "../../home/device.js";
import type { Plan } from "../plan.js";
import { type Context, planOf } from "./context.js";
import type { Groups } from "./marked.js";

const VERBS = ["list", "show", "pause", "resume", "cancel", "rollback"];

const isToDoList = ({ kind, name }: Device): boolean => kind === "todo" && /task|to.?do|chore/i.test(name);

export function steering(groups: Groups, context: Context): Plan | undefined {
  const { marked, scene } = context;
  const verb = VERBS.find((each) => each in groups);
  // In a home with a to-do list, "my tasks" are what is on that.
  if (verb === "list" && !groups.live && scene.home.devices.some(isToDoList)) return undefined;
  const name = marked.said(groups.name ?? groups.label ?? groups.about);
  const args = groups.all ? { all: true } : name ? { [verb === "show" ? "name" : "id"]: name } : {};
  return planOf(context, { calls: [{ name: `task_${verb}`, args }] });
}
