import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../kernel/errors.js";
import type { Mqtt } from "../kernel/net/mqtt.js";
import { once } from "../kernel/once.js";
import type { TaskParts, TaskUnit } from "./parts.js";

/** Each unit's symbol, what it stores in the data folder, and the names of its tools. */
const UNITS = [
  { name: "jobs", symbol: "SCHEDULE", store: "jobs.json", tools: /^(schedule|cron)_/ },
  { name: "rules", symbol: "RULES", store: "rules.json", tools: /^rule_|^device_why$/ },
  { name: "tasks", symbol: "TASKS", store: "tasks", tools: /^task_|^delegate$/ },
] as const;

export const isAgendas = (tool: string): boolean => UNITS.some(({ tools }) => tools.test(tool));

/** All that happens with nobody asking. A unit is loaded when it has something stored, or when its tools are needed. */
export class Agenda {
  readonly outbox = once(async () => this.#adopt(new (await import("./outbox.js")).Outbox(this.#parts)));
  readonly jobs = once(async () => this.#adopt(new (await import("./jobs/jobs.js")).Jobs(this.#parts)));
  readonly rules = once(async () => this.#adopt(new (await import("./rules/rules.js")).Rules(this.#parts)));
  readonly tasks = once(async () => this.#adopt(new (await import("./planned/tasks.js")).Tasks(this.#parts)));
  readonly #parts: TaskParts;
  readonly #units: Omit<TaskUnit, "tools">[] = [];
  #isStarted = false;

  constructor(parts: Omit<TaskParts, "tell" | "mqtt" | "isTicking">) {
    this.#parts = {
      ...parts,
      isTicking: () => this.#isStarted,
      tell: async (to, content) => (await this.outbox()).tell(to, content),
    };
  }

  /** Offers the tools. Nothing fires before `start`. */
  open(mqtt: Mqtt | undefined): void {
    const { config, registry, warn } = this.#parts;
    this.#parts.mqtt = mqtt;
    for (const { name, tools } of UNITS.filter(({ symbol }) => config[symbol])) {
      registry.addSupplier({
        name,
        open: async () => (await this[name]()).tools,
        mayHave: (tool) => tools.test(tool),
        warn: (problem) => warn(name, problem),
      });
    }
  }

  /** A unit that cannot load is reported, and the others run. */
  async start(): Promise<void> {
    if (this.#isStarted) return;
    const { config, folder, warn } = this.#parts;
    const isStored = (store: string): boolean =>
      ["", ".bak"].some((ending) => existsSync(join(folder, store + ending)));
    this.#isStarted = true;
    for (const unit of this.#units) unit.start();
    const due = UNITS.filter(({ symbol, store }) => config[symbol] && isStored(store)).map(({ name }) => name);
    for (const name of isStored("notices.json") ? (["outbox", ...due] as const) : due) {
      await this[name]().catch((error) => warn(name, messageOf(error)));
    }
  }

  async stop(): Promise<void> {
    this.#isStarted = false;
    await Promise.allSettled(this.#units.splice(0).map(async (unit) => unit.stop()));
  }

  #adopt<Unit extends Omit<TaskUnit, "tools">>(unit: Unit): Unit {
    this.#units.push(unit);
    if (this.#isStarted) unit.start();
    return unit;
  }
}
