import { keepLatest } from "../kernel/bounds.js";
import type { Clock } from "../kernel/clock.js";
import type { State } from "./device.js";

const CHANGES_MAX = 8;

/** The last time that a device took on one value, or that its settings moved. */
export interface Change {
  before: State;
  now: State;
  /** Both clocks, since the journal is in wall time and that can be stepped. */
  wallMs: number;
  uptimeMs: number;
  /** The wall time at which it took on that value the time before. */
  earlierMs?: number;
  /** False if it was only found so, and may have changed long before. */
  isWitnessed: boolean;
}

/** When each device last took on each of its values. */
export class Changes {
  /** By device, and then by value, with "" for its settings. The newest is last. */
  readonly #all = new Map<string, Map<string, Change>>();

  constructor(private readonly clock: Clock) {}

  of(id: string): Change[] {
    return [...(this.#all.get(id)?.values() ?? [])];
  }

  note(id: string, before: State, now: State, live: boolean): void {
    const isNewValue = now.value !== before.value;
    if (!isNewValue && now.level === before.level && now.target === before.target) return;
    const key = isNewValue ? now.value : "";
    if (key === undefined || (!live && before.value === undefined)) return;
    const changes = this.#all.get(id) ?? new Map<string, Change>();
    const earlierMs = isNewValue ? changes.get(key)?.wallMs : undefined;
    const isWitnessed = live && before.value !== undefined;
    const change = { before, now, wallMs: this.clock.now(), uptimeMs: this.clock.uptimeMs(), earlierMs, isWitnessed };
    keepLatest(changes, key, change, CHANGES_MAX);
    this.#all.set(id, changes);
  }

  forget(id: string): void {
    this.#all.delete(id);
  }
}
