/** Mail between tasks. It is kept in the receiver's log, so it outlasts a restart. */

import * as z from "zod/mini";
import type { Input } from "../agents/assignment.js";
import { entriesOf } from "../state.js";
import type { Task } from "../task.js";

const UNREAD_MAX = 16;

const mailSchema = z.object({ mailFrom: z.string() });

/** It counts as read once an agent that was given it has finished its step. No sender is trusted to give orders. */
export function unread({ entries }: Task): Input[] {
  const end = entriesOf(entries, "step_end").findLast(({ agent }) => agent);
  const begin = end && entriesOf(entries, "step_begin").findLast(({ id, step }) => step === end.step && id < end.id);
  return entries.flatMap((entry) => {
    if (entry.kind !== "message" || entry.id < (begin?.id ?? 0)) return [];
    const mail = mailSchema.safeParse(entry.data).data;
    return mail ? { from: `${mail.mailFrom}, by mail`, text: entry.text, untrusted: true } : [];
  });
}

/** Gives the reason if it is not delivered. A full queue refuses the newest, so that nothing is lost unnoticed. */
export function deliver(task: Task, mailFrom: string, text: string): string | undefined {
  if (task.isFinished) return `it is ${task.status}`;
  if (unread(task).length >= UNREAD_MAX) return `its queue is full, with ${UNREAD_MAX} unread messages`;
  const mail = { kind: "message" as const, text, untrusted: true, data: { mailFrom } };
  return task.note(mail).id === task.entries.at(-1)?.id ? undefined : "its log is full";
}
