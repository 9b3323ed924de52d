import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { HUB_CHANNEL } from "../../agent/lender.js";
import { fold, hasPhrase } from "../../home/names.js";
import type { Cancel } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { makeFolder } from "../../kernel/storage/durable.js";
import { clip, listOf } from "../../kernel/text.js";
import { type Caller, isSamePerson } from "../../kernel/trust.js";
import type { Action, ActionRequest } from "../../toolbox/action.js";
import type { Actor, Tool, ToolCall } from "../../toolbox/tool.js";
import type { TaskParts, TaskUnit } from "../parts.js";
import { delegateTool } from "./agents/delegate.js";
import { type Entry, KINDS, type TaskRequest } from "./format.js";
import { TaskLog } from "./log.js";
import { type TaskView, titleOf, viewOf } from "./report.js";
import { isActive } from "./state.js";
import type { Steering } from "./steering/index.js";
import { steer } from "./steering/index.js";
import { requireRoom, type Submission } from "./submission.js";
import { SERVICE, Task } from "./task.js";
import { taskTools } from "./tools.js";

const FILE_NAME = /^t(\d+)\.jsonl(\.damaged)?$/;
const NAMED_MAX = 8;
const WATERING = /\b(irrigate|valves?|sprinklers?)\b/;

export interface LogQuery {
  id?: number;
  /** Only entries with a higher id. */
  after?: number;
  /** Wall time in ms, or as ISO text. Both ends are included. */
  since?: number | string;
  until?: number | string;
  /** `action` stands for `action_begin` and `action_end`, and `step` likewise. */
  kind?: string;
  step?: string;
}

type LogListener = (entry: Entry, task: Task) => void;

/** "The watering task" may have been asked for as "water the lawn", or as "open the valve". */
function isAbout(goal: string, word: string): boolean {
  const [, stem] = /^(.{3,}?)(?:ing|s)$/.exec(word) ?? [];
  const forms = stem ? [word, stem, `${stem}e`, stem.replace(/(.)\1$/, "$1")] : [word];
  return forms.some((form) => hasPhrase(goal, form)) || (/^(watering|irrigation)$/.test(word) && WATERING.test(goal));
}

function maySee({ author }: Task, caller: Caller): boolean {
  const { role, channel } = caller;
  // A hub's calls have an owner's role, but only over what is lent, which the board's own tasks are not.
  if (channel === HUB_CHANNEL) return author.channel === channel;
  return role === "owner" || isSamePerson(author, caller);
}

/** The tasks in the data folder, one file each. */
export class Tasks implements TaskUnit {
  readonly tools: Tool[];
  readonly #folder: string;
  readonly #tasks = new Map<string, Task>();
  readonly #listeners = new Set<LogListener>();
  readonly #added = new WeakMap<object, Task>();
  readonly #steering: Steering;
  #serial = 0;
  #adding: Promise<unknown> = Promise.resolve();
  #isStarted = false;
  #isReviewDue = false;

  constructor(private readonly parts: TaskParts) {
    this.#folder = join(parts.folder, "tasks");
    this.#steering = steer(this, parts);
    this.tools = [...taskTools(this, parts), ...this.#steering.tools, delegateTool(this, parts)];
    const files = (existsSync(this.#folder) ? readdirSync(this.#folder) : []).flatMap((name) => {
      const [, serial, isAside] = FILE_NAME.exec(name) ?? [];
      return serial ? { serial: Number(serial), isAside } : [];
    });
    for (const { serial, isAside } of files.sort((a, b) => a.serial - b.serial)) {
      this.#serial = serial;
      if (!isAside) this.#load(`t${serial}`);
    }
  }

  start(): void {
    this.#isStarted = true;
    for (const task of this.#tasks.values()) {
      if (task.loadedUptimeMs !== undefined) task.loadedUptimeMs = this.parts.clock.uptimeMs();
      task.resume(SERVICE, "Mote has started.");
    }
    this.#reviewSoon();
  }

  async stop(): Promise<void> {
    this.#isStarted = false;
    this.#steering.stop();
    await Promise.all([...this.#tasks.values()].map((task) => task.stop()));
  }

  /** Calls a tool of tasks through the action path, even if one of the owner's has taken its name. */
  perform(call: ToolCall, caller: Caller, isApproved?: ActionRequest["isApproved"]): Promise<Action> {
    const tool = this.tools.find(({ name }) => name === call.name);
    return this.parts.toolbox.perform(call, { tool, caller, isApproved, signal: new AbortController().signal });
  }

  /** Rejects with the reason if the task is refused. */
  async submit(request: unknown, caller: Caller, isApproved?: ActionRequest["isApproved"]): Promise<Task> {
    const { proposal, text } = await this.perform({ name: "task_submit", args: request }, caller, isApproved);
    const task = this.#added.get(Object(proposal?.input));
    if (!task) throw new MoteError("refused", text);
    return task;
  }

  /** For `task_submit` alone, once it is approved. One at a time, so that none slips under a limit. */
  add(submission: Submission, request: TaskRequest): Promise<Task> {
    const added = this.#adding.then(async () => {
      requireRoom(this, this.#tasks.get(submission.parent?.id ?? ""), this.parts);
      makeFolder(this.#folder);
      const id = `t${++this.#serial}`;
      const log = this.#open(id);
      const problem = await log.append(submission).stored;
      const task = problem ? undefined : this.#adopt(id, log);
      if (!task) {
        rmSync(log.path, { force: true });
        throw new MoteError("storage", `The task was not started. ${problem}`);
      }
      this.#added.set(request, task);
      for (const entry of task.entries) this.#announce(entry, task);
      return task;
    });
    this.#adding = added.catch(() => {});
    return added;
  }

  /** Oldest first. With a caller, those that it may see. */
  list(caller?: Caller): Task[] {
    return [...this.#tasks.values()].filter((task) => !caller || maySee(task, caller));
  }

  /** By its id, or by words of its goal; with no name, the only one. Throws if the caller may not see it. */
  get(name: string | undefined, caller: Caller): Task {
    const all = this.list(caller);
    const said = fold(name ?? "");
    const [, serial] = /^(?:task )?t?(\d+)$/.exec(said) ?? [];
    const words = said.split(" ").filter((word) => !["", "the", "my", "task"].includes(word));
    const isMeant = ({ id, goal }: Task): boolean =>
      serial ? id === `t${serial}` : words.every((word) => isAbout(fold(goal), word));
    const fitting = all.filter(isMeant);
    const live = fitting.filter(({ isFinished }) => !isFinished);
    const [task, ...others] = live.length > 0 ? live : fitting;
    if (task && others.length === 0) return task;
    const choices = listOf((task ? [task, ...others] : all).slice(-NAMED_MAX).map(titleOf), "or");
    if (task) throw new MoteError("invalid", `Say which: ${choices}.`);
    const missing = name ? `There is no task "${clip(name, 64)}".` : "There are no tasks.";
    throw new MoteError("not_found", choices ? `${missing} There is ${choices}.` : missing);
  }

  /** The task that is making a call, if one is. */
  behind({ task = "" }: Actor): Task | undefined {
    return this.#tasks.get(task);
  }

  views(): TaskView[] {
    return this.list().map((task) => this.view(task));
  }

  /** Its state, steps, result and metrics, as JSON. */
  view(task: Task): TaskView {
    return viewOf(task, this.parts.clock.now());
  }

  logs({ entries }: Task, { id, after = 0, since, until, kind, step }: LogQuery = {}): Entry[] {
    const isOfKind = (each: string): boolean => !kind || `${each}_`.startsWith(`${kind}_`);
    if (!KINDS.some(isOfKind)) throw new MoteError("invalid", `The kind of an entry is ${listOf(KINDS, "or")}.`);
    const [fromMs, toMs] = [since, until].map((time) => (typeof time === "string" ? Date.parse(time) : time));
    return entries.filter(
      (entry) =>
        entry.id === (id ?? entry.id) &&
        entry.id > after &&
        entry.at >= (fromMs ?? entry.at) &&
        entry.at <= (toMs ?? entry.at) &&
        isOfKind(entry.kind) &&
        (!step || entry.step === step),
    );
  }

  /** Hears each new entry of every task. */
  subscribe(listener: LogListener): Cancel {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  #open(id: string): TaskLog {
    return new TaskLog(join(this.#folder, `${id}.jsonl`), this.parts, (entry) => {
      const task = this.#tasks.get(id);
      if (task) this.#announce(entry, task);
    });
  }

  #adopt(id: string, log: TaskLog): Task | undefined {
    const [first] = log.entries;
    if (first?.kind !== "submitted") return undefined;
    const task = new Task(id, first, log, this.parts, this.#steering);
    this.#tasks.set(id, task);
    return task;
  }

  #load(id: string): void {
    try {
      const log = this.#open(id);
      const task = this.#adopt(id, log);
      task?.recover();
      if (task) return;
      renameSync(log.path, `${log.path}.damaged`);
      this.parts.warn(`task ${id}`, `${log.path} has lost its beginning, so it was set aside as ${id}.jsonl.damaged.`);
    } catch (error) {
      this.parts.warn(`task ${id}`, messageOf(error));
    }
  }

  /** Later, so that no listener can steer a task in the middle of a change. */
  #announce(entry: Entry, task: Task): void {
    for (const listener of this.#listeners) {
      Promise.resolve()
        .then(() => listener(entry, task))
        .catch((error) => this.parts.log.warn(`A listener to tasks' logs failed: ${messageOf(error)}`));
    }
    if (entry.kind === "submitted" || (entry.kind === "status" && !isActive(entry.status))) this.#reviewSoon();
  }

  #reviewSoon(): void {
    if (this.#isReviewDue) return;
    this.#isReviewDue = true;
    Promise.resolve()
      .then(() => {
        this.#isReviewDue = false;
        if (!this.#isStarted) return;
        this.#steering.review();
        this.#prune();
      })
      .catch((error) => this.parts.log.warn(`Tasks: ${messageOf(error)}`));
  }

  /** One that still holds another paused is needed for the judgement on that. */
  #prune(): void {
    const tasks = [...this.#tasks.values()];
    const finished = tasks.filter(({ isFinished }) => isFinished).sort((a, b) => a.statusSinceMs - b.statusSinceMs);
    for (const { id, log } of finished.slice(0, -this.parts.config.TASKS_MAX)) {
      if (tasks.some(({ holds }) => holds.includes(id))) continue;
      rmSync(log.path, { force: true });
      this.#tasks.delete(id);
    }
  }
}
