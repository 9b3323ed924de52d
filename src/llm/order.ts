import type { Config } from "../kernel/config/symbols.gen.js";
import type { CompleteOptions } from "./model.js";
import { COST_TIERS } from "./remote/presets.js";
import { hasRemote, type Slot, slotsOf } from "./remote/slots.js";
import { estimateTokens } from "./tokens.js";

export const LOCAL = "local";
export type Backend = Slot | typeof LOCAL;

const PROFILES = ["auto", "eco", "premium", "local-only"];
const LONG_TOKENS = 80;
const ASKS_FOR_THOUGHT =
  /\b(analy[sz]|explain|debug|compar|prove\b|derive|refactor|optimi[sz]|evaluate|design\b|step by step|trade-?offs?|pros and cons|erkl[äa]r|vergleich|beweis|analiz|expl[ií]ca|demuestra)|分析|解释|比较|对比|调试|证明/i;

export function nameOf(backend: Backend): string {
  return backend === LOCAL ? LOCAL : backend.name;
}

/** What a chat may choose. */
export function routesOf(config: Config): string[] {
  const profiles = config.LLM_PROFILE === "local-only" ? [config.LLM_PROFILE] : PROFILES;
  const remotes = hasRemote(config) ? slotsOf(config) : [];
  return [...profiles, ...remotes.map(nameOf), ...(config.LLM_LOCAL_MODEL === "none" ? [] : [LOCAL])];
}

export function staysLocal(config: Config, route: string | undefined): boolean {
  return config.LLM_PROFILE === "local-only" || route === "local-only" || route === LOCAL;
}

/** The back ends in the order to try them, health aside. A route that names nothing counts as none. */
export function orderOf(
  config: Config,
  { route, request = "" }: Pick<CompleteOptions, "route" | "request">,
): Backend[] {
  const local: Backend[] = config.LLM_LOCAL_MODEL === "none" ? [] : [LOCAL];
  if (staysLocal(config, route)) return local;
  const profile = PROFILES.find((name) => name === route) ?? config.LLM_PROFILE;
  const wantsBest = profile === "premium" || (profile === "auto" && isHard(request));
  const remotes = slotsOf(config).sort((a, b) => {
    const byTier = (COST_TIERS.indexOf(a.tier) - COST_TIERS.indexOf(b.tier)) * (wantsBest ? -1 : 1);
    const byPriority = a.priority - b.priority;
    return profile === "auto" ? byPriority || byTier : byTier || byPriority;
  });
  const all = config.LLM_PREFER === "local" && route !== "premium" ? [...local, ...remotes] : [...remotes, ...local];
  return all.sort((a, b) => Number(nameOf(b) === route) - Number(nameOf(a) === route));
}

function isHard(request: string): boolean {
  const questions = request.match(/[?？]+/g)?.length ?? 0;
  return (
    questions >= 3 || request.includes("```") || ASKS_FOR_THOUGHT.test(request) || estimateTokens(request) > LONG_TOKENS
  );
}
