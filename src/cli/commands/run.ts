import { DEFAULT_SOURCE } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import { messageOf } from "../../kernel/errors.js";
import { Runtime } from "../../runtime.js";
import { type Command, expectArgs } from "../command.js";

const run: Command = async ({ args, inputs }) => {
  expectArgs(args, 0, 0, "mote run");
  const stopped = new Promise((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));
  const settings = await Settings.load(inputs);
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

  await runtime.start();
  await stopped;
  await runtime.stop();
  return 0;
};

export default run;
