import { constants, existsSync } from "node:fs";
import { access } from "node:fs/promises";
import { join } from "node:path";
import { type Clock, sleep } from "../../../kernel/clock.js";
import type { Actuator, OutputDriver } from "./output.js";
import { fileFault, readNumber, writeText } from "./system.js";
import type { Wiring } from "./wiring.js";

const EXPORT_TRIES = 20;
const EXPORT_POLL_MS = 50;

function attribute(path: string, top: number): Actuator {
  return { command: 'echo "$value" >"$FILE"', env: { FILE: path }, top, observe: () => readNumber(path) };
}

export function led({ device }: Wiring<"led">, root: string): OutputDriver {
  const folder = join(root, "sys/class/leds", device);
  return {
    async prepare() {
      const top = await readNumber(join(folder, "max_brightness"));
      // A trigger, such as the SD card's activity, would go on changing it.
      if (existsSync(join(folder, "trigger"))) await writeText(join(folder, "trigger"), "none");
      return attribute(join(folder, "brightness"), top);
    },
  };
}

/** udev gives the files to their group a moment after the kernel has made them. */
async function awaitWritable(path: string, clock: Clock): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await access(path, constants.W_OK);
    } catch (error) {
      if (tries === EXPORT_TRIES) throw fileFault(path, error);
      await sleep(clock, EXPORT_POLL_MS);
    }
  }
}

/** It stays enabled when off, since a disabled channel may rest at either level. */
export function pwm(wiring: Wiring<"pwm">, root: string, clock: Clock): OutputDriver {
  const chip = join(root, "sys/class/pwm", wiring.chip);
  const file = (name: string): string => join(chip, `pwm${wiring.channel}`, name);
  const periodNs = Math.round(1e9 / wiring.frequency_hz);
  const safeNs = (wiring.safe === "on") === wiring.active_low ? 0 : periodNs;
  return {
    async prepare() {
      if (!existsSync(file("period"))) await writeText(join(chip, "export"), wiring.channel);
      await awaitWritable(file("enable"), clock);
      // The kernel takes no duty above the period, so which must come first depends on what was there.
      await writeText(file("duty_cycle"), safeNs).catch(() => {});
      await writeText(file("period"), periodNs);
      await writeText(file("duty_cycle"), safeNs);
      // Some chips start inversed, where a duty of 0 is fully on. Others have no polarity to set.
      if (existsSync(file("polarity"))) await writeText(file("polarity"), "normal");
      await writeText(file("enable"), 1);
      return attribute(file("duty_cycle"), periodNs);
    },
  };
}
