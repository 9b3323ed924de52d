/** The sandbox process. It runs one job, and is then killed, which is how its memory comes back. */
import { once } from "node:events";
import { evaluate } from "./engine.js";
import type { Answer, Call, Job, Limits } from "./protocol.js";

async function perform(call: Call): Promise<Answer> {
  process.send?.({ call });
  return (await once(process, "message"))[0];
}

process.once("message", async ({ job, limits }: { job: Job; limits: Limits }) => {
  process.send?.({ ending: await evaluate(job, limits, perform) });
});
