/** Needs systemd-analyze. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { tempFolder } from "../support/basics.js";
import { run } from "./support/shell.js";

const EVERYTHING = {
  config: { VOICE: true, CAMERA: "rpicam", LLM_LOCAL_GPU: "auto", WS_PORT: 443, MODEL_DIR: "/srv/my models 100%" },
  hardware: {
    Relay: { type: "gpio_out", line: 17 },
    Fan: { type: "pwm", channel: 0 },
    Lamp: { type: "led", device: "input0::scroll lock" },
    Probe: { type: "i2c", address: 72 },
    Port: { type: "serial", path: "/dev/serial/by-id/usb-Some Maker-if00" },
  },
};

it.each([
  ["no hardware", {}],
  ["every kind of hardware", EVERYTHING],
])("writes a unit that systemd accepts and rates 3.0 or lower, with %s", async (_, board) => {
  const home = tempFolder();
  mkdirSync(join(home, "boards"));
  writeFileSync(join(home, "boards", "mine.json"), JSON.stringify(board));
  const unit = join(home, "mote.service");
  const env = { MOTE_HOME: home, MOTE_BOARD: "mine" };
  writeFileSync(unit, await run(packagePath("dist/mote.cjs"), ["service", "unit"], { env }));
  // It passes over a line that it cannot read with no more than a warning.
  expect(await run("sh", ["-c", 'systemd-analyze verify "$1" 2>&1', "-", unit])).not.toContain("mote.service");
  const report = await run("systemd-analyze", ["security", "--offline=true", unit]);
  expect(Number(/Overall exposure level for mote.service: ([\d.]+)/.exec(report)?.[1])).toBeLessThanOrEqual(3);
});
