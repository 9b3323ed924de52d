import { messageOf } from "./errors.js";
import type { Log } from "./log.js";

/** How a unit says that it works, or what is wrong and how to fix it. */
export interface Status {
  up(detail?: string): void;
  down(problem: string): void;
  /** Offers a closer look, which is taken only when `mote doctor` asks. */
  onExamine?(examine: Examine): void;
}

export interface Fault {
  result: "warn" | "fail";
  detail: string;
}

/** `hasDevices` says whether the home has any, without which a source's silence is suspect. */
type Examine = (hasDevices: boolean) => Promise<Fault[]>;

interface UnitHealth {
  name: string;
  up: boolean;
  detail: string;
}

/** A fault that leaves its unit working. */
interface Warning {
  name: string;
  detail: string;
}

/** The problem of a unit that is only waiting to come up, which is not worth a warning. */
export const STARTING = "starting";

/** The state of each unit that `/readyz` waits for. One can be down while the others run. */
export class Health {
  readonly #units = new Map<string, UnitHealth>();
  readonly #warnings = new Map<string, string>();
  readonly #examiners = new Map<string, Examine>();

  constructor(private readonly log: Log) {}

  /** Registers a unit, which counts as down until it says otherwise. */
  unit(name: string): Status {
    const set = (up: boolean, detail: string): void => {
      const before = this.#units.get(name);
      this.#units.set(name, { name, up, detail });
      if (before?.up === up && before.detail === detail) return;
      this.log[up ? (detail ? "info" : "debug") : "warn"](`${name}: ${detail || "up"}`);
    };
    this.#units.set(name, { name, up: false, detail: STARTING });
    return {
      up: (detail = "") => set(true, detail),
      down: (problem) => set(false, problem),
      onExamine: (examine) => this.#examiners.set(name, examine),
    };
  }

  /** Registers a unit that is up once `start` returns, unless it has spoken for itself by then. */
  async starting(name: string, start: (status: Status) => Promise<void>): Promise<void> {
    const status = this.unit(name);
    const unheard = this.#units.get(name);
    await start(status);
    if (this.#units.get(name) === unheard) status.up();
  }

  /** Holds a fault that does not count against `/readyz`, until it is called with none. */
  warning(name: string): (problem: string | undefined) => void {
    return (problem) => {
      if (problem === this.#warnings.get(name)) return;
      if (problem === undefined) this.#warnings.delete(name);
      else this.#warnings.set(name, problem);
      this.log[problem === undefined ? "info" : "warn"](`${name}: ${problem ?? "in order again"}`);
    };
  }

  warnings(): Warning[] {
    return [...this.#warnings].map(([name, detail]) => ({ name, detail }));
  }

  async examine(hasDevices: boolean): Promise<(Fault & { name: string })[]> {
    const found = [...this.#examiners].map(async ([name, examine]) =>
      (await examine(hasDevices).catch(unexamined)).map((fault) => ({ name, ...fault })),
    );
    return (await Promise.all(found)).flat();
  }

  get ready(): boolean {
    return this.list().every((unit) => unit.up);
  }

  list(): UnitHealth[] {
    return [...this.#units.values()];
  }
}

function unexamined(error: unknown): Fault[] {
  return [{ result: "warn", detail: `The check was cut short. ${messageOf(error)}` }];
}
