/** Impact control: a task holds lower ones while it runs, and each is judged when it is over. All of it is in the logs. */

import * as z from "zod/mini";
import type { Cancel } from "../../../kernel/clock.js";
import { messageOf } from "../../../kernel/errors.js";
import { DAY_MS } from "../../../kernel/zone.js";
import type { TaskParts } from "../../parts.js";
import { titleOf } from "../report.js";
import { type Deed, SERVICE, type Task } from "../task.js";
import type { Tasks } from "../tasks.js";
import { type Closing, close, closingsOf } from "./closing.js";
import { changesOf, devicesOf, reachOf } from "./orders.js";
import { isImpactHold, outranks } from "./rank.js";
import { byFootprints, byModel } from "./verdict.js";

const OFFLINE_RETRY_MS = 1000;

/** `after` is how far the holder's log had got. */
const markSchema = z.object({ holder: z.string(), after: z.optional(z.int()), isSpared: z.optional(z.boolean()) });

function markOf({ entries }: Task, holder: string): z.infer<typeof markSchema> | undefined {
  const marks = entries.map((entry) => (entry.kind === "impact" ? markSchema.safeParse(entry.data).data : undefined));
  return marks.findLast((mark) => mark?.holder === holder);
}

/** Lets a task run beside one that would hold it. */
export function spare(task: Task, holder: string): void {
  task.note({ kind: "impact", text: `It may run beside task ${holder}.`, data: { holder, isSpared: true } });
}

function doneSince(high: Task, low: Task): Deed[] {
  const { after = 0 } = markOf(low, high.id) ?? {};
  return changesOf(high).filter(({ end }) => !end || end.id > after);
}

/** It has ended, or someone has put it aside for as long as they please. */
function hasLetGo({ isFinished, holds }: Task): boolean {
  return isFinished || holds.some((hold) => hold !== SERVICE && !isImpactHold(hold));
}

export class Impact {
  readonly #busy = new Set<Task>();
  readonly #timers = new Map<Task, Cancel>();
  readonly #stop = new AbortController();

  constructor(
    private readonly board: Tasks,
    private readonly parts: TaskParts,
  ) {}

  isOnFor({ config }: Task): boolean {
    return config.impact_control ?? this.parts.config.TASK_IMPACT_CONTROL;
  }

  /** Pauses `low`, if `high` has that effect on it. A task does not hold up what it has itself submitted. */
  hold(low: Task, high: Task): void {
    if (!this.isOnFor(high) || !outranks(high, low) || low.holds.includes(high.id)) return;
    if (this.#descends(low, high) || markOf(low, high.id)?.isSpared) return;
    const text = `${titleOf(high)} goes first.`;
    void low.pause(high.id, text).then(() => this.tend(low));
    const data = { holder: high.id, after: high.entries.at(-1)?.id };
    if (low.holds.includes(high.id)) low.note({ kind: "impact", text, data });
  }

  /** Does what is due for a task that is held, one thing at a time: a verdict, or a step that cannot wait. */
  tend(task: Task): void {
    this.#timers.get(task)?.();
    this.#timers.delete(task);
    if (this.#stop.signal.aborted || this.#busy.has(task) || !task.holds.some(isImpactHold)) return;
    const work = this.#verdictDue(task) ?? this.#closingDue(task);
    if (!work) return;
    this.#busy.add(task);
    work()
      .then(() => this.#busy.delete(task) && this.tend(task))
      .catch((error) => this.parts.warn(`task ${task.id}`, `It stays paused. ${messageOf(error)}`));
  }

  stop(): void {
    this.#stop.abort();
    for (const cancel of this.#timers.values()) cancel();
  }

  #find(id: string | undefined): Task | undefined {
    return this.board.list().find((task) => task.id === id);
  }

  #descends(task: Task | undefined, from: Task): boolean {
    return task !== undefined && (task === from || this.#descends(this.#find(task.parent?.id), from));
  }

  /** The devices that its holders have set. */
  taken(task: Task): string[] {
    const done = task.holds.flatMap((id) => this.#find(id) ?? []).flatMap((high) => doneSince(high, task));
    return reachOf(done.flatMap(devicesOf), this.parts.home);
  }

  #verdictDue(task: Task): (() => Promise<unknown>) | undefined {
    for (const holder of task.holds.filter(isImpactHold)) {
      const high = this.#find(holder);
      const lost = `The log of task ${holder}, which had paused it, is lost, so it may not be safe to go on.`;
      if (!high) return () => task.terminate(lost);
      if (hasLetGo(high)) return () => this.#judge(task, high);
    }
    return undefined;
  }

  /** A person who pauses a task is told what it leaves on, so that is left to them. */
  #closingDue(task: Task): (() => Promise<void>) | undefined {
    const { clock, home } = this.parts;
    const isStill =
      task.holds.every(isImpactHold) &&
      task.deeds.every(({ end, isRead, devices }) => end || isRead || devices.length === 0);
    const leftOf = ({ step, dueUptimeMs }: Closing): number =>
      Math.max(
        dueUptimeMs - clock.uptimeMs(),
        step.devices.some((id) => home.get(id)?.available) ? 0 : OFFLINE_RETRY_MS,
      );
    const [closing] = isStill
      ? closingsOf(task, this.taken(task), this.parts).sort((a, b) => leftOf(a) - leftOf(b))
      : [];
    if (!closing) return undefined;
    const leftMs = leftOf(closing);
    if (leftMs <= 0) return () => close(task, closing, this.parts);
    this.#timers.set(
      task,
      clock.after(Math.min(leftMs, DAY_MS), () => this.tend(task)),
    );
    return undefined;
  }

  async #judge(low: Task, high: Task): Promise<void> {
    const { parts } = this;
    const { signal } = this.#stop;
    const done = doneSince(high, low);
    const found = byFootprints(low, high, done, parts);
    const { verdict, reason, by } = "doubt" in found ? await byModel(low, done, found, signal, parts) : found;
    if (signal.aborted || !low.holds.includes(high.id)) return;
    low.note({ kind: "impact", text: `Verdict: ${verdict}. ${reason}`, data: { task: high.id, verdict, by } });
    if (verdict === "terminate") {
      // A command that is still on its way may yet open something.
      if (low.deeds.some(({ end, devices }) => !end && devices.length > 0)) await low.pause(high.id, reason);
      return void (await low.terminate(`It was terminated. ${reason}`));
    }
    if (verdict === "restart") low.restart(reason);
    low.resume(high.id, reason);
    if (verdict === "restart") void parts.tell(low.author, `${titleOf(low)} starts over. ${reason}`);
    else if (by === "model") void parts.tell(low.author, `${titleOf(low)} goes on. ${reason}`);
    // A task that is already ending takes no orders, and would be judged for ever.
    if (low.holds.includes(high.id)) await low.terminate(reason);
  }
}
