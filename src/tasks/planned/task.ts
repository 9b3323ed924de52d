/** What the engine, the agents and the steering of tasks know of each other. */
import type * as z from "zod/mini";
import type { Outcome } from "../../kernel/frames.js";
import type { Caller } from "../../kernel/trust.js";
import type { Tool, ToolCall } from "../../toolbox/tool.js";
import type { Action, ActionRequest } from "../../toolbox/toolbox.js";
import type { Author, TaskParts } from "../parts.js";
import type { AgentConfig, Entry, EntryOf, NewEntry, PlanStep, Status } from "./format.js";

/** A call that a task made. One with no `end` is running. */
export type Deed = EntryOf<"action_begin"> & { end?: EntryOf<"action_end">; isUndone: boolean };

/** Device ids, and paths within the workspace. */
export interface Footprint {
  devices: string[];
  files: string[];
}

export interface Performing extends Partial<ActionRequest>, Pick<Entry, "step" | "agent"> {
  /** The id of the deed that the call takes back. Such a call is made even if the task is paused or over. */
  undoes?: number;
}

/** It checks nobody's right to steer it: that is for whoever calls. All that it knows is in its log. */
export interface Task {
  /** `t1`, `t2` and so on. */
  readonly id: string;
  readonly goal: string;
  /** From 1 to 10. The higher wins. */
  readonly priority: number;
  readonly config: AgentConfig;
  readonly author: Author;
  /** Its author, with the task's scope, and the task as the cause. */
  readonly caller: Caller;
  readonly parent: { id: string; depth: number } | undefined;
  readonly status: Status;
  /** Between `start` and a pause or its end. */
  readonly isActive: boolean;
  readonly isFinished: boolean;
  /** Who keeps it paused: task ids, or any other word, such as "user". They outlast a restart. */
  readonly holds: readonly string[];
  readonly entries: readonly Entry[];
  /** The current plan, or as much of one as was known at submission. */
  readonly steps: readonly PlanStep[];
  /** Oldest first, reads and refused calls included. */
  readonly deeds: readonly Deed[];
  /** What it has changed or tried to, what it has only read, and what the steps that are left are known to be for. */
  touched(): Record<"changed" | "read" | "ahead", Footprint>;
  /** Appends to the log. It never throws. */
  note(entry: NewEntry): Entry;
  /** One call through the action path, logged, and never beside another of this task on one device. It never rejects. */
  perform(call: ToolCall, request?: Performing): Promise<Action>;

  /** Runs it, if it is queued. */
  start(): void;
  /** It is paused at once. Resolves when the calls that were running have finished. A wait's time keeps passing. */
  pause(holder: string, why: string): Promise<void>;
  /** Lifts one hold, or with no holder all of them. With none left it is queued. */
  resume(holder: string | undefined, why: string): void;
  /** Makes a paused task begin its plan anew when it is resumed. */
  restart(why: string): void;
  /** Stops its calls and ends it as cancelled. Gives the result, which says what is left on or open; its author is told unless `isQuiet`. */
  terminate(why: string, isQuiet?: boolean): Promise<string>;
}

/** The tasks, as steering sees them. */
export interface Board {
  /** Oldest first. */
  list(): Task[];
  /** By its id, or by words of its goal; with no name, the only one. Throws if the caller may not see it. */
  get(name: string | undefined, caller: Caller): Task;
  /** The task that is making a call, if one is. */
  behind(caller: Caller): Task | undefined;
}

/**
 * Decides which tasks run: nothing else calls `Task.start`. To roll one back, pause it, `perform` each deed's undo with
 * `undoes`, and `note` a rollback entry.
 */
export interface Steering {
  tools: Tool[];
  /** Called soon after the service starts, and after any task is submitted, queued, paused or ended. Never while stopped. */
  review(): void;
  /** Called before a task's failure is logged and told. What it gives, such as a rollback's report, joins the result. */
  onFailure(task: Task): Promise<string | undefined>;
  /** What other tasks have sent. It is given to the task's next agent. */
  takeMail(task: Task): Input[];
  stop(): void;
}

/** Something for an agent to work from, such as an earlier step's result, whole. */
export interface Input {
  /** A step's id, or whoever sent it. */
  from: string;
  text: string;
  untrusted?: boolean;
}

export interface Assignment<Answer = unknown> {
  text: string;
  inputs?: Input[];
  /** An object schema. The agent then uses no tools and gives one such object, by a call that it is required to make. */
  answer?: z.core.$ZodType<Answer>;
}

export interface AgentContext {
  parts: TaskParts;
  /** The parent's rights. The role may narrow them. */
  caller: Caller;
  /** Aborts at a pause too. The assignment is then given again later, with what was done so far among its inputs. */
  signal: AbortSignal;
  /** Absent when a chat turn delegates. */
  task?: Task;
  /** Stands in for `Toolbox.perform`: each of the agent's calls must go through it. Nobody can be asked to approve. */
  perform(call: ToolCall, request: ActionRequest): Promise<Action>;
  /** For the log: a `model` entry for each model call, and a `message` for each that agents exchange. */
  note(entry: NewEntry): void;
}

/** `runAgent` rejects only when the signal aborts. With no model, the outcome is `failed` and the text says why. */
export interface AgentResult<Answer = unknown> {
  outcome: Outcome;
  text: string;
  /** Present if one was asked for and it is valid. */
  answer?: Answer;
  /** Text from outside had a say in it. */
  untrusted?: boolean;
}
