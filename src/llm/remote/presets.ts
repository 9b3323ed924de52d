export const COST_TIERS = ["free", "low", "medium", "high"] as const;
export type CostTier = (typeof COST_TIERS)[number];

/** The request field through which a server is told how hard to think. */
export type ReasoningStyle = "effort" | "template" | "nested" | "switch" | "budget" | "flag";

interface Preset {
  url: string;
  model: string;
  tier: CostTier;
  style: ReasoningStyle;
}

const preset = (url: string, model: string, tier: CostTier, style: ReasoningStyle): Preset => ({
  url,
  model,
  tier,
  style,
});

/** They hold no prices: those change, and a wrong one would make the daily cap a lie. */
export const PRESETS: Readonly<Record<string, Preset>> = {
  deepseek: preset("https://api.deepseek.com/v1", "deepseek-chat", "low", "switch"),
  qwen: preset("https://dashscope.aliyuncs.com/compatible-mode/v1", "qwen-plus", "low", "flag"),
  glm: preset("https://open.bigmodel.cn/api/paas/v4", "glm-4.5-air", "low", "switch"),
  mimo: preset("https://api.xiaomimimo.com/v1", "mimo-v2-flash", "low", "switch"),
  kimi: preset("https://api.moonshot.cn/v1", "kimi-k2.5", "medium", "switch"),
  openrouter: preset("https://openrouter.ai/api/v1", "openrouter/auto", "medium", "nested"),
  openai: preset("https://api.openai.com/v1", "gpt-4.1", "high", "effort"),
  claude: preset("https://api.anthropic.com/v1", "claude-sonnet-4-5", "high", "budget"),
  gemini: preset("https://generativelanguage.googleapis.com/v1beta/openai", "gemini-2.5-flash", "medium", "effort"),
  groq: preset("https://api.groq.com/openai/v1", "llama-3.3-70b-versatile", "low", "effort"),
  ollama: preset("http://127.0.0.1:11434/v1", "qwen3:4b", "free", "effort"),
  "llama-server": preset("http://127.0.0.1:8080/v1", "", "free", "template"),
  lmstudio: preset("http://127.0.0.1:1234/v1", "", "free", "effort"),
};

/** What is known of the service at a URL that was written out. A port on loopback could be anything. */
export function presetAt(url: string): Preset | undefined {
  return Object.values(PRESETS).find((each) => url.startsWith("https:") && sameOrigin(each.url, url));
}

function sameOrigin(a: string, b: string): boolean {
  return new URL(a).origin === new URL(b).origin;
}
