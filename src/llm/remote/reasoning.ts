import type { Config } from "../../kernel/config/symbols.gen.js";
import type { ReasoningStyle } from "./presets.js";

export type Effort = Config["LLM_REASONING"];

const BYTES_PER_TOKEN = 4;
/** The first is the least that Anthropic accepts. */
const BUDGET_TOKENS = { low: 1024, medium: 2048, high: 4096 };

/** The fields that ask for `effort`. `roomTokens` is what the request allows for reasoning. */
export function reasoningFields(style: ReasoningStyle, effort: Effort, roomTokens: number): object {
  if (effort === "default") return {};
  const isOn = effort !== "none";
  switch (style) {
    case "effort":
      return { reasoning_effort: effort };
    case "template":
      // llama-server and vLLM leave it to the chat template whether a model thinks.
      return { reasoning_effort: effort, ...(!isOn && { chat_template_kwargs: { enable_thinking: false } }) };
    case "nested":
      return { reasoning: { effort } };
    case "flag":
      return { enable_thinking: isOn };
    case "switch":
      return { thinking: { type: isOn ? "enabled" : "disabled" } };
    case "budget": {
      if (!isOn) return { thinking: { type: "disabled" } };
      const budget = Math.max(BUDGET_TOKENS.low, Math.min(BUDGET_TOKENS[effort], roomTokens));
      return { thinking: { type: "enabled", budget_tokens: budget } };
    }
  }
}

/** Measures the reasoning of one reply, and keeps what is written between think tags out of its text. */
export class Thoughts {
  #bytes = 0;
  #isInside = false;
  /** The end of the text so far, if it may be the start of a tag. */
  #held = "";

  get tokens(): number {
    return Math.ceil(this.#bytes / BYTES_PER_TOKEN);
  }

  /** The reasoning fields of one delta. Some servers send the same words in two of them. */
  addFields(values: unknown[]): void {
    const texts = values.map((value) => (Array.isArray(value) ? value.map((block) => block?.text).join("") : value));
    this.#bytes += Math.max(0, ...texts.map((text) => (typeof text === "string" ? Buffer.byteLength(text) : 0)));
  }

  /** The part of `delta` that can be shown. */
  sift(delta: string): string {
    let rest = this.#held + delta;
    let shown = "";
    for (;;) {
      const tag = this.#isInside ? "</think>" : "<think>";
      const at = rest.indexOf(tag);
      const end = at >= 0 ? at : partialTagAt(rest, tag);
      if (this.#isInside) this.#bytes += Buffer.byteLength(rest.slice(0, end));
      else shown += rest.slice(0, end);
      if (at < 0) {
        this.#held = rest.slice(end);
        return shown;
      }
      rest = rest.slice(at + tag.length);
      this.#isInside = !this.#isInside;
    }
  }

  /** What was held back for a tag that never came. */
  get remainder(): string {
    return this.#isInside ? "" : this.#held;
  }
}

function partialTagAt(text: string, tag: string): number {
  const at = text.lastIndexOf("<");
  return at >= 0 && tag.startsWith(text.slice(at)) ? at : text.length;
}
