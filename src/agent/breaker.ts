import { isDeepStrictEqual } from "node:util";
import type { Action, Proposal } from "../toolbox/toolbox.js";
import type { Entry } from "./session.js";
import { hasRun, isDeed, wentWell } from "./turn.js";

const STALLED_STEPS_MAX = 3;

/** A toggle has new effects with the same arguments, and a name and an id have the same effect with different ones. */
function isSame(a: Proposal, b: Proposal): boolean {
  const hasSameEffect = a.devices !== undefined && a.summary === b.summary;
  return a.tool === b.tool && (hasSameEffect || isDeepStrictEqual(a.input, b.input));
}

/** The deed among stored entries that had these very arguments. */
function storedDeed(entries: readonly Entry[], { tool, input }: Proposal): Action | undefined {
  const calls = entries.flatMap(({ message }) => (message.role === "assistant" ? (message.calls ?? []) : []));
  const ids = calls
    .filter(({ name, args }) => name === tool.name && isDeepStrictEqual(args, input))
    .map(({ id }) => id);
  const result = entries.find(({ message, undo }) => undo && message.role === "tool" && ids.includes(message.callId));
  return result && { name: tool.name, outcome: "done", text: result.message.content };
}

/** Stops a model that goes round in circles. */
export class Breaker {
  #stalledSteps = 0;

  /** `stored` is the part of the turn that came before an approval. */
  constructor(
    private readonly actions: readonly Action[],
    private readonly stored: readonly Entry[],
    private readonly changesAsked: (id: string) => number,
  ) {}

  /** The earlier action that this would repeat. No deed runs twice unasked, and no read while nothing has changed. */
  readonly repeated = (proposal: Proposal): Action | undefined => {
    if (proposal.tool.effect !== "read" && this.#isAskedAgain(proposal)) return undefined;
    const lastChange = this.actions.findLastIndex((action) => isDeed(action) && hasRun(action));
    const earlier = proposal.tool.effect === "read" ? this.actions.slice(lastChange + 1) : this.actions;
    const same = earlier.find((action) => hasRun(action) && action.proposal && isSame(action.proposal, proposal));
    return same ?? storedDeed(this.stored, proposal);
  };

  /** "On, then off, then on again" has room for three changes. */
  #isAskedAgain({ devices = [] }: Proposal): boolean {
    const changed = [
      ...this.stored.flatMap(({ undo, devices }) => (undo && devices) ?? []),
      ...this.actions.flatMap((action) => (isDeed(action) && hasRun(action) && action.proposal?.devices) || []),
    ];
    const hasRoom = (id: string): boolean => changed.filter((each) => each === id).length < this.changesAsked(id);
    return devices.length > 0 && devices.every(hasRoom);
  }

  /** Takes one step's actions, and says whether too many steps in a row have got nowhere. */
  isStuck(step: readonly Action[]): boolean {
    this.#stalledSteps = step.some(wentWell) ? 0 : this.#stalledSteps + 1;
    return this.#stalledSteps >= STALLED_STEPS_MAX;
  }
}
