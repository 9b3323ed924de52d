import type { Cancel } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import type { TaskParts } from "../parts.js";
import { Telling } from "../time/telling.js";
import { keepTime } from "./clockwork.js";
import { DeviceTriggers } from "./devices.js";
import type { Marks } from "./marks.js";
import { causeOf, type Rule } from "./rule.js";
import { type Occurrence, Runner } from "./runner.js";
import { TopicTriggers } from "./topics.js";
import { Traces } from "./traces.js";
import { Watchdog } from "./watchdog.js";

/** Listens for what the rules wait for. It exists only in a service that has rules. */
export class Engine {
  readonly #runner: Runner;
  readonly #devices: DeviceTriggers;
  readonly #topics: TopicTriggers;
  readonly #watchdog: Watchdog;
  readonly #armed = new Map<Rule, Cancel>();
  readonly #unobserve: Cancel;
  /** A rule that is spent stays until then, or a kill would lose the news that it was cut off. */
  readonly #ownedUp: Promise<unknown>;

  constructor(
    private readonly rules: () => readonly Rule[],
    private readonly marks: Marks,
    private readonly parts: TaskParts,
    /** Removes a rule whose only time is over. */
    private readonly retire: (rule: Rule) => void,
  ) {
    const traces = new Traces(parts);
    const around = { parts, marks, fire: this.fire };
    this.#runner = new Runner(parts, marks, traces);
    this.#devices = new DeviceTriggers(around, traces);
    this.#topics = new TopicTriggers(around, traces);
    this.#watchdog = new Watchdog(rules, marks, parts);
    const availability = (id: string, isAvailable: boolean): void => {
      this.#devices.availability(id, isAvailable);
      this.#watchdog.lookIn();
    };
    this.#unobserve = parts.home.observe({
      reported: (id, report) => this.#devices.reported(id, report),
      removed: (id) => availability(id, false),
      availability,
    });
    this.#ownedUp = Promise.all(rules().map((rule) => this.#ownUp(rule)));
  }

  /** Gives the milliseconds of cool-down that kept the rule from firing. */
  readonly fire = (rule: Rule, occurrence: Occurrence): number => this.#runner.offer(rule, occurrence);

  /** Follows the rules as they now are. A rule that has changed is another object. */
  update(): void {
    const wanted = new Set(this.rules().filter(({ enabled }) => enabled));
    for (const rule of this.#armed.keys()) if (!wanted.has(rule)) this.#disarm(rule);
    for (const rule of wanted) if (!this.#armed.has(rule)) this.#armed.set(rule, this.#arm(rule));
  }

  async stop(): Promise<void> {
    this.#unobserve();
    this.#watchdog.stop();
    for (const rule of this.#armed.keys()) this.#disarm(rule);
    await this.#runner.stop();
  }

  #arm(rule: Rule): Cancel {
    const { trigger } = rule;
    const fire = (at: Occurrence): number => this.fire(rule, at);
    const onSpent = async (): Promise<void> => {
      await this.#ownedUp;
      if (this.#armed.has(rule)) this.#runner.whenIdle(rule, () => this.retire(rule));
    };
    try {
      if ("device" in trigger) return this.#devices.add(rule, trigger);
      if ("topic" in trigger) return this.#topics.add(rule, trigger);
      if ("time" in trigger) return keepTime(rule, trigger.time, this.marks, this.parts, fire, onSpent);
    } catch (error) {
      void this.parts.tell(rule.author, `I cannot run ${causeOf(rule)}. ${messageOf(error)}`);
    }
    return () => {};
  }

  #disarm(rule: Rule): void {
    this.#armed.get(rule)?.();
    this.#armed.delete(rule);
    this.#runner.forget(rule);
  }

  async #ownUp(rule: Rule): Promise<void> {
    const { config, clock, tell } = this.parts;
    const { isRunning, ranMs } = this.marks.of(rule);
    if (!isRunning) return;
    const when = new Telling(config.TIME_ZONE, clock.now()).moment(ranMs ?? 0);
    const notice = `Mote stopped while ${causeOf(rule)} was running, ${when}. The outcome is unknown, and I have not repeated it.`;
    await tell(rule.author, notice);
    if (this.marks.of(rule).ranMs === ranMs) void this.marks.write(rule, { isRunning: false });
  }
}
