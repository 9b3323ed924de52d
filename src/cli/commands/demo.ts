import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { consoleUrl, linkTo } from "../../control/access.js";
import { systemClock } from "../../kernel/clock.js";
import type { ConfigInputs } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import { Health } from "../../kernel/health.js";
import { createLog } from "../../kernel/log.js";
import { startEmbeddedBroker } from "../../kernel/net/embedded-broker.js";
import { MqttLink } from "../../kernel/net/mqtt-link.js";
import { Runtime } from "../../runtime.js";
import { chatUntilEnd } from "../chat-loop.js";
import { Client } from "../client.js";
import { type Command, expectArgs, remark, stopSignal } from "../command.js";
import { isInteractive, PATIENT } from "../conversation.js";
import { startDemoHome } from "../demo-home.js";

type Cleanups = (() => unknown)[];

/** Starts the simulated home on a connection of its own, as real devices have. Returns its broker's URL. */
async function startHome(inputs: ConfigInputs, cleanups: Cleanups): Promise<string> {
  const settings = await Settings.load(inputs);
  const { config, redact } = settings;
  const log = createLog({ level: () => "warn", redact, write: (line) => void process.stderr.write(line) });
  // The broker in config.json is a real home's, which must not be sent made-up devices.
  const isChosen = settings.list().some(({ name, overridden }) => name === "MQTT_URL" && overridden);
  let url = config.MQTT_URL;
  if (!isChosen || url === "embedded" || url === "") {
    const broker = await startEmbeddedBroker({ config, log });
    cleanups.push(() => broker.stop());
    url = broker.url;
  }
  const status = new Health(log).unit("simulated home");
  const clock = systemClock;
  const link = new MqttLink({ config, clock, log, status, url, clientId: `mote-demo-${process.pid}`, announce: false });
  cleanups.push(() => link.stop());
  await link.start();
  await link.firstAttempt;
  if (!link.connected) throw new MoteError("unavailable", "The demo needs its broker. Correct MQTT_URL, or unset it.");
  const home = await startDemoHome(link, { prefix: config.MQTT_DISCOVERY_PREFIX, clock });
  cleanups.push(() => home.stop());
  return url;
}

/** A token that outlasts the demo is shown only to a terminal, because other output may be kept in a log. */
function tellOfConsole({ config, http }: Runtime, isThrowaway: boolean): void {
  if (!http || !config.CONSOLE || !config.HTTP_API) return;
  const url = consoleUrl(config, http.port);
  const { link } = linkTo(url, config.WS_TOKEN, config);
  const entry =
    isThrowaway || isInteractive() ? `This link logs you in: ${link}` : "For its token: mote config get WS_TOKEN";
  remark(`The console is at ${url}/. ${entry}`);
}

const demo: Command = async ({ args, flags, inputs: given }) => {
  expectArgs(args, 0, 0, "mote demo");
  const stop = stopSignal();
  const cleanups: Cleanups = [];
  // Unless it is given a folder, the demo leaves nothing behind and runs beside a real service.
  const folder = given.env.MOTE_HOME ? given.folder : mkdtempSync(join(tmpdir(), "mote-demo-"));
  if (folder !== given.folder) cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  const presets = { LOG_LEVEL: "warn", WS_PORT: 0, MQTT_EMBEDDED_PORT: 0, ...(isInteractive() ? {} : PATIENT) };
  const inputs = { ...given, folder, presets };
  try {
    const url = await startHome(inputs, cleanups);
    const settings = await Settings.load({ ...inputs, overrides: { ...inputs.overrides, MQTT_URL: url, HA_URL: "" } });
    const runtime = new Runtime(settings, { isService: true });
    await runtime.start(stop);
    cleanups.push(() => runtime.stop());
    const client = await Client.expect(folder);
    cleanups.push(() => client.close());
    remark(
      `A simulated home is on ${settings.redact(url)}: ${runtime.home.devices.map(({ name }) => name).join(", ")}.`,
    );
    tellOfConsole(runtime, folder !== given.folder && !given.env.MOTE_WS_TOKEN);
    if (isInteractive()) remark('Try "turn on the kitchen light", "unlock the front door" or /help. Ctrl-D leaves.');
    return await chatUntilEnd(client, { chat_id: flags.chat ?? "demo", area: flags.area }, folder, stop);
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
};

export default demo;
