import type { Cancel, Clock } from "../clock.js";
import type { Network } from "./network-watch.js";

/** Calls `retry` once: after the wait, or as soon as the link to `url` returns. */
export function afterBackOff(
  { clock, network, url }: { clock: Clock; network?: Network; url: string },
  waitMs: number,
  retry: (hasReturned: boolean) => void,
): Cancel {
  const end = (hasReturned: boolean): void => {
    cancel();
    retry(hasReturned);
  };
  const cancels = [clock.after(waitMs, () => end(false)), network?.onChange((isUp) => isUp && end(true), url)];
  const cancel = (): void => {
    for (const each of cancels) each?.();
  };
  return cancel;
}
