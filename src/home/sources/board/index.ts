import { resolve } from "node:path";
import { messageOf } from "../../../kernel/errors.js";
import { clip } from "../../../kernel/text.js";
import type { RunningSource, SourceContext } from "../source.js";
import { gpioInput, gpioOutput } from "./gpio.js";
import { i2cSensor } from "./i2c.js";
import { clearOldKeepers } from "./keeper.js";
import { Output } from "./output.js";
import { idOf, type Part, type PartContext, SOURCE } from "./part.js";
import { Sensor } from "./sensor.js";
import { serialSensor, serialSwitch } from "./serial-devices.js";
import { SerialPort } from "./serial-port.js";
import { findPort, serialTools } from "./serial-tools.js";
import { led, pwm } from "./sysfs-outputs.js";
import { hwmonSensor, iioSensor, oneWireSensor } from "./sysfs-sensors.js";
import { readWiring, type Wiring } from "./wiring.js";

type DeviceWiring = Exclude<Wiring, { type: "serial" }>;

function deviceOf(wiring: DeviceWiring, context: PartContext, root: string, ports: SerialPort[]): Part {
  switch (wiring.type) {
    case "gpio_out":
      return new Output(wiring, gpioOutput(wiring), context);
    case "pwm":
      return new Output(wiring, pwm(wiring, root, context.clock), context);
    case "led":
      return new Output(wiring, led(wiring, root), context);
    case "gpio_in":
      return new Sensor(wiring, gpioInput(wiring), context);
    case "w1":
      return new Sensor(wiring, oneWireSensor(wiring, root), context);
    case "iio":
      return new Sensor(wiring, iioSensor(wiring, root), context);
    case "hwmon":
      return new Sensor(wiring, hwmonSensor(wiring, root), context);
    case "i2c":
      return new Sensor(wiring, i2cSensor(wiring), context);
    case "serial_switch":
      return serialSwitch(wiring, findPort(ports, wiring.port), context);
    case "serial_sensor":
      return serialSensor(wiring, findPort(ports, wiring.port), context);
  }
}

/** Makes devices of the pins, sensors and ports that the board file names. Nothing else on the board is touched. */
export default async function startBoard(context: SourceContext): Promise<RunningSource> {
  const { board, config, clock, folder, sink, status, warn } = context;
  const problems = new Map<string, string>();
  const place = (name: string, problem: string): string => `${board?.path}: "${clip(name, 64)}": ${problem}`;
  const note = (name: string, problem?: string): void => {
    if (problem === undefined) problems.delete(name);
    else problems.set(name, place(name, problem.replace(/[^.?]$/, "$&.")));
    warn([...problems.values()].join(" ") || undefined);
  };
  const leaveOut = (name: string, problem: string): void => {
    problems.set(name, place(name, problem));
    sink.skip({ id: idOf(name), source: SOURCE, reason: place(name, problem) });
  };
  const contextOf = ({ name }: Wiring): PartContext => ({ ...context, fault: (problem) => note(name, problem) });

  const { sound, faults } = readWiring(board?.hardware ?? {});
  for (const [name, problem] of faults) leaveOut(name, problem);
  const ports = sound.filter((each) => each.type === "serial").map((each) => new SerialPort(each, contextOf(each)));
  await clearOldKeepers(clock, folder);
  const devices: Part[] = [];
  for (const wiring of sound.filter((each) => each.type !== "serial")) {
    try {
      devices.push(deviceOf(wiring, contextOf(wiring), resolve(config.SYSTEM_ROOT), ports));
    } catch (error) {
      leaveOut(wiring.name, messageOf(error));
    }
  }
  warn([...problems.values()].join(" ") || undefined);

  const startAll = (parts: Part[]): Promise<unknown> => Promise.all(parts.map((part) => part.start()));
  return {
    firstAttempt: startAll(ports)
      .then(() => startAll(devices))
      .then(() => status.up()),
    tools: ports.length > 0 ? serialTools(ports, sound) : [],
    async stop() {
      await Promise.all(devices.map((device) => device.stop()));
      for (const port of ports) port.stop();
    },
  };
}
