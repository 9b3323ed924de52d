/** What a task has told devices to do, and what it still will. */

import * as z from "zod/mini";
import type { Kind } from "../../../home/device.js";
import type { Home } from "../../../home/home.js";
import { DEVICE_SET } from "../../../home/select.js";
import { Wording } from "../../../home/wording.js";
import { listOf } from "../../../kernel/text.js";
import type { PlanStep } from "../format.js";
import { stepsLeft } from "../state.js";
import type { Deed, Task } from "../task.js";

const SHUTTING = ["off", "close", "lock", "stop"];
/** Left on or open, these can flood, burn or let someone in. So may a device that is not known yet, after a start. */
const HAZARDS: readonly (Kind | undefined)[] = ["valve", "switch", "climate", "fan", "cover", "lock", undefined];

const orderSchema = z.object({
  name: z.optional(z.unknown()),
  action: z.optional(z.string()),
  value: z.optional(z.number()),
  text: z.optional(z.string()),
});
export type Order = z.infer<typeof orderSchema>;
export type DeviceStep = Extract<PlanStep, { tool: string }>;

export const orderIn = (args: unknown): Order => orderSchema.safeParse(args).data ?? {};

export function shuts({ action = "set", value }: Order): boolean {
  return SHUTTING.includes(action) || (action === "set" && value === 0);
}

export const isHazard = (id: string, home: Home): boolean => HAZARDS.includes(home.get(id)?.kind);

/** With what scenes and groups among them act on. */
export function reachOf(ids: readonly string[], home: Home): string[] {
  const all = new Set(ids);
  for (const id of all) for (const member of home.get(id)?.members ?? []) all.add(member);
  return [...all];
}

export function namesOf(ids: readonly string[], home: Home): string {
  const wording = new Wording(home);
  return listOf(ids.map((id) => [home.get(id) ?? []].flat().map((device) => wording.name(device))[0] ?? id));
}

export function ordersAhead(task: Task): DeviceStep[] {
  return stepsLeft(task).filter((step): step is DeviceStep => "tool" in step && step.tool === DEVICE_SET);
}

/** Whether a model has yet to choose some of its calls. */
export const isOpenEnded = (task: Task): boolean => stepsLeft(task).some((step) => "do" in step);

export function changesOf({ deeds }: Task): Deed[] {
  return deeds.filter(({ isRead, end }) => !isRead && end?.outcome !== "refused");
}

export function devicesOf({ devices, end }: Deed): string[] {
  return [...new Set([...devices, ...Object.keys(end?.devices ?? {})])];
}

export function lastChange(task: Task, id: string): Deed | undefined {
  return changesOf(task).findLast((deed) => devicesOf(deed).includes(id));
}

/** The task's last command to a device, unless that shut it. What an agent chose is taken not to have. */
export function opening(task: Task, id: string): Deed | undefined {
  const deed = lastChange(task, id);
  const step = task.steps.find((each) => each.id === deed?.step);
  return deed?.undoes || (step && "tool" in step && shuts(orderIn(step.args))) ? undefined : deed;
}
