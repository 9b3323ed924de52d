import type { Config } from "../../kernel/config/symbols.gen.js";
import { type CostTier, PRESETS, presetAt, type ReasoningStyle } from "./presets.js";

const PREFIXES = ["LLM_REMOTE", "LLM_REMOTE2", "LLM_REMOTE3", "LLM_REMOTE4"] as const;
type Prefix = (typeof PREFIXES)[number];

/** For a million tokens. */
interface Prices {
  input: number;
  cached: number;
  output: number;
}

/** One remote back end, as the settings stand. */
export interface Slot {
  /** What its symbols start with. */
  prefix: Prefix | "VISION";
  /** For people: its preset's name, or else remote, remote2 and so on. */
  name: string;
  url: string;
  key: string;
  model: string;
  /** The symbol that names the model, where that is not the slot's own. */
  modelSymbol?: string;
  contextTokens: number;
  priority: number;
  tier: CostTier;
  style: ReasoningStyle;
  prices: Prices | undefined;
}

type RemoteSettings = Pick<Config, "LLM_PROFILE" | `${Prefix}_URL`>;

/** Whether a request may go to a remote model at all. */
export function hasRemote(config: RemoteSettings): boolean {
  return config.LLM_PROFILE !== "local-only" && PREFIXES.some((prefix) => config[`${prefix}_URL`]);
}

/** Those that are set up, whatever the profile. */
export function slotsOf(config: Config): Slot[] {
  return PREFIXES.filter((prefix) => config[`${prefix}_URL`]).map((prefix) => {
    const [url, tier] = [config[`${prefix}_URL`], config[`${prefix}_TIER`]];
    const ownsName = url in PRESETS && PREFIXES.find((other) => config[`${other}_URL`] === url) === prefix;
    return {
      prefix,
      name: ownsName ? url : prefix.slice("LLM_".length).toLowerCase(),
      ...serviceAt(url, config[`${prefix}_MODEL`]),
      ...(tier !== "auto" && { tier }),
      key: config[`${prefix}_KEY`],
      contextTokens: config[`${prefix}_CONTEXT`],
      priority: config[`${prefix}_PRIORITY`],
      prices: pricesIn(config[`${prefix}_PRICE`]),
    };
  });
}

/** Where pictures go. */
export function visionSlot(config: Config): Slot | undefined {
  const { VISION_URL: url, VISION_KEY: key, VISION_MODEL: model, LLM_REMOTE_CONTEXT: contextTokens } = config;
  const prices = pricesIn(config.VISION_PRICE);
  if (url)
    return { prefix: "VISION", name: "vision", ...serviceAt(url, model), key, contextTokens, priority: 0, prices };
  const [first] = slotsOf(config);
  if (!first) return undefined;
  return {
    ...first,
    name: "vision",
    model: model || first.model,
    modelSymbol: "VISION_MODEL",
    prices: prices ?? first.prices,
  };
}

/** Advice is written for the first back end. This makes it name the symbols of `slot`. */
export function inTermsOf({ prefix, modelSymbol }: Slot, advice: string): string {
  return advice.replace(/LLM_REMOTE(_(?:URL|KEY|MODEL|CONTEXT))\b/g, (_, field: string) =>
    field === "_MODEL" && modelSymbol ? modelSymbol : prefix + field,
  );
}

export function isFree({ prices, tier }: Slot): boolean {
  return prices ? prices.input + prices.cached + prices.output === 0 : tier === "free";
}

function serviceAt(address: string, model: string): Pick<Slot, "url" | "model" | "tier" | "style"> {
  const named = PRESETS[address];
  const { tier = "low", style = "template" } = named ?? presetAt(address) ?? {};
  return { url: named?.url ?? address, model: model || (named?.model ?? ""), tier, style };
}

function pricesIn(text: string): Prices | undefined {
  const [input, second, third] = text.split("/").map(Number);
  if (input === undefined || second === undefined) return undefined;
  return third === undefined ? { input, cached: input, output: second } : { input, cached: second, output: third };
}
