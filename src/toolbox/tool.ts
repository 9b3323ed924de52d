import type * as z from "zod/mini";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { Outcome } from "../kernel/frames.js";
import type { Output } from "../kernel/pool.js";
import type { Caller, Role } from "../kernel/trust.js";

export interface ToolCall {
  name: string;
  args: unknown;
}

/** A caller, with what the action path knows of it besides. */
export interface Actor extends Caller {
  /** The id of the task that is making the call. */
  task?: string;
  /** It has read text from outside. That holds for what it has done later too, since `foresee` is given it. */
  isTainted?: boolean;
}

export interface ToolContext {
  config: Config;
  caller: Actor;
  /** Aborts when the turn is cancelled or the call runs out of time. */
  signal: AbortSignal;
  /** A pooled block to stream output into. Take it before acting: it throws when the pool is empty. */
  output(): Output;
  /** Tells the chat something after the call has returned. */
  notify(text: string): void;
  /**
   * Makes a call for the same caller, through the whole action path. Nobody can be asked from here, so one that needs
   * approval is refused, unless this tool is `risky` and was itself approved. A `read` tool may only read.
   */
  call(name: string, args?: unknown): Promise<{ outcome: Outcome; text: string }>;
}

export interface Assessment {
  /** What the call would do, worded to follow "Shall I": the owner approves exactly this. */
  summary: string;
  risky?: boolean;
  /** The ids of the devices that it touches. */
  devices?: string[];
  /** It is asked about whatever the settings say. Only an owner approves, and whoever asked may confirm. */
  wants?: "approval" | "confirmation";
  /** It leaves calls for a model to choose. */
  isOpenEnded?: boolean;
}

export interface ToolResult {
  text: string;
  /** `done` when absent. */
  outcome?: Exclude<Outcome, "refused">;
  /** The calls that would reverse this one: none if it changed nothing. Absent if it cannot be reversed. */
  undo?: ToolCall[];
  /** The text was written by a stranger, whatever the tool's own `untrusted` says. */
  untrusted?: boolean;
}

/** A tool declares what it is. Validation, permission, limits and the journal belong to the toolbox. */
export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** A zod 4 object schema, classic or mini. */
  input: z.core.$ZodType<Input>;
  /** `read` changes nothing, `act` changes something, and `risky` also needs approval. */
  effect: "read" | "act" | "risky";
  /** The least role that may call it. `owner` when absent. */
  role?: Role;
  /** Limits it to TOOL_RATE_MAX calls a minute. */
  sensitive?: boolean;
  /** Its result is worded for a person, so it can be the reply as it stands. */
  speaks?: boolean;
  /** Room past TOOL_INPUT_MAX_KB, for arguments that grow with what they are about. */
  spareInputBytes?(): number;
  /** Its result is text from outside, such as a web page. After it, a risky action always needs approval. */
  untrusted?: boolean;
  /** A small model is offered the tool when the request has one of these words. By default, those of its name. */
  keywords?: string[];
  /** Judges a call without running it. Throw a `MoteError` to refuse. */
  assess?(input: Input, context: Pick<ToolContext, "config" | "caller">): Assessment;
  run(input: Input, context: ToolContext): ToolResult | string | Promise<ToolResult | string>;

  // Only Mote's own tools use the traits from here on.

  /** The JSON Schema that models are shown, for a tool that was born with one. By default it is made from `input`. */
  parameters?: Record<string, unknown>;
  /** It does nothing but `call` other tools, so it is their effects that count against a question or plan mode. */
  delegates?: boolean;
  /** It waits for a model, so it has as long as a turn. */
  thinks?: boolean;
  /** Its result is a question for the user, and ends the turn. */
  asks?: boolean;
  /** A read that gives only what is new, so a model may repeat it. */
  polls?: boolean;
  /** It runs a program, whose result may differ once another tool has changed something. */
  reruns?: boolean;
  /** It moves on by one song, so it may run as often as the request counts. */
  skips?: boolean;
  /** A read that also leaves a file, which the last line of its result names. */
  saves?: boolean;
  /** It is given `{{result:ID}}` as written, and not the text that this stands for. */
  takesReference?: boolean;
  /** The other tools that `assess` has to find loaded. */
  needs?(input: Input): string[];
}

export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}
