import { once } from "node:events";
import { type Clock, MoteError, within } from "../../src/api/index.js";

const BATCH_WAIT_MS = 5000;

const WORKER = `const { parentPort } = require("node:worker_threads");
parentPort.on("message", ({ pattern, texts }) => {
  parentPort.postMessage(texts.flatMap((text, n) => { const at = text.search(pattern); return at < 0 ? [] : [[n, at]]; }));
});`;

/** Which of the texts match, and where. */
export type Match = (pattern: RegExp, texts: string[]) => Promise<[index: number, at: number][]>;

/** Lends a thread to match in. A pattern can backtrack for years, and only a thread can be stopped in the middle. */
export async function withMatcher<T>(
  clock: Clock,
  signal: AbortSignal,
  work: (match: Match) => Promise<T>,
): Promise<T> {
  const { Worker } = await import("node:worker_threads");
  const worker = new Worker(WORKER, { eval: true, env: {}, execArgv: [] }).on("error", () => {});
  try {
    return await work(async (pattern, texts) => {
      worker.postMessage({ pattern, texts });
      const reply = await within(clock, BATCH_WAIT_MS, once(worker, "message", { signal }));
      if (!reply) throw new MoteError("timeout", "The pattern takes too long to match. Use a simpler one.");
      return reply[0];
    });
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  } finally {
    void worker.terminate();
  }
}
