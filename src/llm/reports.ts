import type { Config } from "../kernel/config/symbols.gen.js";
import { counted } from "../kernel/text.js";
import type { Budget } from "./budget.js";
import { type Day, type Ledger, sumOf, type Totals } from "./ledger.js";
import { LOCAL, nameOf, orderOf } from "./order.js";
import { type Slot, slotsOf, visionSlot } from "./remote/slots.js";

const money = (amount: number): string => String(Number(amount.toFixed(amount < 0.01 ? 6 : 4)));

/** A URL's path and login can hold secrets, so only its host is named. */
function placeOf({ model, url }: Slot): string {
  return `${model || "the model"} at ${new URL(url).host}`;
}

export function describeBackends(config: Config, budget: Budget, healthOf: (name: string) => string): string {
  const isOff = config.LLM_PROFILE === "local-only";
  const lines = (isOff ? [...orderOf(config, {}), ...slotsOf(config)] : orderOf(config, {})).map((backend) => {
    const health = healthOf(nameOf(backend));
    if (backend === LOCAL) return `${LOCAL}: ${config.LLM_LOCAL_MODEL} on this board. ${health}`;
    const { name, tier, priority, prices } = backend;
    const price = prices ? `price ${prices.input}/${prices.cached}/${prices.output}` : "no price";
    const state = isOff ? "Off under local-only." : (budget.objection(backend) ?? health);
    return `${name}: ${placeOf(backend)}, ${tier} tier, priority ${priority}, ${price}. ${state}`;
  });
  const vision = isOff ? undefined : visionSlot(config);
  return [
    `Profile: ${config.LLM_PROFILE}.`,
    ...(lines.length > 0 ? lines : ["No model is set up. Set LLM_LOCAL_MODEL or LLM_REMOTE_URL."]),
    ...(vision ? [`Pictures go to ${placeOf(vision)}.`] : []),
  ].join("\n");
}

export function describeSpending(config: Config, ledger: Ledger): string {
  const { LLM_DAILY_COST_MAX: costMax, LLM_DAILY_TOKENS_MAX: tokensMax } = config;
  const totalsOf = (days: readonly Day[]): Totals => sumOf(days.flatMap(({ backends }) => Object.values(backends)));
  const today = ledger.today();
  const spent = totalsOf([today]);
  const used = ledger.days.filter(({ backends }) => Object.keys(backends).length > 0);
  const cap = (amount: number, most: number, unit: string): string =>
    `Daily cap: ${money(amount)} of ${most} ${unit}${amount >= most ? ", so it is reached" : ""}.`;
  return [
    `Today, ${today.date}: ${summaryOf(spent)}`,
    ...Object.entries(today.backends).map(([name, totals]) => `- ${name}: ${summaryOf(totals)}`),
    ...(costMax > 0 ? [cap(spent.cost, costMax, "spent")] : []),
    ...(tokensMax > 0 ? [cap(spent.unpricedTokens, tokensMax, "tokens with no price used")] : []),
    ...(used.some((day) => day !== today) ? [`Since ${used[0]?.date}: ${summaryOf(totalsOf(used))}`] : []),
  ].join("\n");
}

function summaryOf(totals: Totals): string {
  const { requests, estimated, cacheHits, promptTokens, cachedTokens, replyTokens, reasoningTokens } = totals;
  const parts = [
    counted(requests, "request"),
    counted(promptTokens, "prompt token") + (cachedTokens > 0 ? ` (${cachedTokens} cached)` : ""),
    counted(replyTokens, "reply token") + (reasoningTokens > 0 ? ` (${reasoningTokens} reasoning)` : ""),
    counted(cacheHits, "cache hit"),
    `cost ${money(totals.cost)}${totals.unpricedTokens > 0 ? ` plus ${counted(totals.unpricedTokens, "token")} with no price set` : ""}`,
  ];
  return `${parts.join(", ")}.${estimated > 0 ? ` Tokens are estimated for ${counted(estimated, "request")}.` : ""}`;
}
