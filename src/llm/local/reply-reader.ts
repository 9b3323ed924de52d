import { randomUUID } from "node:crypto";
import { parseJson } from "../../kernel/json.js";
import type { AssistantMessage, ToolSpec } from "../model.js";
import { CALL_MARK } from "./prompt.js";

/** Tells a call from an answer as the reply arrives, and streams only an answer. */
export class ReplyReader {
  #text: string;
  #shownChars = 0;

  /** `opening` is what the prompt had already put in the model's mouth. */
  constructor(
    private readonly tools: ToolSpec[],
    opening: string,
    private readonly onText: (delta: string) => void,
  ) {
    this.#text = opening;
  }

  push(text: string): void {
    this.#text = this.#text === "" ? text.replace(/^ +/, "") : this.#text + text;
    // More space shows nothing new, and a model that is stuck on it would have the whole run trimmed for each token.
    if (text.trim() !== "" && !this.#text.startsWith(CALL_MARK)) this.#show();
  }

  finish(): AssistantMessage {
    const tool = this.tools.find(({ name }) => this.#text.startsWith(`${CALL_MARK}${name} `));
    if (tool) {
      const json = this.#text.slice(CALL_MARK.length + tool.name.length + 1);
      const call = { id: `call_${randomUUID().slice(0, 8)}`, name: tool.name, args: parseJson(json) ?? json };
      return { role: "assistant", content: "", calls: [call] };
    }
    // A call that was cut off before its arguments leaves nothing.
    return { role: "assistant", content: this.#text.slice(0, this.#shownChars) };
  }

  /** Trailing space waits for more text, so that the deltas add up to the trimmed answer. */
  #show(): void {
    const delta = this.#text.trimEnd().slice(this.#shownChars);
    this.#shownChars += delta.length;
    if (delta) this.onText(delta);
  }
}
