import { REFERENCE } from "../../../agent/history.js";
import { isRecord } from "../../../kernel/json.js";
import { estimateTokens } from "../../../llm/tokens.js";
import type { ToolCall } from "../../../toolbox/tool.js";
import { digest } from "../marks.js";
import type { AgentContext, Input } from "./assignment.js";
import { type AgentMessage, excerpt, sharesOf } from "./messages.js";

const UPDATES_MAX = 8;

/** It has the form of the toolbox's references, and is the same after a restart. */
const referenceOf = ({ text, untrusted }: Input): string =>
  `result:${digest(text).slice(0, 20)}${untrusted ? "u" : ""}`;

/** One agent's view of what a task's steps have produced. The results live in the task's log, so nothing is stored twice. */
export class SharedWorkspace {
  readonly #resultsAtStart: number;

  constructor(
    private readonly receiver: string,
    private readonly inputs: readonly Input[],
    private readonly context: Pick<AgentContext, "task" | "parts">,
  ) {
    this.#resultsAtStart = this.#results.length;
  }

  /** The inputs, cut to what has to do with `subject` where they do not fit, then what has arrived since. */
  messages(subject: string, tokensMax: number): AgentMessage[] {
    const to = this.receiver;
    const shares = sharesOf(
      this.inputs.map(({ text }) => text),
      tokensMax,
    );
    const given = this.inputs.map((input, n): AgentMessage => {
      const { from, text } = input;
      const share = shares[n] ?? 0;
      if (estimateTokens(text) <= share) return { from, to, type: "result", body: text, references: [] };
      return { from, to, type: "result", body: excerpt(text, subject, share), references: [referenceOf(input)] };
    });
    const updates = this.#results
      .slice(this.#resultsAtStart)
      .slice(-UPDATES_MAX)
      .map(
        (news): AgentMessage => ({ from: news.from, to, type: "update", body: "", references: [referenceOf(news)] }),
      );
    return [...given, ...updates];
  }

  /** The toolbox keeps only its latest results, so each that a call refers to is handed to it just before the call. */
  async lend({ name, args }: ToolCall): Promise<ToolCall> {
    if (!isRecord(args)) return { name, args };
    const results = await this.context.parts.results();
    const lent = Object.entries(args).map(([key, value]) => {
      const wanted = typeof value === "string" && /^(?:\{\{)?(result:\w+)(?:\}\})?$/.exec(value.trim())?.[1];
      const held = wanted && [...this.inputs, ...this.#results].find((each) => referenceOf(each) === wanted);
      const kept = held && REFERENCE.exec(results.shorten(held.text, 0, held.untrusted === true))?.[0];
      return [key, kept ? `{{${kept}}}` : value];
    });
    return { name, args: Object.fromEntries(lent) };
  }

  get #results(): Input[] {
    return (this.context.task?.entries ?? []).flatMap((entry) =>
      entry.kind === "step_end" ? { from: entry.step ?? "a step", text: entry.text, untrusted: entry.untrusted } : [],
    );
  }
}
