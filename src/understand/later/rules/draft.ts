import type { Devices } from "../../words/vocabulary.js";
import type { Condition, Trigger } from "../forms.js";
import { anyOf, type Fact, factOf } from "./facts.js";
import type { Found } from "./grammar.js";
import type { Clause } from "./outline.js";
import { about, type Context, isProblem, type Problem } from "./subject.js";
import { EVERY_DAY, opposite, type Window } from "./windows.js";

const CONDITIONS_MAX = 8;

function signalOf({ topic, payload, webhook, sun }: Found): Trigger | undefined {
  if (topic) return { topic, ...(payload && { payload: payload.replace(/^["'“](.*)["'”]$/, "$1") }) };
  if (sun === "sunrise" || sun === "sunset") return { time: { sun, days: EVERY_DAY } };
  return webhook ? { webhook } : undefined;
}

/** Gathers the clauses of one outline into a trigger and conditions. */
export class Draft {
  trigger: Trigger | undefined;
  reading: string | undefined;
  readonly tests: Condition[] = [];
  readonly windows: Window[] = [];
  /** What "it" means by now. */
  devices: Devices | undefined;

  constructor(private readonly context: Context) {}

  /** False if the clause cannot stand where it does. */
  add(clause: Clause, isTrigger: boolean): Problem | boolean {
    const { role, facts = [], window, time } = clause;
    if (isProblem(window)) return window;
    if (isProblem(time)) return time;
    if (window) return this.windows.push(role === "unless" ? opposite(window) : window) > 0;
    if (time) [this.trigger, this.reading] = [{ time: time.when }, time.reading];
    const signal = isTrigger ? facts.map(signalOf).find(Boolean) : undefined;
    if (signal) this.trigger = signal;
    if (time || signal) return true;
    const fault = role === "or" ? "twofold" : facts.find((found) => found.fault)?.fault;
    return fault ? { problem: this.context.grammar.say(fault) } : this.#addFact(clause, isTrigger);
  }

  #addFact({ role, facts = [] }: Clause, isTrigger: boolean): Problem | boolean {
    const here = about(this.context, this.devices?.map(({ id }) => id) ?? this.context.scene.recent);
    let problem: Problem | undefined;
    for (const found of facts.filter((each) => each.state || each.side || each.word)) {
      const fact = factOf(found, here, role === "unless");
      const isOutage = isProblem(fact) && found.state === "disconnected" && !fact.isForeign && !fact.choices;
      if (isProblem(fact)) problem ??= isOutage ? { problem: here.grammar.say("noOffline") } : fact;
      else if (fact) return isTrigger ? this.#setOff(fact, found) : this.#require(fact, found);
    }
    return problem ?? false;
  }

  #setOff(fact: Fact, { heldS, event, each }: Found): Problem | boolean {
    const test = anyOf(fact, this.context);
    if (isProblem(test)) return test;
    this.trigger = { ...test, ...(heldS && { for_s: Number(heldS) }) };
    // Which of several set the rule off is not known when it is made, so "it" can be none of them.
    this.devices = fact.devices.length === 1 || fact.isEach ? fact.devices : [];
    return fact.isEach && (event === undefined || each !== undefined) ? this.#require(fact, {}) : true;
  }

  #require(fact: Fact, { heldS, state }: Found): Problem | boolean {
    if (heldS || state === "changed") return { problem: this.context.grammar.say("oneTrigger") };
    const parts = fact.isEach ? fact.tests.map((test) => ({ ...fact, tests: [test] })) : [fact];
    for (const test of parts.map((part) => anyOf(part, this.context))) {
      if (isProblem(test)) return test;
      this.tests.push(test);
    }
    // "If the lamp is off, turn it on": a sensor before it is not what is to be turned on.
    if (!this.devices?.length || fact.devices.some(({ verbs }) => verbs.length > 0)) this.devices = fact.devices;
    return (
      this.tests.length <= CONDITIONS_MAX || { problem: this.context.grammar.say("tooMany", { count: CONDITIONS_MAX }) }
    );
  }
}
