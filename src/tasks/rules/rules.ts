import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../../kernel/errors.js";
import { type Caller, isSamePerson, type Person } from "../../kernel/trust.js";
import type { Tool } from "../../toolbox/tool.js";
import type { Condition, Step, Trigger } from "../../understand/later/forms.js";
import type { TaskParts, TaskUnit } from "../parts.js";
import { Book } from "./book.js";
import { stepsOf } from "./draft.js";
import type { Engine } from "./engine.js";
import { Phrasing } from "./phrasing.js";
import { problemsOf } from "./report.js";
import type { Rule } from "./rule.js";
import { ruleTools } from "./tools.js";
import { whyTool } from "./why.js";

/** A rule as plain data. `rule_change` takes it back. */
interface ListedRule {
  id: string;
  name: string;
  enabled: boolean;
  trigger: Trigger;
  conditions: Condition[];
  steps: Step[];
  cooldown_s?: number;
  /** The rule in words. */
  summary: string;
  ranMs?: number;
  problems: string[];
}

export class Rules implements TaskUnit {
  readonly tools: Tool[];
  readonly #book: Book;
  #isStarted = false;
  #engine: Engine | undefined;

  constructor(private readonly parts: TaskParts) {
    this.#book = new Book(parts, () => this.#follow());
    this.tools = [...ruleTools(this.#book, parts), whyTool(parts)];
  }

  start(): void {
    this.#isStarted = true;
    this.#follow().catch((error) => this.parts.warn("rules", messageOf(error)));
  }

  async stop(): Promise<void> {
    this.#isStarted = false;
    await this.#engine?.stop();
    await this.#book.marks.close();
  }

  /** All of them, or those that a caller may see, and no secrets. */
  list(caller?: Caller): ListedRule[] {
    return (caller ? this.#book.seenBy(caller) : this.#book.all()).map((rule) => {
      const { id, name, enabled, trigger, conditions, cooldown_s } = rule;
      const summary = new Phrasing(rule, this.parts).whole();
      const standing = { ranMs: this.#book.marks.of(rule).ranMs, problems: problemsOf(rule, this.parts) };
      return { id, name, enabled, trigger, conditions, steps: stepsOf(rule), cooldown_s, summary, ...standing };
    });
  }

  /** For any request under /hooks/, an owner's or not. */
  async serveHook(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { serveHook } = await import("./hooks.js");
    await serveHook(response, request, this.#book.all, this.parts.config.WS_TOKEN, () => this.#engine);
  }

  async dismiss(person: Person): Promise<void> {
    for (const rule of this.#book.all().filter(({ author }) => isSamePerson(author, person))) {
      this.parts.log.info(`Removed the rule "${new Phrasing(rule, this.parts).whole()}": ${person.sender} is revoked.`);
      await this.#retire(rule);
    }
  }

  async #retire(rule: Rule): Promise<void> {
    try {
      await this.#book.remove([rule]);
    } catch (error) {
      this.parts.warn("rules", messageOf(error));
    }
  }

  async #follow(): Promise<void> {
    if (!this.#isStarted || (!this.#engine && this.#book.all().length === 0)) return;
    const { Engine } = await import("./engine.js");
    if (!this.#isStarted) return;
    this.#engine ??= new Engine(this.#book.all, this.#book.marks, this.parts, (rule) => void this.#retire(rule));
    this.#engine.update();
  }
}
