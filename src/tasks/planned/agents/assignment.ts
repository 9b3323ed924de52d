import type * as z from "zod/mini";
import type { Outcome } from "../../../kernel/frames.js";
import type { Caller } from "../../../kernel/trust.js";
import type { Action, ActionRequest } from "../../../toolbox/action.js";
import type { ToolCall } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import type { NewEntry } from "../format.js";
import type { Task } from "../task.js";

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
