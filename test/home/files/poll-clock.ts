/** A clock for one poller. It waits for each callback, which may be loading a module. */
export function pollClock() {
  let elapsed = 0;
  let timer;
  return {
    now: () => elapsed,
    uptimeMs: () => elapsed,
    after(delayMs, callback) {
      timer = { at: elapsed + delayMs, callback };
      return () => (timer = undefined);
    },
    async advance(ms) {
      const end = elapsed + ms;
      while (timer && timer.at <= end) {
        const { at, callback } = timer;
        [elapsed, timer] = [at, undefined];
        await callback();
      }
      elapsed = end;
    },
  };
}
