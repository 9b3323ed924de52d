/** What the agent knows of borrowing: by a node from its hub, and on a hub by its nodes. */
import type { Inbound } from "../kernel/bus.js";
import type { Response } from "../kernel/frames.js";

/** On a hub, the channel of what its nodes pass on. On a node, that of what its hub sends. */
export const NODE_CHANNEL = "node";
export const HUB_CHANNEL = "hub";

/** The hub sees only some of a chat. Its last turn was the chat's last, or other turns came since, or it had none. */
export const THREADS = ["unbroken", "broken", "new"] as const;
export type Thread = (typeof THREADS)[number];

export interface Loan extends Inbound {
  thread: Thread;
  /** This board can deal with it too, so it is no error if the hub is away or turns it down. */
  isOptional: boolean;
}

/** Has the hub take a request. Undefined if it did not, and the request is this board's to deal with. */
export type Lender = (loan: Loan) => Promise<Response | undefined>;

/** What has come over a link is never passed on, so nothing can go round in a circle. */
export const isFromMesh = (channel: string): boolean => channel === NODE_CHANNEL || channel === HUB_CHANNEL;
