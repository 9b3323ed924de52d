import type { Log } from "./log.js";

/** How a unit says that it works, or what is wrong and how to fix it. */
export interface Status {
  up(detail?: string): void;
  down(problem: string): void;
}

export interface UnitHealth {
  name: string;
  up: boolean;
  detail: string;
}

export const STARTING = "starting";

/** The state of each unit that `/readyz` waits for. One can be down while the others run. */
export class Health {
  readonly #units = new Map<string, UnitHealth>();

  constructor(private readonly log: Log) {}

  /** Registers a unit, which counts as down until it says otherwise. */
  unit(name: string): Status {
    const set = (up: boolean, detail: string): void => {
      const before = this.#units.get(name);
      if (before?.up === up && before.detail === detail) return;
      this.#units.set(name, { name, up, detail });
      this.log[up ? (detail ? "info" : "debug") : "warn"](`${name}: ${detail || "up"}`);
    };
    this.#units.set(name, { name, up: false, detail: STARTING });
    return { up: (detail = "") => set(true, detail), down: (problem) => set(false, problem) };
  }

  get ready(): boolean {
    return this.list().every((unit) => unit.up);
  }

  list(): UnitHealth[] {
    return [...this.#units.values()];
  }
}
