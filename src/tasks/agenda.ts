import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Cancel } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import { once } from "../kernel/once.js";
import type { TaskParts, TaskUnit } from "./parts.js";
import type { Task } from "./planned/task.js";
import type { Tasks } from "./planned/tasks.js";
import { requireOn, UNITS } from "./units.js";

/** What each unit keeps in the data folder. */
const STORES = { outbox: "notices.json", jobs: "jobs.json", rules: "rules.json", tasks: "tasks" };
type Name = keyof typeof STORES;
type Running = Omit<TaskUnit, "tools">;

/** All that happens with nobody asking. A unit is loaded when it has something stored, or when its tools are needed. */
export class Agenda {
  readonly outbox = once(async () => this.#adopt(new (await import("./outbox.js")).Outbox(this.#parts)));
  readonly jobs = once(async () => this.#adopt(new (await import("./jobs/jobs.js")).Jobs(this.#parts)));
  readonly rules = once(async () => this.#adopt(new (await import("./rules/rules.js")).Rules(this.#parts)));
  readonly tasks = once(async () => {
    const tasks = new (await import("./planned/tasks.js")).Tasks(this.#parts);
    tasks.subscribe((_, task) => {
      for (const listener of this.taskListeners) listener(task, tasks);
    });
    return this.#adopt(tasks);
  });
  /** They hear of each change to a task, without causing that unit to be loaded. */
  readonly taskListeners = new Set<(task: Task, tasks: Tasks) => void>();
  readonly #parts: TaskParts;
  readonly #units: Running[] = [];
  #phase: "new" | "started" | "stopped" = "new";
  #cancelBeat: Cancel | undefined;

  constructor(parts: Omit<TaskParts, "tell" | "isTicking">) {
    const tell: TaskParts["tell"] = (to, content) =>
      this.outbox()
        .then(async (outbox) => {
          // It would wait for ever, and go to the household's fallbacks.
          if (await parts.isRevoked(to)) parts.log.info(`Not told to ${to.sender}, who is revoked: ${content}`);
          else await outbox.tell(to, content);
        })
        .catch(async (error) => {
          parts.warn("outbox", messageOf(error));
          await parts.bus.notify(to, content);
        });
    this.#parts = { ...parts, tell, isTicking: () => this.#phase === "started" };
  }

  connect(links: Pick<TaskParts, "mqtt" | "notifyHome">): void {
    Object.assign(this.#parts, links);
  }

  offerTools(): void {
    const { config, registry, warn } = this.#parts;
    for (const { name, tools } of UNITS.filter(({ symbol }) => config[symbol])) {
      registry.addSupplier({
        name,
        open: async () => (await this[name]()).tools,
        mayHave: (tool) => tools.test(tool),
        warn: (problem) => warn(name, problem),
      });
    }
  }

  /** Throws if the unit is switched off. */
  require<Unit extends (typeof UNITS)[number]["name"]>(name: Unit): ReturnType<Agenda[Unit]> {
    requireOn(name, this.#parts.config);
    return this[name]() as ReturnType<Agenda[Unit]>;
  }

  hasStored(name: Name): boolean {
    return ["", ".bak"].some((ending) => existsSync(join(this.#parts.folder, STORES[name] + ending)));
  }

  /** Those of these that have something stored. One that cannot load is reported, and the others run. */
  async load(names: readonly Name[]): Promise<void> {
    for (const name of names.filter((each) => this.hasStored(each))) {
      await this[name]().catch((error) => this.#parts.warn(name, messageOf(error)));
    }
  }

  /** From here on things fire. */
  async start(): Promise<void> {
    if (this.#phase === "started") return;
    const { config } = this.#parts;
    this.#phase = "started";
    for (const unit of this.#units) unit.start();
    if (config.SCHEDULE && config.HEARTBEAT_S > 0) this.#beatLater();
    await this.load(["outbox", ...UNITS.filter(({ symbol }) => config[symbol]).map(({ name }) => name)]);
  }

  async stop(): Promise<void> {
    this.#phase = "stopped";
    this.#cancelBeat?.();
    await Promise.allSettled(this.#units.splice(0).map(async (unit) => unit.stop()));
  }

  #beatLater(): void {
    const { config, clock, folder, warn } = this.#parts;
    this.#cancelBeat = clock.after(config.HEARTBEAT_S * 1000, async () => {
      if (existsSync(join(folder, "HEARTBEAT.md"))) {
        const { beat } = await import("./jobs/heartbeat.js");
        await beat(this.#parts).catch((error) => warn("heartbeat", messageOf(error)));
      }
      if (this.#phase === "started") this.#beatLater();
    });
  }

  #adopt<Unit extends Running>(unit: Unit): Unit {
    this.#units.push(unit);
    if (this.#phase === "started") unit.start();
    // A task's ending can load the outbox after the stop, and its retries would then keep the process alive.
    else if (this.#phase === "stopped") void unit.stop();
    return unit;
  }
}
