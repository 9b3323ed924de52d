import { MoteError } from "../../../kernel/errors.js";
import type { SensorDriver } from "./sensor.js";
import { outputOf } from "./system.js";
import type { Wiring } from "./wiring.js";

const hex = (byte: number): string => `0x${byte.toString(16).padStart(2, "0")}`;

/** Writes nothing but the register's number, and never forces its way past a kernel driver that owns the chip. */
export function i2cSensor({ bus, address, register, length, signed, byte_order }: Wiring<"i2c">): SensorDriver {
  const messages =
    register === undefined ? [`r${length}@${hex(address)}`] : [`w1@${hex(address)}`, hex(register), `r${length}`];
  return {
    async read() {
      const words = (await outputOf(["i2ctransfer", "-y", String(bus), ...messages], "i2c-tools")).split(/\s+/);
      if (words.length !== length || !words.every((word) => /^0x[\da-f]{2}$/i.test(word))) {
        throw new MoteError("unavailable", `i2ctransfer did not print the ${length} bytes that were asked for.`);
      }
      const bytes = Buffer.from(words.map(Number));
      if (byte_order === "little") bytes.reverse();
      return signed ? bytes.readIntBE(0, length) : bytes.readUIntBE(0, length);
    },
  };
}
