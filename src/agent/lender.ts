/** What the agent knows of borrowing: by a node from its hub, and on a hub by its nodes. */
import type { Inbound, Thread } from "../kernel/bus.js";
import type { Response } from "../kernel/frames.js";

/** On a hub, the channel of what its nodes pass on. On a node, that of what its hub sends. */
export const NODE_CHANNEL = "node";
export const HUB_CHANNEL = "hub";

/** Kept in place of an empty reply, which no model takes: another microphone heard it too, and got the answer. */
export const ANSWERED_ELSEWHERE = "That was answered in another room.";

export interface Loan extends Inbound {
  thread: Thread;
  /** This board can deal with it too, so it is no error if the hub is away or turns it down. */
  isOptional: boolean;
}

/** Has the hub take a request. Undefined if it did not, and the request is this board's to deal with. */
export type Lender = (loan: Loan) => Promise<Response | undefined>;

/** What has come over a link is never passed on, so nothing can go round in a circle. */
export const isFromMesh = (channel: string): boolean => channel === NODE_CHANNEL || channel === HUB_CHANNEL;
