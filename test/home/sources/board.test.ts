import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { numberIn } from "../../../src/home/sources/board/serial-devices.js";
import { readWiring } from "../../../src/home/sources/board/wiring.js";
import { detectBoard, loadBoard } from "../../../src/kernel/config/boards.js";
import { packagePath } from "../../../src/kernel/paths.js";
import { fakeBoard, PWM_FILES, scratchpad } from "../../support/board.js";
import { startMote } from "../../support/mote.js";
import { seeded } from "../../support/seeded.js";

afterEach(() => vi.unstubAllEnvs());

async function start(board, name = "rig") {
  vi.stubEnv("PATH", board.path);
  const mote = await startMote({ BOARD: name, SYSTEM_ROOT: board.root }, { folder: board.home });
  return { ...mote, ask: async (text) => (await mote.say(text)).content };
}

test("the example in the docs works", async () => {
  const [, example] = readFileSync(packagePath("docs", "hardware.md"), "utf8").match(/```json\n(.*?)```/s);
  expect(example.split("\n").length).toBeLessThan(30);
  const files = { ...PWM_FILES, "lines/4": 1, "sys/bus/w1/devices/28-0316a2794aff/w1_slave": scratchpad(23125) };
  const board = fakeBoard({}, { files: { ...files, "../boards/shed.json": example } });
  const { ask, runtime, log } = await start(board, "shed");
  expect(runtime.config.LLM_QUEUE_MAX).toBe(8);
  expect(await ask("turn on the fan")).toMatch(/^Turned on/);
  expect(board.levels(17)).toBe("01");
  expect(await ask("what is the tank temperature")).toContain("23.13");
  expect(await ask("is the door open")).toContain("open");
  expect(await ask("set the grow light to 25%")).toMatch(/^Set .*25%/);
  expect(board.read("sys/class/pwm/pwmchip0/pwm0/duty_cycle")).toBe("250000");
  await runtime.stop();
  expect([board.levels(17), board.holder(17), board.keepers()]).toEqual(["010", undefined, []]);
  expect(board.read("sys/class/pwm/pwmchip0/pwm0/duty_cycle")).toBe("0");
  expect(log.join()).toContain("Fan goes back off now");
});

test("version 1 drives an active-low line, and a busy line or a wrong entry fails alone", async () => {
  const hardware = {
    Pump: { type: "gpio_out", line: 5, active_low: true, bias: "disabled" },
    Horn: { type: "gpio_out", line: 6 },
    Heater: { type: "gpio_out", line: 7, activelow: true },
    Beacon: { type: "led", device: "ACT" },
  };
  const leds = { "sys/class/leds/ACT/max_brightness": 255, "sys/class/leds/ACT/brightness": 255 };
  const board = fakeBoard(hardware, { version: 1, files: { ...leds, "lines/6.owner": process.pid } });
  const { ask, log } = await start(board);
  expect(board.read("sys/class/leds/ACT/brightness")).toBe("0");
  expect(await ask("turn on the pump")).toMatch(/^Turned on/);
  expect(await ask("turn on the horn")).toContain("Device or resource busy");
  expect([5, 6, 7].map(board.levels)).toEqual(["10", "", ""]);
  expect(log.join()).toMatch(/rig\.json: "Heater": "activelow" is not a key .* "active_low"/);
});

test("a gpioset that lets go of its line has set it, but confirms nothing", async () => {
  const files = { "bin/gpioset": '#!/bin/sh\necho "$*" >>"$0.log"', "bin/gpioget": "#!/bin/sh\necho '\"4\"=active'" };
  const board = fakeBoard({ Fan: { type: "gpio_out", line: 17 }, Door: { type: "gpio_in", line: 4 } }, { files });
  const { ask, runtime } = await start(board);
  expect(await ask("turn on the fan")).toMatch(/^Unconfirmed/);
  expect(await ask("is the fan on")).not.toMatch(/is (on|off)/);
  expect(await ask("is the door on")).toContain("is on");
  await runtime.stop();
  expect(board.read("bin/gpioset.log").match(/17=./g)).toEqual(["17=0", "17=1", "17=0"]);
});

test("sensors are read when asked for, and a bad reading is none", async () => {
  const [w1, iio] = ["sys/bus/w1/devices", "sys/bus/iio/devices/iio:device3"];
  const hardware = {
    Battery: { type: "iio", device: "ads1015", channel: "voltage0", scale: 2 },
    Chip: { type: "hwmon", device: "cpu_thermal", channel: "temp1" },
    Probe: { type: "i2c", address: "0x48", register: 0, length: 2, signed: true, byte_order: "little", scale: 0.5 },
    Tank: { type: "w1", device: "28-1" },
    Pond: { type: "w1", device: "28-2" },
  };
  const files = {
    [`${iio}/name`]: "ads1015",
    [`${iio}/in_voltage0_raw`]: 990,
    [`${iio}/in_voltage0_offset`]: 10,
    [`${iio}/in_voltage_scale`]: 3,
    "sys/class/hwmon/hwmon2/name": "cpu_thermal",
    "sys/class/hwmon/hwmon2/temp1_input": 40000,
    "bin/i2ctransfer": '#!/bin/sh\n[ "$*" = "-y 1 w1@0x48 0x00 r2" ] && echo 0xf5 0xff',
    [`${w1}/28-1/w1_slave`]: scratchpad(20000),
    [`${w1}/28-2/w1_slave`]: scratchpad(85000),
  };
  const board = fakeBoard(hardware, { files });
  const { ask } = await start(board);
  board.write("sys/class/hwmon/hwmon2/temp1_input", 51500);
  board.write(`${w1}/28-1/w1_slave`, scratchpad(20000, "NO"));
  expect(await ask("what is the battery")).toContain("6 V");
  expect(await ask("what is the chip")).toContain("51.5");
  expect(await ask("what is the probe")).toContain("-5.5");
  expect(await ask("what is the tank")).toMatch(/offline.*CRC/);
  expect(await ask("what is the pond")).toMatch(/offline.*power-on/);
});

test("a board that extends its namesake is detected, and its own settings win", async () => {
  const own = JSON.stringify({ extends: "pi-4", config: { llm_queue_max: 3 } });
  const board = fakeBoard({}, { files: { "../boards/pi-4.json": own, "../boards/a.json": own } });
  board.write("compatible", "brcm,bcm2711\0");
  expect(await detectBoard(board.home, board.root)).toBe("pi-4");
  const { config } = await loadBoard("pi-4", board.home, "test");
  expect([config.MEMORY_BUDGET_MB, config.llm_queue_max, config.LLM_QUEUE_MAX]).toEqual([1024, 3, undefined]);
  board.write("../boards/a.json", '{ "extends": "pi4" }');
  await expect(loadBoard("a", board.home, "test")).rejects.toThrow(/a\.json: "extends" .* closest is pi-4/);
});

test("whatever the entries, each is sound or reported, and no line has two names", () => {
  const random = seeded(6);
  const pick = (...items) => random.pick(items);
  const entry = () => ({
    type: pick("gpio_out", "gpio_out", "gpio_in", "gpio", null),
    chip: pick(undefined, 0, "0", "gpiochip0", "/dev/gpiochip0", "-x", "a b"),
    line: pick(1, "1", "0x1", 2, 3, -1, 1.5, ""),
    ...pick({}, {}, {}, { safe: "high" }, { active_low: "no" }),
  });
  let soundCount = 0;
  for (let round = 0; round < 200; round++) {
    const { sound, faults } = readWiring({ A: entry(), B: entry(), C: entry(), D: pick(entry(), 5, null, []) });
    expect(sound.length + faults.size).toBe(4);
    expect(new Set(sound.map(({ line }) => line)).size).toBe(sound.length);
    for (const { chip, line } of sound) expect(`${chip} ${line}`).toMatch(/^gpiochip0 [123]$/);
    soundCount += sound.length;
  }
  expect(soundCount).toBeGreaterThan(30);
});

test.each([
  ["T=21.5 H=40", "H=", 40],
  ["OUT=3, T= -4.25C", "T=", -4.25],
  ["12.5", undefined, 12.5],
  ["boot v1.2", undefined, undefined],
  ["T=nan", "T=", undefined],
  ["1.2.3", undefined, undefined],
])("the serial line %j with prefix %j reads as %j", (line, prefix, value) => {
  expect(numberIn(line, prefix)).toBe(value);
});
