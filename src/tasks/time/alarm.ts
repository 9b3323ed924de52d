import { clamp } from "../../kernel/bounds.js";
import type { Cancel, Clock } from "../../kernel/clock.js";

/** Nothing tells a process that the wall clock was set, so it looks this often. */
const LOOK_MS = 10_000;
const TIMER_MS_MAX = 86_400_000;
/** More than a clock drifts, or is slewed, between two looks. */
const STEP_MS = 2000;

/**
 * Rings once, when the wall clock shows `atMs` or later, however far off that is and however the clock is set meanwhile.
 * With `onStep`, a clock that is set ends the alarm and calls that instead, for one who would then pick another time.
 */
export function alarm(clock: Clock, atMs: number, ring: (lateMs: number) => void, onStep?: () => void): Cancel {
  let cancel: Cancel;
  const look = (): void => {
    const bootMs = clock.now() - clock.uptimeMs();
    cancel = clock.after(clamp(atMs - clock.now(), 0, LOOK_MS), () => {
      const now = clock.now();
      if (now >= atMs) ring(now - atMs);
      else if (onStep && Math.abs(now - clock.uptimeMs() - bootMs) > STEP_MS) onStep();
      else look();
    });
  };
  look();
  return () => cancel();
}

/** Like `clock.after`, for longer than a timer can hold. */
export function wait(clock: Clock, delayMs: number, done: () => void): Cancel {
  let cancel = clock.after(Math.min(delayMs, TIMER_MS_MAX), () => {
    if (delayMs > TIMER_MS_MAX) cancel = wait(clock, delayMs - TIMER_MS_MAX, done);
    else done();
  });
  return () => cancel();
}
