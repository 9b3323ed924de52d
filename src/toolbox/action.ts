import type { Outcome } from "../kernel/frames.js";
import type { Rule } from "./policy.js";
import type { Actor, Assessment, Tool, ToolCall } from "./tool.js";

/** A call that is valid, and what it would do. */
export interface Proposal extends Assessment {
  tool: Tool;
  input: unknown;
  rule?: Rule;
  /** Text from outside may have had a say in it. */
  isTainted?: boolean;
  isEnding?: boolean;
}

export interface ActionRequest {
  caller: Actor;
  signal: AbortSignal;
  /** Whether the owner has said yes to exactly this summary. */
  isApproved?(summary: string): boolean;
  /** The asker's own say, after validation: a reason not to go on, if it has one. */
  veto?(proposal: Proposal): string | undefined;
  /** The earlier action that this call would repeat, if it must not. */
  repeated?(proposal: Proposal): Action | undefined;
  notify?(text: string): void;
  /** The asker has read text from outside, so no setting and no rule spares a risky action its approval. */
  isTainted?: boolean;
  /** The tool to call, for one whose name a tool of the owner's may have taken. */
  tool?: Tool;
  /** Present when a tool makes the call. */
  nesting?: Nesting;
  /** For the journal: what this call takes back. */
  takesBack?: string;
  /** It ends what the caller has begun, so it is made even if they have been revoked since. */
  isEnding?: boolean;
}

/** What became of a call. Every call gets one, even a call of no tool at all. */
export interface Action {
  name: string;
  outcome: Outcome;
  text: string;
  /** Absent if the call was not valid. */
  proposal?: Proposal;
  /** It was refused only for want of a yes, and this caller can give one. */
  needsApproval?: boolean;
  /** It was refused only because it had been made already. */
  isRepeat?: boolean;
  undo?: ToolCall[];
  /** Its text, or that of a call it made, came from outside. */
  untrusted?: boolean;
  /** The calls that it made itself. */
  inner?: Action[];
}

export type Ending = Omit<Action, "name">;

/** Stands round a call that is about to run. It may hold it back, or answer in its place. */
export type Steward = (proposal: Proposal, caller: Actor, run: () => Promise<Ending>) => Promise<Ending>;

/** How a call that a tool made stands to the request behind it. */
export interface Nesting {
  depth: number;
  /** What is left for the outermost call and all below it. */
  budget: { calls: number };
  /** Whether the leave that the outer call had reaches this one. */
  covers(proposal: Proposal): boolean;
}
