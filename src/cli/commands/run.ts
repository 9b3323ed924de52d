import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { sleep, systemClock } from "../../kernel/clock.js";
import { DEFAULT_SOURCE } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import type { Runtime } from "../../runtime.js";
import { type Command, expectArgs, stopSignal } from "../command.js";

const CLAIM_TRIES = 120;
const CLAIM_RETRY_MS = 250;
const ROOMY_BUDGET_MB = 512;

/** A command that happens to hold the data folder is waited for. Another service is an error at once. */
async function start(runtime: Runtime, stop: AbortSignal): Promise<void> {
  for (let tries = 1; !stop.aborted; tries++) {
    try {
      return await runtime.start(stop);
    } catch (error) {
      if (!(error instanceof MoteError && error.code === "busy") || tries === CLAIM_TRIES) throw error;
      const { askOwner } = await import("../client.js");
      if ((await askOwner(runtime.settings.inputs.folder, "status").catch(() => undefined))?.isService) throw error;
      if (tries === 1) runtime.log.info("waiting for another mote command to let go of the data folder");
      await sleep(systemClock, CLAIM_RETRY_MS);
    }
  }
}

/** V8's optimiser, which `mote` starts without, takes a third off a call between hub and node, for 8 to 16 MiB. */
function optimiseMesh({ config }: Runtime): void {
  if ((config.HUB || config.HUB_URL) && config.MEMORY_BUDGET_MB >= ROOMY_BUDGET_MB) setFlagsFromString("--opt");
}

const run: Command = async ({ args, inputs }) => {
  expectArgs(args, 0, 0, "mote run");
  // Before the runtime is loaded, which takes a second on a small board.
  const stop = stopSignal(["SIGINT", "SIGTERM"]);
  const stopped = once(stop, "abort");
  const settings = await Settings.load(inputs);
  const { Runtime } = await import("../../runtime.js");
  const runtime = new Runtime(settings, { isService: true });
  const { log } = runtime;
  const chosen = settings.list().filter(({ name, source }) => name === "BOARD" || source !== DEFAULT_SOURCE);
  log.info(`settings: ${chosen.map(({ name, value }) => `${name}=${value}`).join(" ")}`);
  process.on("SIGHUP", () =>
    settings.reload().then(
      ({ applied, needRestart }) => log.info(`reloaded: applied [${applied}], waiting for a restart [${needRestart}]`),
      (error) => log.error(`not reloaded: ${messageOf(error)}`),
    ),
  );
  // One forgotten promise in one unit must not take the house's lights with it.
  process.on("unhandledRejection", (error) => log.error(`bug: ${error instanceof Error ? error.stack : error}`));

  await start(runtime, stop);
  optimiseMesh(runtime);
  if (process.env.NOTIFY_SOCKET) (await import("../service/notify.js")).reportToSystemd(log, stop);
  await stopped;
  await runtime.stop();
  return 0;
};

export default run;
