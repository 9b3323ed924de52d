/** The child process of one download, so that neither its CPU time nor its memory is the service's. */
import { getPriority, setPriority } from "node:os";
import { systemClock } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { createDispatcher } from "../../kernel/net/http-client.js";
import { fetchModel } from "./fetch-model.js";
import { Hub } from "./hub.js";
import type { Job, Progress, Report } from "./job.js";

const NICENESS = 10;
const SILENCE_MS = 20_000;
const REPORT_MS = 200;

function send(report: Report): Promise<void> {
  return new Promise((sent) => process.send?.(report, () => sent()));
}

async function run(job: Job): Promise<void> {
  const clock = systemClock;
  const progress: Progress = { bytes: 0, totalBytes: 0 };
  setInterval(() => send({ type: "progress", progress }), REPORT_MS);
  try {
    const hub = new Hub({ url: job.hubUrl, dispatcher: createDispatcher(job.proxyUrl), clock, silenceMs: SILENCE_MS });
    await fetchModel(job, { hub, clock, progress, note: (text) => void send({ type: "note", text }) });
    await send({ type: "progress", progress });
  } catch (error) {
    await send({
      type: "failed",
      code: error instanceof MoteError ? error.code : "internal",
      message: messageOf(error),
    });
  }
  process.exit();
}

setPriority(Math.max(NICENESS, getPriority()));
// A terminal sends Ctrl-C here too, but what it means is for the parent to decide. This ends when it does.
process.on("SIGINT", () => undefined);
process.on("disconnect", () => process.exit());
process.once("message", run);
