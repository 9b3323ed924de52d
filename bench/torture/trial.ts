import { setTimeout as sleep } from "node:timers/promises";

export interface TrialRun {
  /** Decides every choice that the trial makes. The scheduler of the machine still decides where a fault lands. */
  seed: number;
  /** The form that CI runs: the same checks, fewer times. */
  isShort: boolean;
  /** Narrows a trial of several parts to those whose name has this in it. */
  only: string | undefined;
  report(figures: string): void;
  /** Records a broken promise. The trial goes on, so that one run shows them all. */
  fault(what: string): void;
}

export type Trial = (run: TrialRun) => Promise<void>;

/** Gives whether it came true in time. */
export type Until = (isSo: () => unknown, msMax?: number) => Promise<boolean>;

/** A trial's way of waiting: how often it looks, and for how long unless told otherwise. */
export function polling(everyMs: number, usualMsMax: number): Until {
  return async (isSo, msMax = usualMsMax) => {
    for (const deadline = performance.now() + msMax; !(await isSo()); await sleep(everyMs)) {
      if (performance.now() > deadline) return false;
    }
    return true;
  };
}
