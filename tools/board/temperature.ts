import { basename } from "node:path";
import { defineTool, listOf, type Tool } from "../../src/api/index.js";
import { outputOf } from "./program.js";
import { READING } from "./resources.js";
import type { Tree } from "./tree.js";
import { sentences } from "./wording.js";

const CPU_SENSOR = /cpu|soc|pkg|package|core|bcm2835|k10temp|zenpower/i;

/** A driver with nothing to read reports absolute zero, or a huge number. */
const PLAUSIBLE_C = { min: -60, max: 200 };

/** The Raspberry Pi firmware's bits, from bit 0. Sixteen bits higher, each means that it has happened since boot. */
const FLAGS = ["under-voltage", "a capped clock", "throttling", "the soft temperature limit"];
const SINCE_BOOT_SHIFT = 16;

interface Sensor {
  name: string;
  celsius: number;
}

async function readSensors(tree: Tree): Promise<Sensor[]> {
  const sensors: Sensor[] = [];
  const read = async (folder: string, nameFile: string, valuePath: string): Promise<void> => {
    const celsius = ((await tree.integer(valuePath)) ?? Number.NaN) / 1000;
    const name = (await tree.text(`${folder}/${nameFile}`)) ?? basename(folder);
    if (celsius > PLAUSIBLE_C.min && celsius < PLAUSIBLE_C.max) sensors.push({ name, celsius });
  };
  for (const zone of await tree.list("sys/class/thermal", /^thermal_zone/)) await read(zone, "type", `${zone}/temp`);
  // Some hwmon chips take a second to answer, or wake a drive.
  if (sensors.some(({ name }) => CPU_SENSOR.test(name))) return sensors;
  for (const chip of await tree.list("sys/class/hwmon")) {
    for (const input of await tree.list(chip, /^temp\d+_input$/)) await read(chip, "name", input);
  }
  return sensors;
}

function describeSensors(sensors: Sensor[]): string {
  if (sensors.length === 0) return "This board has no temperature sensor that can be read.";
  const cpu = sensors.filter(({ name }) => CPU_SENSOR.test(name)).map(({ celsius }) => celsius);
  if (cpu.length > 0) return `The CPU is at ${Math.max(...cpu).toFixed(1)} °C.`;
  const others = sensors.map(({ name, celsius }) => `${name} reads ${celsius.toFixed(1)} °C`);
  return `No sensor on this board is marked as the CPU's, but ${listOf(others)}.`;
}

async function readFlags(tree: Tree, signal: AbortSignal): Promise<number | undefined> {
  let text: string | undefined;
  // The folders are soc/soc:firmware up to the Pi 4, and carry a bus address on the Pi 5.
  for (const bus of await tree.list("sys/devices/platform", /^soc/)) {
    for (const firmware of await tree.list(bus, /firmware$/)) text ??= await tree.text(`${firmware}/get_throttled`);
  }
  text ??= await outputOf(["vcgencmd", "get_throttled"], signal).catch(() => "");
  const hex = /^(?:throttled=)?(?:0x)?([\da-f]{1,8})$/i.exec(text)?.[1];
  return hex === undefined ? undefined : Number.parseInt(hex, 16);
}

function describeFlags(flags: number): string {
  const namesOf = (bits: number): string => listOf(FLAGS.filter((_, bit) => bits & (1 << bit)));
  const [now, earlier] = [namesOf(flags), namesOf((flags >> SINCE_BOOT_SHIFT) & ~flags)];
  if (!now && !earlier) return "There has been no throttling or under-voltage since boot.";
  return sentences(
    now ? `Right now the firmware reports ${now}.` : "It is not throttled now.",
    earlier && `Earlier since boot it reported ${earlier}.`,
    `${now}${earlier}`.includes("under-voltage") && "Check the power supply and its cable.",
  );
}

export function temperatureTool(tree: Tree): Tool {
  return defineTool({
    ...READING,
    name: "get_cpu_temperature",
    description: "Get the CPU's temperature, and any throttling or under-voltage.",
    keywords: [
      ...["cpu temperature", "cpu temp", "hot is the cpu", "hot is the pi", "hot is the board", "overheating"],
      ...["throttled", "throttling", "undervoltage", "under voltage", "power supply"],
    ],
    async run(_input, { signal }) {
      const [sensors, flags] = await Promise.all([readSensors(tree), readFlags(tree, signal)]);
      const throttling = flags === undefined ? "No throttling report is available." : describeFlags(flags);
      return `${describeSensors(sensors)} ${throttling}`;
    },
  });
}
