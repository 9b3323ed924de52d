import type { Action, Proposal } from "../toolbox/toolbox.js";
import { hasRun, isDeed, wentWell } from "./turn.js";

const STALLED_STEPS_MAX = 3;

/** A toggle has new effects with the same arguments, and a name and an id have the same effect with different ones. */
function isSame(a: Proposal, b: Proposal): boolean {
  return (
    a.tool === b.tool &&
    (JSON.stringify(a.input) === JSON.stringify(b.input) || (isDevices(a) && a.summary === b.summary))
  );
}

function isDevices({ devices }: Proposal): boolean {
  return devices !== undefined;
}

/** Stops a model that goes round in circles. */
export class Breaker {
  #stalledSteps = 0;

  constructor(private readonly actions: readonly Action[]) {}

  /** The earlier action that this would repeat. No deed runs twice in a turn, and no read while nothing has changed. */
  readonly repeated = (proposal: Proposal): Action | undefined => {
    const lastChange = this.actions.findLastIndex((action) => isDeed(action) && hasRun(action));
    const earlier = proposal.tool.effect === "read" ? this.actions.slice(lastChange + 1) : this.actions;
    return earlier.find((action) => hasRun(action) && action.proposal && isSame(action.proposal, proposal));
  };

  /** Takes one step's actions, and says whether too many steps in a row have got nowhere. */
  isStuck(step: readonly Action[]): boolean {
    this.#stalledSteps = step.some(wentWell) ? 0 : this.#stalledSteps + 1;
    return this.#stalledSteps >= STALLED_STEPS_MAX;
  }
}
