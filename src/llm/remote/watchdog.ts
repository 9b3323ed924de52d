import type { Cancel, Clock } from "../../kernel/clock.js";
import { BadReply } from "./faults.js";

interface Watchdog {
  signal: AbortSignal;
  feed(): void;
  stop(): void;
}

/** A signal that follows `outer`, and also aborts when `feed` has not been called for `timeoutS`. */
export function watchdog(clock: Clock, timeoutS: number, outer: AbortSignal): Watchdog {
  const controller = new AbortController();
  const follow = (): void => controller.abort(outer.reason);
  const expire = (): void =>
    controller.abort(new BadReply(`wrote nothing for ${timeoutS} s. If it is only slow, raise LLM_REMOTE_TIMEOUT_S`));
  let cancel: Cancel = clock.after(timeoutS * 1000, expire);
  outer.addEventListener("abort", follow);
  return {
    signal: controller.signal,
    feed() {
      cancel();
      cancel = clock.after(timeoutS * 1000, expire);
    },
    stop() {
      cancel();
      outer.removeEventListener("abort", follow);
    },
  };
}
