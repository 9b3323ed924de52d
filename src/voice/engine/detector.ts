import { MB } from "../../kernel/memory-guard.js";
import { vadFile } from "../models/locate.js";
import type { Detector } from "../speech.js";
import type { Host, Need } from "./host.js";
import type { WorkerProcess } from "./worker-process.js";

const NEED: Need = { name: "The speech detector", bytes: 20 * MB, otherwise: "set STT to a server" };

let lastStream = 0;

/** Silero on one stream. It goes past the queue, and moves to the next worker when its own has gone. */
export function sileroDetector(host: Host): Detector {
  const stream = ++lastStream;
  const release = host.hold();
  let worker: WorkerProcess | undefined;
  let isClosed = false;
  /** A close waits for the call in hand, which may be starting a worker. */
  let inHand: Promise<unknown> = Promise.resolve();

  async function hear(samples: Int16Array): Promise<boolean[]> {
    if (!worker?.isAlive) {
      const model = vadFile();
      worker = await host.workerFor(NEED);
      await worker.ask({ type: "listen", stream, model });
    }
    return worker.ask({ type: "hear", stream, samples });
  }

  return {
    hear(samples) {
      const wasRunning = worker?.isAlive;
      const verdicts = hear(samples).catch((error: unknown) => (wasRunning ? hear(samples) : Promise.reject(error)));
      inHand = verdicts.catch(() => {});
      return verdicts;
    },
    close() {
      if (isClosed) return;
      isClosed = true;
      void inHand
        .then(() => worker?.ask({ type: "forget", stream }))
        .catch(() => {})
        .finally(release);
    },
  };
}
