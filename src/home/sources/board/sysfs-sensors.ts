import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { MoteError } from "../../../kernel/errors.js";
import { listOf } from "../../../kernel/text.js";
import type { SensorDriver } from "./sensor.js";
import { readNumber, readText } from "./system.js";
import type { Wiring } from "./wiring.js";

type Quantity = [deviceClass: string | undefined, unit: string | undefined, factor: number];

/** By a channel's type in IIO or hwmon: what it measures, and the factor from the kernel's unit to the usual one. */
const QUANTITIES = new Map<string, Quantity>([
  ["temp", ["temperature", "°C", 1e-3]],
  ["humidityrelative", ["humidity", "%", 1e-3]],
  ["humidity", ["humidity", "%", 1e-3]],
  ["voltage", ["voltage", "V", 1e-3]],
  ["in", ["voltage", "V", 1e-3]],
  ["current", ["current", "A", 1e-3]],
  ["curr", ["current", "A", 1e-3]],
  ["pressure", ["pressure", "hPa", 10]],
  ["illuminance", ["illuminance", "lx", 1]],
  ["fan", [undefined, "rpm", 1]],
]);

const typeOf = (channel: string): string => channel.replace(/[\d_].*/, "");

function quantityOf(channel: string, wattFactor: number): Quantity {
  if (typeOf(channel) === "power") return ["power", "W", wattFactor];
  return QUANTITIES.get(typeOf(channel)) ?? [undefined, undefined, 1];
}

/** Finds a device by its folder or by its `name`, afresh each time: the numbers change from boot to boot. */
async function locate(parent: string, device: string): Promise<string> {
  const folders = await readdir(parent).catch((): string[] => []);
  if (folders.includes(device)) return join(parent, device);
  const names = await Promise.all(folders.map((folder) => readText(join(parent, folder, "name")).catch(() => folder)));
  const [found, twin] = folders.filter((_, n) => names[n] === device);
  if (found && !twin) return join(parent, found);
  const problem = twin
    ? `has several devices called ${device}. Name a folder, such as ${found}`
    : `has no ${device}. It has ${listOf(names.slice(0, 8)) || "nothing: is the overlay or driver loaded"}`;
  throw new MoteError("unavailable", `${parent} ${problem}${names.length > 0 ? "." : "?"}`);
}

export function hwmonSensor({ device, channel }: Wiring<"hwmon">, root: string): SensorDriver {
  const [deviceClass, unit, factor] = quantityOf(channel, 1e-6);
  const file = `${channel.replace(/_input$/, "")}_input`;
  const read = async (): Promise<number> =>
    factor * (await readNumber(join(await locate(join(root, "sys/class/hwmon"), device), file)));
  return { deviceClass, unit, read };
}

export function iioSensor(wiring: Wiring<"iio">, root: string): SensorDriver {
  const channel = wiring.channel.replace(/^in_|_(raw|input)$/g, "");
  const [deviceClass, unit, factor] = quantityOf(channel, 1e-3);
  const read = async (): Promise<number> => {
    const folder = await locate(join(root, "sys/bus/iio/devices"), wiring.device);
    const file = (name: string, part: string): string => join(folder, `in_${name}_${part}`);
    if (existsSync(file(channel, "input"))) return factor * (await readNumber(file(channel, "input")));
    // A channel has its own scale and offset, or shares those of its type.
    const term = async (part: string): Promise<number | undefined> => {
      const path = [file(channel, part), file(typeOf(channel), part)].find((each) => existsSync(each));
      return path === undefined ? undefined : readNumber(path);
    };
    const raw = await readNumber(file(channel, "raw"));
    return factor * (raw + ((await term("offset")) ?? 0)) * ((await term("scale")) ?? 1);
  };
  return { deviceClass, unit, read };
}

/** The temperature in a thermometer's `w1_slave`. */
function parseScratchpad(text: string): number {
  const fail = (problem: string): never => {
    throw new MoteError("unavailable", `The 1-Wire sensor ${problem}.`);
  };
  const milli = text.match(/crc=\w+ YES\n.*t=(-?\d+)$/)?.[1] ?? fail("failed its CRC check. Check its cable");
  // A data line that is stuck low reads as zeros, whose CRC is right.
  if (text.startsWith("00 ".repeat(9))) fail("sent only zeros. Check its pull-up resistor");
  if (milli === "85000") fail("gave its power-on value instead of a reading. Check its supply");
  return Number(milli) / 1000;
}

export function oneWireSensor({ device }: Wiring<"w1">, root: string): SensorDriver {
  const convert = async (): Promise<number> =>
    parseScratchpad(await readText(join(await locate(join(root, "sys/bus/w1/devices"), device), "w1_slave")));
  // One bad frame is common on a long cable.
  return { deviceClass: "temperature", unit: "°C", read: () => convert().catch(convert) };
}
