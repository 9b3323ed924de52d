import { sleep } from "../../kernel/clock.js";
import { type Health, STARTING } from "../../kernel/health.js";
import type { Home, KnownDevice } from "../home.js";
import { SOURCE_UNITS } from "./index.js";
import type { RunningSource, SourceContext } from "./source.js";

const ANSWERS_MS = 1000;
const ANSWERS_POLL_MS = 20;

interface Parts extends Omit<SourceContext, "sink" | "status" | "warn" | "board"> {
  board: NonNullable<SourceContext["board"]>;
  home: Home;
  health: Health;
}

/** Yields each source as it starts, so that it can be stopped even if a later one throws. */
export async function* startSources({ home, health, ...shared }: Parts): AsyncGenerator<RunningSource> {
  // First, so that no device is ever there without what its owner has said of it.
  const { watchOverrides } = await import("../overrides-file.js");
  yield watchOverrides({ ...shared, apply: home.setOverrides.bind(home), warn: health.warning("overrides file") });
  for (const { name, load } of SOURCE_UNITS.filter(({ isOn }) => isOn(shared.config, shared.board))) {
    const start = (await load()).default;
    yield start({ ...shared, sink: home, status: health.unit(name), warn: health.warning(name) });
  }
}

/** Zigbee2MQTT and Tasmota retain no state and have just been asked, and a one-off command has no later chance. */
export async function awaitAnswers({ home, clock }: Pick<Parts, "home" | "clock">): Promise<void> {
  const isUnheard = ({ source, available, verbs, seen }: KnownDevice): boolean =>
    (source === "zigbee2mqtt" || source === "tasmota") && available && verbs.length > 0 && !seen;
  for (let waitedMs = 0; waitedMs < ANSWERS_MS && home.devices.some(isUnheard); waitedMs += ANSWERS_POLL_MS) {
    await sleep(clock, ANSWERS_POLL_MS);
  }
}

/** Why devices may be missing: the problem of the broker or of a source. */
export function outageOf(health: Health): string | undefined {
  const names = ["broker", ...SOURCE_UNITS.map(({ name }) => name)];
  const down = health.list().find(({ name, up }) => !up && names.includes(name));
  return down?.detail === STARTING ? `The ${down.name} connection is still starting. Try again shortly.` : down?.detail;
}
