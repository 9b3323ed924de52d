import type { Brief } from "../../../agent/brief.js";
import { fileName } from "../../../agent/sessions.js";
import { MoteError } from "../../../kernel/errors.js";
import { clip } from "../../../kernel/text.js";
import type { ModelRequest, Profile } from "../../../llm/model.js";
import { headOf, messageTokens, promptTokens } from "../../../llm/tokens.js";
import type { AgentContext, Assignment } from "./assignment.js";
import { readKnowledge } from "./knowledge.js";
import { type AgentMessage, render } from "./messages.js";
import { READ_RESULT } from "./rights.js";
import type { Role } from "./roles.js";
import { SharedWorkspace } from "./workspace.js";

const INPUT_TOKENS = 900;
/** What `render` puts round a body. */
const ENVELOPE_TOKENS = { plain: 20, withReference: 85 };
const LOGGED_CHARS_MAX = 200;

/** One assignment's dealings with a model: what it is told, and the account of what that costs. */
export class Briefing implements Brief {
  readonly instructions: string;
  readonly knowledge: string;
  readonly stepsMax: number;
  readonly replyTokensMax: number;
  readonly hasMaterial: boolean;
  readonly workspace: SharedWorkspace;
  readonly #logged = new Set<string>();
  readonly #canRead: boolean;
  readonly route: string | undefined;
  #spentTokens = 0;

  constructor(
    private readonly role: Role,
    private readonly assignment: Assignment,
    private readonly context: AgentContext,
  ) {
    const { parts, caller, task } = context;
    const { text, inputs = [], answer } = assignment;
    this.instructions = role.system_prompt;
    this.knowledge = readKnowledge(role);
    this.stepsMax = role.limits.max_steps ?? parts.config.LOOP_STEPS_MAX;
    this.replyTokensMax = role.limits.reply_tokens ?? parts.config.LLM_REPLY_TOKENS;
    this.hasMaterial = inputs.length > 0;
    this.workspace = new SharedWorkspace(role.name, inputs, context);
    this.#canRead = !answer && parts.toolbox.usableBy(caller).some(({ name }) => name === READ_RESULT);
    // A chat that keeps to the local model does so for the work that it hands on, too.
    this.route = parts.sessions.peek(caller, fileName(caller)).notes.route;
    this.#log({ from: task?.id ?? caller.sender, to: role.name, type: "assignment", body: text, references: [] });
  }

  material(tier: Profile["tier"], roomTokens: number): string {
    const { text, inputs = [], answer } = this.assignment;
    const canRead = this.#canRead && tier === "remote";
    const room = roomTokens - inputs.length * ENVELOPE_TOKENS[canRead ? "withReference" : "plain"];
    // One that has to work from the material, and cannot read on, is better off with all that there is room for.
    const isStranded = tier === "remote" && !canRead && !answer;
    const budget = this.role.limits.input_tokens ?? (isStranded ? room : INPUT_TOKENS);
    const messages = this.workspace.messages(text, Math.min(budget, room));
    for (const message of messages) this.#log(message);
    return headOf(messages.map((message) => render(message, canRead)).join(""), roomTokens);
  }

  readonly complete: Brief["complete"] = async (build, options) => {
    const { parts, caller, note } = this.context;
    const { name, limits } = this.role;
    if (this.#spentTokens >= (limits.max_tokens ?? Number.POSITIVE_INFINITY)) {
      throw new MoteError("refused", `The agent ${name} has used its ${limits.max_tokens} tokens (limits.max_tokens).`);
    }
    let sent: ModelRequest | undefined;
    const completion = await parts.models.complete(
      (...attempt) => {
        sent = build(...attempt);
        return sent;
      },
      { ...options, route: this.route, isBackground: caller.cause !== undefined },
    );
    const { usage, message, profile } = completion;
    const cost = {
      promptTokens: usage.promptTokens ?? (sent ? promptTokens(sent) : 0),
      replyTokens: usage.replyTokens ?? messageTokens(message),
    };
    this.#spentTokens += cost.promptTokens + cost.replyTokens;
    note({ kind: "model", agent: name, model: profile.name, ...cost });
    return completion;
  };

  /** Once, however many prompts hold it. */
  #log(message: AgentMessage): void {
    const { from, to, type, body, references } = message;
    const text = `${from} to ${to}: ${[type, ...references].join(" ")}`;
    if (this.#logged.has(text)) return;
    this.#logged.add(text);
    this.context.note({ kind: "message", agent: to, text, data: { ...message, body: clip(body, LOGGED_CHARS_MAX) } });
  }
}
