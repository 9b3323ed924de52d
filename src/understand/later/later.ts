/** Reads a request about later: a rule, a task, a timer, a reminder, or a command with a time. */
import { fold, hasPhrase } from "../../home/names.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { isRecord } from "../../kernel/json.js";
import type { Plan } from "../plan.js";
import { reflex } from "../reflex.js";
import type { Scene } from "../scene.js";
import { languagesOf, TEXT_CHARS_MAX } from "../words/reading.js";
import { change } from "./changes.js";
import { clausesOf, commandPlan, isBareHour } from "./commands.js";
import { adding, type Context, type Pending, planOf } from "./context.js";
import { FRAMES, type Frame, grammarsOf } from "./grammar.js";
import { type Groups, isTime, Marked, type Word } from "./marked.js";
import { alarm, reminder, timer } from "./notices.js";
import { steering } from "./steering.js";
import { stepsOf } from "./steps.js";
import type { Now } from "./timing.js";

/** A reminder or a task's goal may be longer than a command. */
const SENTENCE_CHARS_MAX = 1000;
const JOINS_MAX = 4;

type Switches = Pick<Config, "SCHEDULE" | "RULES" | "TASKS">;

export class Later {
  readonly #marked = new Map<string, Marked>();

  constructor(
    private readonly pending: Pending,
    private readonly scene: Scene,
    private readonly now: Now,
    private readonly config: Switches,
  ) {}

  /** With no model. `plain` is what reflex made of the same words. */
  async plan(plain: Plan | undefined): Promise<Plan | undefined> {
    const { pending, scene, now, config } = this;
    const rule =
      config.RULES && pending.answer === undefined
        ? (await import("./rules/index.js")).rulePlan(pending.text, scene, now, pending.picks ?? [])
        : undefined;
    if (rule) return rule;
    for (const context of this.#all()) {
      const framed = this.#framed(context, plain);
      // An answer that the frame cannot use is a request of its own.
      if (framed || pending.answer !== undefined) return framed;
      const plan = (await this.#joined(context)) ?? (await this.#timed(context, plain));
      if (plan) return plan;
    }
    return undefined;
  }

  /** The words less their time, if that stands in a clause that is plainly an order. */
  get order(): string | undefined {
    const [{ marked } = {}] = this.#all();
    if (!marked?.words.some(isTime) || !this.config.SCHEDULE) return undefined;
    const isOrder = (words: Word[]): boolean =>
      words.some(isTime) && marked.match("order", marked.trimmed(words.filter((word) => !isTime(word)))) !== undefined;
    const timed = clausesOf(marked).filter((clause) => clause.some(isTime));
    return isOrder(marked.words) || timed.every(isOrder)
      ? marked.without(marked.words, marked.words.filter(isTime))
      : undefined;
  }

  /** Its only time is an hour that may as well be a level. */
  get isFaint(): boolean {
    return [...this.#all()].every(({ marked }) => marked.words.filter(isTime).every(isBareHour));
  }

  /** With another reader for the command inside. */
  async planBy(read: Context["read"]): Promise<Plan | undefined> {
    const [context] = this.#all();
    return context && this.config.SCHEDULE ? commandPlan({ ...context, read }) : undefined;
  }

  /** The sentence in each language that fits it, marked when it is first needed. */
  *#all(): Generator<Context> {
    const { pending, scene, now } = this;
    const { text } = pending;
    for (const code of text.length > SENTENCE_CHARS_MAX ? [] : languagesOf(text, scene)) {
      for (const grammar of grammarsOf([code])) {
        const marked = this.#marked.get(code) ?? new Marked(text, grammar, scene);
        this.#marked.set(code, marked);
        yield { ...now, grammar, pending, marked, scene: { ...scene, languages: [code] }, read: reflex };
      }
    }
  }

  #framed(context: Context, plain: Plan | undefined): Plan | undefined {
    const { marked } = context;
    const { SCHEDULE, TASKS } = this.config;
    // A home may have a device called Alarm, or a list called Reminders.
    const nouns = marked.words.filter(({ word }) => word.startsWith("<kind")).map((noun) => fold(marked.said([noun])));
    if (plain?.devices.some(({ keys }) => keys.some((key) => nouns.some((noun) => hasPhrase(key, noun)))))
      return undefined;
    for (const frame of FRAMES.filter((each) => (each === "task" || each === "steer" ? TASKS : SCHEDULE))) {
      const groups = marked.match(frame);
      const plan = groups && planOfFrame(frame, groups, context);
      if (plan) return plan;
    }
    return undefined;
  }

  /** "Set a timer for an hour and turn on the oven." */
  async #joined(context: Context): Promise<Plan | undefined> {
    const { marked, scene } = context;
    const breaks = [...marked.words.keys()].filter((at) => marked.isBreak(at));
    for (const at of breaks.slice(0, JOINS_MAX)) {
      // What follows "then" waits for the timer.
      if (marked.match("then", marked.words.slice(0, at))) return undefined;
      const halves = [marked.trimmed(marked.words.slice(0, at)), marked.words.slice(at)].map((words) => {
        const half = { ...context, marked: new Marked(marked.said(words), context.grammar, scene) };
        const plain = reflex(half.marked.text, scene);
        return { half, plain, framed: this.#framed(half, plain) };
      });
      if (!halves.some(({ framed }) => framed)) continue;
      const plans = await Promise.all(
        halves.map(async ({ half, plain, framed }) => framed ?? (await this.#timed(half, plain)) ?? plain),
      );
      if (!plans.every((plan) => plan?.calls.length && !plan.question)) continue;
      const text = plans.flatMap((plan) => plan?.text ?? []).join(" ") || undefined;
      // "Wake me at 7 and open the blinds" opens nothing tonight.
      const { args } = halves.find(({ half }) => half.marked.match("wake"))?.framed?.calls[0] ?? {};
      const callsOf = (plan: Plan | undefined): Plan["calls"] =>
        plan && !plan.isLater && isRecord(args)
          ? [adding({ when: args.when, steps: stepsOf(plan) })]
          : (plan?.calls ?? []);
      return planOf(context, { calls: plans.flatMap(callsOf), text });
    }
    return undefined;
  }

  /** Where reflex has found an order for now, only a plain time or length overrules it: "at 19.30", "for a minute". */
  async #timed(context: Context, plain: Plan | undefined): Promise<Plan | undefined> {
    const { words, text } = context.marked;
    const wish = plain?.wish ?? plain?.question?.wish;
    const isPlainTime = words.some(({ word }) => /^<(at=\d+:|for=)/.test(word));
    const isOrdinary =
      wish && (wish.items || wish.verb === "read" ? !/^<(repeat|every)/.test(words[0]?.word ?? "") : !isPlainTime);
    return this.config.SCHEDULE && !isOrdinary && text.length <= TEXT_CHARS_MAX ? commandPlan(context) : undefined;
  }
}

function planOfFrame(frame: Frame, groups: Groups, context: Context): Plan | undefined {
  if (frame === "remind") return reminder(groups, context);
  if (frame === "steer") return steering(groups, context);
  if (frame === "timer") return timer(groups, context);
  if (frame === "alarm" || frame === "wake") return alarm(groups, { ...context, isWaking: frame === "wake" });
  if (frame !== "task") return change(frame, groups, context);
  const { marked, scene } = context;
  // A sequence is a task only if it starts with an order, and is no tale of what someone did.
  const isOrder =
    !groups.first ||
    reflex(marked.said(marked.trimmed(groups.first)), scene)?.calls.length ||
    marked.match("order", groups.first);
  return isOrder
    ? planOf(context, { calls: [{ name: "task_submit", args: { goal: marked.said(groups.goal) } }] })
    : undefined;
}
