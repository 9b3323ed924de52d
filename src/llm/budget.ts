import { abortable } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { type Ledger, sumOf, type Totals } from "./ledger.js";
import { ModelError, type Usage } from "./model.js";
import { isFree, type Slot } from "./remote/slots.js";

export class CapReached extends ModelError {}

/** Ends one request, with what it used, if anything. */
type Settle = (usage: Usage | undefined) => void;

/** The daily caps. A request starts only while what is spent, and all that those under way may spend, is below them. */
export class Budget {
  readonly #underWay = new Map<Promise<void>, Totals>();

  constructor(
    private readonly config: Config,
    private readonly ledger: Ledger,
  ) {}

  /** Why `slot` may not be asked today, if it may not. */
  objection(slot: Slot, pending: Totals[] = []): string | undefined {
    if (isFree(slot)) return undefined;
    const { LLM_DAILY_COST_MAX: costMax, LLM_DAILY_TOKENS_MAX: tokensMax } = this.config;
    const { cost, unpricedTokens } = sumOf([...Object.values(this.ledger.today().backends), ...pending]);
    // Sums of decimal fractions can fall a hair short.
    if (costMax > 0 && cost >= costMax * (1 - 1e-9)) {
      return `Today's spending cap of ${costMax} is reached (LLM_DAILY_COST_MAX), so paid models are off until tomorrow.`;
    }
    if (tokensMax > 0 && !slot.prices && unpricedTokens >= tokensMax) {
      return `Today's cap of ${tokensMax} tokens is reached (LLM_DAILY_TOKENS_MAX), so models with no price are off until tomorrow.`;
    }
    return undefined;
  }

  /** Near a cap, requests take turns: those under way will probably use less than their `most`. */
  async admit(slot: Slot, most: Usage, signal: AbortSignal): Promise<Settle> {
    while (this.objection(slot, [...this.#underWay.values()])) {
      const objection = this.objection(slot);
      if (objection) throw new CapReached("missing", objection);
      await abortable(Promise.race(this.#underWay.keys()), signal);
    }
    let release = (): void => {};
    const settled = new Promise<void>((resolve) => {
      release = resolve;
    });
    this.#underWay.set(settled, entryFor(most, slot));
    return (usage) => {
      this.#underWay.delete(settled);
      release();
      if (usage) this.ledger.record(slot.name, entryFor(usage, slot));
      // No crash may reopen a cap.
      if (this.objection(slot)) this.ledger.save();
    };
  }
}

/** With no slot, it is the local model's. */
export function entryFor(usage: Usage, slot?: Slot): Totals {
  const { promptTokens = 0, evaluatedTokens = promptTokens, replyTokens = 0, reasoningTokens } = usage;
  const cachedTokens = Math.max(0, promptTokens - evaluatedTokens);
  const { input = 0, cached = 0, output = 0 } = slot?.prices ?? {};
  const cost = (evaluatedTokens * input + cachedTokens * cached + replyTokens * output) / 1e6;
  const unpricedTokens = slot && !slot.prices && !isFree(slot) ? promptTokens + replyTokens : 0;
  const tokens = { promptTokens, cachedTokens, replyTokens, reasoningTokens, unpricedTokens };
  return sumOf([{ requests: 1, estimated: usage.isEstimated ? 1 : 0, cost, ...tokens }]);
}
