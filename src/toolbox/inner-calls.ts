import type { Outcome } from "../kernel/frames.js";
import type { Action, ActionRequest, Nesting, Proposal } from "./action.js";
import type { ToolCall } from "./tool.js";

const CALLS_MAX = 100;
const DEPTH_MAX = 3;

type Perform = (call: ToolCall, request: ActionRequest) => Promise<Action>;

/** The calls that one tool makes while it runs. They go one at a time, so what one has read counts against the next. */
export class InnerCalls {
  readonly actions: Action[] = [];
  readonly #budget: Nesting["budget"];
  #last: Promise<unknown> = Promise.resolve();
  #isOver = false;

  constructor(
    private readonly outer: Proposal,
    private readonly request: ActionRequest,
    private readonly perform: Perform,
  ) {
    this.#budget = request.nesting?.budget ?? { calls: CALLS_MAX };
  }

  get hasReadUntrusted(): boolean {
    return this.actions.some(({ untrusted }) => untrusted);
  }

  /** What reverses them all, if each that changed something can be reversed. */
  get undo(): ToolCall[] | undefined {
    const deeds = this.actions.filter(
      ({ outcome, proposal }) => outcome !== "refused" && proposal?.tool.effect !== "read",
    );
    return deeds.every(({ undo }) => undo) ? deeds.flatMap(({ undo = [] }) => undo) : undefined;
  }

  async call(call: ToolCall, signal: AbortSignal): Promise<{ outcome: Outcome; text: string }> {
    const depth = (this.request.nesting?.depth ?? 0) + 1;
    if (depth > DEPTH_MAX || this.#budget.calls-- <= 0) {
      return { outcome: "refused", text: `Refused: a tool may make ${CALLS_MAX} calls, ${DEPTH_MAX} deep at most.` };
    }
    const made = this.#last.then(() => this.#make(call, signal, depth));
    this.#last = made;
    return made;
  }

  /** Waits for the call that is under way, so that no deed goes untold, and refuses any after it. */
  async finish(): Promise<void> {
    this.#isOver = true;
    await this.#last;
  }

  async #make(call: ToolCall, signal: AbortSignal, depth: number): Promise<{ outcome: Outcome; text: string }> {
    const { outer, request } = this;
    if (this.#isOver) return { outcome: "refused", text: `Refused: ${outer.tool.name} has ended.` };
    const { needsApproval, ...action } = await this.perform(call, {
      caller: request.caller,
      notify: request.notify,
      signal,
      isTainted: request.isTainted || this.hasReadUntrusted,
      nesting: { depth, budget: this.#budget, covers: (inner) => this.#covers(inner) },
      veto: (inner) =>
        outer.tool.effect === "read" && inner.tool.effect !== "read"
          ? `Refused: ${outer.tool.name} is declared to only read, and ${inner.tool.name} does more.`
          : request.veto?.(inner),
    });
    if (needsApproval) action.text += ` ${outer.tool.name} cannot ask for it, so make that call by itself.`;
    this.actions.push(action);
    return { outcome: action.outcome, text: action.text };
  }

  /** The owner knew of the risk only if the tool declares it, and could not know what a stranger would add. */
  #covers({ risky, rule }: Proposal): boolean {
    if (rule?.decision === "ask") return false;
    return !risky || (this.outer.tool.effect === "risky" && !this.hasReadUntrusted);
  }
}
