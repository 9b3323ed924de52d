/** A task never fights a person, a rule or a higher task for a device: it is terminated. */

import type { State } from "../../../home/device.js";
import { DEVICE_SET } from "../../../home/select.js";
import type { Cancel } from "../../../kernel/clock.js";
import { messageOf } from "../../../kernel/errors.js";
import { type Caller, isAtLeast } from "../../../kernel/trust.js";
import type { Steward } from "../../../toolbox/action.js";
import type { TaskParts } from "../../parts.js";
import { entriesOf, isGood } from "../state.js";
import type { Task } from "../task.js";
import type { Tasks } from "../tasks.js";
import {
  isOpenEnded,
  lastChange,
  namesOf,
  type Order,
  opening,
  orderIn,
  ordersAhead,
  reachOf,
  shuts,
} from "./orders.js";
import { ENDING } from "./rank.js";
import { causeOf } from "./undoing.js";

const SHUT: readonly (string | undefined)[] = ["off", "closed", "closing", "locked", "locking"];

interface Command {
  caller: Caller;
  order: Order;
  ids: string[];
  /** Its devices once it has run, or none if it has failed: the task then has to shut them itself. */
  taken: Promise<readonly string[]>;
}

export class Countermands {
  /** The devices that a task was the last to command, and did not shut. */
  readonly #lastBy = new Map<string, Task>();
  /** What others have set while a call of the task was under way, which that call must not reverse. */
  readonly #overtaken = new WeakMap<Task, string[]>();
  /** A task's last command to each device. Whoever interrupts the task has to land after it. */
  readonly #underWay = new Map<string, Promise<unknown>>();
  readonly #ending = new WeakSet<Task>();
  readonly #unobserve: Cancel;

  constructor(
    private readonly board: Tasks,
    private readonly parts: TaskParts,
  ) {
    parts.toolbox.steward = this.#steward;
    this.#unobserve = parts.home.observe({
      reported: (id, { now, before, live }) => live && this.#lastBy.has(id) && this.#see(id, before, now),
    });
    this.#catchUp();
  }

  stop(): void {
    this.parts.toolbox.steward = undefined;
    this.#unobserve();
  }

  readonly #steward: Steward = async ({ tool, input, devices = [] }, caller, run) => {
    if (tool.name !== DEVICE_SET) return run();
    const ids = reachOf(devices, this.parts.home);
    const order = this.#meaning(orderIn(input), devices);
    const author = this.board.behind(caller);
    if (author && this.#isOvertaken(author, order, ids)) {
      return { outcome: "refused", text: "Not done: a later command has overtaken it." };
    }
    const ending = Promise.allSettled(devices.map((id) => this.#underWay.get(id))).then(run);
    const taken = ending.then(
      ({ outcome }) => (isGood(outcome) ? ids : []),
      () => [],
    );
    for (const id of author ? devices : []) this.#underWay.set(id, taken);
    for (const id of ids) author && !shuts(order) ? this.#lastBy.set(id, author) : this.#lastBy.delete(id);
    // Whoever may use a device may shut it, and nobody's task then opens it again.
    const yields = (task: Task): boolean =>
      (!author || author.priority > task.priority) && (shuts(order) || isAtLeast(caller.role, task.author.role));
    for (const task of this.#live().filter(yields)) this.#overrule(task, { caller, order, ids, taken });
    await taken;
    for (const id of devices) if (this.#underWay.get(id) === taken) this.#underWay.delete(id);
    return ending;
  };

  #meaning(order: Order, ids: string[]): Order {
    if (order.action !== "toggle") return order;
    return { action: ids.every((id) => SHUT.includes(this.parts.home.get(id)?.state.value)) ? "on" : "off" };
  }

  #isOvertaken(task: Task, order: Order, ids: string[]): boolean {
    if (task.isActive) this.#overtaken.delete(task);
    const isUndo = task.deeds.some(({ undoes, end }) => undoes && !end);
    return !isUndo && !shuts(order) && ids.some((id) => this.#overtaken.get(task)?.includes(id));
  }

  #live(): Task[] {
    return this.board.list().filter(({ isFinished }) => !isFinished);
  }

  #ahead(task: Task, id: string): Order[] {
    const steps = ordersAhead(task).filter(({ devices }) => reachOf(devices, this.parts.home).includes(id));
    return steps.map(({ args }) => orderIn(args));
  }

  #overrule(task: Task, { caller, order, ids, taken }: Command): void {
    const running = task.deeds.filter(({ end }) => !end);
    if (caller.cause?.endsWith(causeOf(task))) return;
    if (running.length > 0) this.#overtaken.set(task, [...new Set([...(this.#overtaken.get(task) ?? []), ...ids])]);
    // One that it holds is judged when it has ended.
    if (task.holds.includes(this.board.behind(caller)?.id ?? "")) return;
    const lost = ids.filter((id) => this.#isContrary(task, id, order, caller));
    const how = `("${order.action ?? "set"}") by ${caller.cause ?? "a person"}`;
    if (lost.length > 0)
      this.#end(task, `Its use of ${namesOf(lost, this.parts.home)} was countermanded ${how}.`, taken);
  }

  #isContrary(task: Task, id: string, order: Order, { cause }: Caller): boolean {
    const ahead = this.#ahead(task, id);
    const starts = ahead.filter((each) => !shuts(each));
    if (!lastChange(task, id)) {
      // To switch a lamp off tonight says nothing against a task that switches it on tomorrow.
      const { kind } = this.parts.home.get(id) ?? {};
      return shuts(order) && starts.length > 0 && (kind === "valve" || (kind === "switch" && cause !== undefined));
    }
    if (shuts(order)) return starts.length > 0 || isOpenEnded(task) || (ahead.length > 0 && !!opening(task, id));
    return (
      starts.length > 0 && !starts.some(({ action, value }) => (value ?? action) === (order.value ?? order.action))
    );
  }

  /** By hand, or from another app. Many valves close by themselves, so only a task that would reopen it is ended. */
  #see(id: string, before: State, now: State): void {
    const task = this.#lastBy.get(id);
    if (!task || before.value === undefined || SHUT.includes(before.value) || !SHUT.includes(now.value)) return;
    this.#lastBy.delete(id);
    if (task.isFinished || !opening(task, id)?.end || this.#ahead(task, id).every(shuts)) return;
    this.#end(task, `Something else has shut ${namesOf([id], this.parts.home)}, and this task would undo that.`, [id]);
  }

  /** Commands that were given while no service ran are known only from the journal. */
  #catchUp(): void {
    const tasks = this.#live();
    const commands = tasks.length > 0 ? this.parts.journal.read().filter(({ tool }) => tool === DEVICE_SET) : [];
    for (const task of tasks) {
      if (task.holds.includes(ENDING))
        this.#end(task, entriesOf(task.entries, "status").find(({ holds }) => holds?.includes(ENDING))?.text ?? "", []);
      const sinceMs = task.entries.findLast(({ kind }) => kind !== "status")?.at ?? 0;
      const starts = ordersAhead(task).filter(({ args }) => !shuts(orderIn(args)));
      for (const { at, cause, summary, devices = [], end } of commands) {
        if (at <= sinceMs || cause !== undefined || end?.outcome === "refused") continue;
        const isLost = (id: string): boolean =>
          !!lastChange(task, id) && starts.some((step) => step.devices.includes(id) && step.summary !== summary);
        if (devices.some(isLost)) this.#end(task, `It was countermanded by a person's order to ${summary}.`, devices);
      }
    }
  }

  #end(task: Task, why: string, taken: readonly string[] | Command["taken"]): void {
    if (this.#ending.has(task)) return;
    this.#ending.add(task);
    const quiet = task.pause(ENDING, why);
    task.note({ kind: "impact", text: `Verdict: terminate. ${why}`, data: { verdict: "terminate", by: "code" } });
    // A command that is on its way may yet open something. Any other call is simply cut off.
    Promise.all([taken, task.deeds.some(({ end, devices }) => !end && devices.length > 0) && quiet])
      .then(([ids]) => task.terminate(`It was terminated. ${why}`, { taken: ids }))
      .catch((error) => this.parts.warn(`task ${task.id}`, messageOf(error)));
  }
}
