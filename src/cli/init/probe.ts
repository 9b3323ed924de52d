import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { abortable, sleep, systemClock } from "../../kernel/clock.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import { type Fault, STARTING } from "../../kernel/health.js";
import { Runtime } from "../../runtime.js";

const CONNECT_MS = 10_000;
const POLL_MS = 100;

/** By the name of each one's unit: the settings that it reads. */
const SOURCES = { broker: /^(MQTT_|ZIGBEE2MQTT|TASMOTA)/, "home assistant": /^HA_/ };
export type Source = keyof typeof SOURCES;

interface Survey {
  devices: number;
  faults: Fault[];
}

/**
 * Looks as `mote doctor` does, and throws the cause if the source does not work. It has a folder and a client id of its
 * own, so it changes nothing and does not disturb a running service.
 */
export async function probe(source: Source, { config, inputs, redact }: Settings, stop: AbortSignal): Promise<Survey> {
  const its = Object.entries(config).filter(([name]) => SOURCES[source].test(name));
  const overrides = { ...Object.fromEntries(its), BOARD: "generic", LLM_LOCAL_MODEL: "none", MQTT_CLIENT_ID: "" };
  const folder = scratchFolder(inputs.folder);
  let runtime: Runtime | undefined;
  try {
    runtime = new Runtime(await Settings.load({ folder, env: {}, overrides }), { isService: false, writeLog() {} });
    await runtime.start(stop);
    const { health, home } = runtime;
    const unit = () => health.list().find(({ name }) => name === source);
    for (let ms = 0; ms < CONNECT_MS && unit()?.detail === STARTING; ms += POLL_MS) {
      await abortable(sleep(systemClock, POLL_MS), stop);
    }
    const { up, detail = STARTING } = unit() ?? {};
    const cause = detail === STARTING ? `The ${source} does not answer. Check its address and port.` : detail;
    if (!up) throw new MoteError("unavailable", redact(cause));
    const faults = await abortable(health.examine(home.devices.length > 0), stop);
    const failure = faults.find(({ result }) => result === "fail");
    if (failure) throw new MoteError("unavailable", redact(failure.detail));
    return { devices: home.devices.length, faults };
  } finally {
    await runtime?.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** On a read-only root, the data folder may be the only place to write. */
function scratchFolder(dataFolder: string): string {
  try {
    return mkdtempSync(join(tmpdir(), "mote-init-"));
  } catch {
    return join(dataFolder, `init-${process.pid}`);
  }
}
