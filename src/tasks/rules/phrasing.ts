import type { Device } from "../../home/device.js";
import { withUnit } from "../../home/kinds/rules.js";
import { stateText, Wording } from "../../home/wording.js";
import { DAYS } from "../../kernel/clock.js";
import { capitalised, listOf } from "../../kernel/text.js";
import { type Condition, HAIR } from "../../understand/later/forms.js";
import type { TaskParts } from "../parts.js";
import type { KeptStep } from "../steps.js";
import { Telling } from "../time/telling.js";
import { describeWhen } from "../time/when.js";
import { isAnyChange, isThreshold, type Reading, readingIn } from "./reading.js";
import { idsOf, type Terms, type Test } from "./rule.js";

export const NAMED_MAX = 8;

export function few(items: string[], others: string, conjunction?: string): string {
  const rest = items.length > NAMED_MAX ? [`${items.length - NAMED_MAX} ${others}`] : [];
  return listOf([...items.slice(0, NAMED_MAX), ...rest], conjunction);
}

export function theRules(rules: readonly { name: string }[], conjunction?: string): string {
  const names = rules.map(({ name }) => `"${name}"`);
  return `the rule${names.length > 1 && !conjunction ? "s" : ""} ${few(names, "others", conjunction)}`;
}

export const sentence = (text: string): string => `${capitalised(text)}.`;

/** Puts one rule into plain words, with the names that its devices have now. */
export class Phrasing {
  readonly #telling: Telling;

  constructor(
    private readonly rule: Terms,
    private readonly parts: TaskParts,
  ) {
    this.#telling = new Telling(parts.config.TIME_ZONE, parts.clock.now());
  }

  /** "when the Freezer is above -10 °C for 5 minutes, tell you" */
  whole(): string {
    const { conditions, steps, cooldown_s } = this.rule;
    const ifs = conditions.length > 0 ? `, if ${listOf(conditions.map((each) => this.condition(each)))}` : "";
    const pace = cooldown_s ? `, at most once in ${this.#telling.span(cooldown_s)}` : "";
    return `${this.trigger()}${ifs}, ${listOf(steps.map((step) => this.step(step)))}${pace}`;
  }

  trigger(): string {
    const { trigger } = this.rule;
    if ("time" in trigger) return describeWhen(trigger.time, this.parts.config, this.parts.clock.now());
    if ("webhook" in trigger) return `when the webhook ${trigger.webhook} is called`;
    if ("device" in trigger) return `when ${this.#test(trigger)}${this.#duration(trigger)}`;
    return `when ${trigger.payload ? JSON.stringify(trigger.payload) : "a message"} arrives on ${trigger.topic}`;
  }

  condition(condition: Condition): string {
    if ("device" in condition) return this.#test(condition);
    const { after, before, days = [] } = condition;
    const span =
      after && before ? `between ${after} and ${before}` : after ? `after ${after}` : before && `before ${before}`;
    const names = days.map((day) => DAYS[day] ?? "");
    const on = days.join("") === "12345" ? "a weekday" : listOf(names, "or");
    return ["it is", span, span && on ? `on ${on}` : on].filter(Boolean).join(" ");
  }

  step(step: KeptStep): string {
    if ("say" in step) return step.say ? `tell you ${JSON.stringify(step.say)}` : "tell you";
    if ("ask" in step) return step.ask;
    try {
      // Judged anew only for its wording, which follows a renamed device.
      const anyone = { channel: "rules", sender: "", chat: "", role: "owner" } as const;
      const isRenamed = step.devices.some((id) => this.parts.home.get(id)?.name !== this.rule.names[id]);
      return isRenamed
        ? this.parts.toolbox.foresee({ name: step.tool, args: step.args }, anyone).summary
        : step.summary;
    } catch {
      return step.summary;
    }
  }

  /** "the Freezer is -8 °C, above -10 °C for 5 minutes" */
  happening(test: Test, id: string, verb: "is" | "was" = "is"): string {
    const bounds = isThreshold(test) ? `, ${this.#bounds(test, id)}` : "";
    const hasLasted = verb === "is" && test.is !== undefined && test.for_s;
    return `${this.standing(test, id, hasLasted ? "has been" : verb)}${bounds}${this.#duration(test)}`;
  }

  /** "the Freezer is -8 °C" */
  standing(test: Test, id: string, verb = "is"): string {
    return `${this.#subject(test, [id])} ${verb} ${this.#now(test, id)}`;
  }

  name(id: string): string {
    const device = this.parts.home.get(id);
    return device ? new Wording(this.parts.home).name(device) : `the ${this.rule.names[id] ?? id}`;
  }

  #test(test: Test): string {
    const ids = idsOf(test);
    const subject = this.#subject(test, ids);
    if (isAnyChange(test)) return `${subject} changes`;
    if (isThreshold(test)) return `${subject} is ${this.#bounds(test, ids[0] ?? "")}`;
    const words = [test.is ?? []].flat().flatMap((state) => ids.map((id) => this.#worded(test, id, state)));
    return `${subject} is ${listOf([...new Set(words)], "or")}`;
  }

  #subject({ part }: Test, ids: readonly string[]): string {
    const names = listOf(
      ids.map((id) => this.name(id)),
      "or",
    );
    return part ? `the ${part} of ${names}` : names;
  }

  #now(test: Test, id: string): string {
    const { home } = this.parts;
    const device = home.get(id);
    if (!device?.available) return device ? "offline" : "missing";
    const reading = readingIn(device.state, test.part);
    if (reading === undefined) return "unknown";
    return `${this.#worded(test, id, reading)}${home.ageOf(id)?.isStale ? ", which is stale" : ""}`;
  }

  #bounds(test: Test, id: string): string {
    const { above, below } = test;
    const worded = (bound: number | undefined, beyond: string, from: string, hair: number): string[] => {
      if (bound === undefined) return [];
      const limit = Number(bound.toFixed(4));
      const isIncluded = Math.abs(bound + hair - limit) < HAIR / 2;
      return [`${isIncluded ? from : beyond} ${this.#worded(test, id, isIncluded ? limit : bound)}`];
    };
    return listOf([...worded(above, "above", "at least", HAIR), ...worded(below, "below", "at most", -HAIR)]);
  }

  #duration({ for_s }: Test): string {
    return for_s ? ` for ${this.#telling.span(for_s)}` : "";
  }

  #worded({ part }: Test, id: string, reading: Reading): string {
    const device: Device | undefined = this.parts.home.get(id);
    if (device?.kind === "binary_sensor")
      return stateText({ ...device, available: true, state: { value: `${reading}` } });
    if (part === "level") return withUnit(reading, "%");
    return withUnit(reading, Number.isFinite(Number(reading)) ? device?.unit : "");
  }
}
