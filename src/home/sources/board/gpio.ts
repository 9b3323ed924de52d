import { MoteError } from "../../../kernel/errors.js";
import type { OutputDriver } from "./output.js";
import type { SensorDriver } from "./sensor.js";
import { outputOf } from "./system.js";
import type { Wiring } from "./wiring.js";

/**
 * The arguments that come before the line, in the syntax of the libgpiod that is installed. `active_low` is not among
 * them: Mote inverts by itself, so that the numbers in the list of processes are the levels on the pins.
 */
async function argumentsOf(program: "gpioset" | "gpioget", pin: Wiring<"gpio_out" | "gpio_in">): Promise<string[]> {
  const isV1 = Number((await outputOf([program, "--version"], "gpiod")).match(/(\d+)\.\d/)?.[1]) < 2;
  const bias = pin.bias ? [`--bias=${isV1 && pin.bias === "disabled" ? "disable" : pin.bias}`] : [];
  if (isV1) return [...(program === "gpioset" ? ["--mode=signal"] : []), ...bias, pin.chip];
  return [...(program === "gpioget" ? ["--numeric"] : []), ...bias, "--chip", pin.chip];
}

export function gpioOutput(pin: Wiring<"gpio_out">): OutputDriver {
  return {
    prepare: async () => ({
      // The board file's rules let no space or wildcard into these.
      command: 'hold gpioset $OPTIONS "$LINE=$value"',
      env: { OPTIONS: (await argumentsOf("gpioset", pin)).join(" "), LINE: String(pin.line) },
      top: 1,
      // A line that is held cannot be read by another program. That it is held is what the keeper has observed.
      observe: (driven) => driven,
    }),
  };
}

export function gpioInput(pin: Wiring<"gpio_in">): SensorDriver {
  let options: string[] | undefined;
  return {
    async read() {
      options ??= await argumentsOf("gpioget", pin);
      const level = await outputOf(["gpioget", ...options, String(pin.line)], "gpiod");
      if (/(^|=)(1|active)$/.test(level)) return 1;
      if (/(^|=)(0|inactive)$/.test(level)) return 0;
      throw new MoteError("unavailable", "gpioget printed neither 0 nor 1.");
    },
  };
}
