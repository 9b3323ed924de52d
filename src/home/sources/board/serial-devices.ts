import { MoteError } from "../../../kernel/errors.js";
import { Output } from "./output.js";
import { idOf, type PartContext } from "./part.js";
import { Sensor } from "./sensor.js";
import type { SerialPort } from "./serial-port.js";
import type { Wiring } from "./wiring.js";

const ANSWER_MS = 2000;

/** The test keeps a port that has gone from being made a plain file, and `timeout` a full one from holding the keeper. */
const WRITE_LINE = `if [ "$value" = 1 ]; then text=$ON; else text=$OFF; fi
  [ -c "$PORT" ] || { echo "$PORT is unplugged." >&2; return 1; }
  timeout 2 /bin/sh -c 'printf %s "$1" >"$0"' "$PORT" "$text"`;

export function serialSwitch(wiring: Wiring<"serial_switch">, port: SerialPort, context: PartContext): Output {
  const { path, newline } = port.wiring;
  const id = idOf(wiring.name);
  const prepare = async () => {
    port.requireOpen();
    return { command: WRITE_LINE, env: { PORT: path, ON: wiring.on + newline, OFF: wiring.off + newline }, top: 1 };
  };
  const output = new Output(wiring, { prepare, isMute: wiring.state_on === undefined }, context);
  let wasLost = false;
  port.listeners.add({
    onLine(line) {
      if (line === wiring.state_on?.trim()) context.sink.report(id, { value: "on" }, true);
      if (line === wiring.state_off?.trim()) context.sink.report(id, { value: "off" }, true);
    },
    onLink(problem) {
      context.sink.setAvailable(id, problem === undefined, problem);
      if (problem) context.sink.report(id, { value: undefined }, false);
      else if (wasLost) void output.secure();
      wasLost = problem !== undefined;
    },
  });
  return output;
}

/** The number after `prefix`, where that starts a word. With no prefix, the number that starts the line. */
export function numberIn(line: string, prefix?: string): number | undefined {
  const start = prefix === undefined ? "^" : `(?<![\\p{L}\\d])${prefix.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`;
  const digits = line.match(
    new RegExp(`${start}\\s*([-+]?\\d{1,15}(?:\\.\\d+)?(?:e[-+]?\\d\\d?)?)(?!\\.?\\d)`, "iu"),
  )?.[1];
  return digits === undefined ? undefined : Number(digits);
}

export function serialSensor(wiring: Wiring<"serial_sensor">, port: SerialPort, context: PartContext): Sensor {
  const { ask, prefix } = wiring;
  const read = async (): Promise<undefined> => {
    port.requireOpen();
    if (ask === undefined) return;
    port.write(ask);
    if (await port.hears((line) => numberIn(line, prefix) !== undefined, ANSWER_MS)) return;
    throw new MoteError("unavailable", `${port.wiring.name} did not answer "${ask}".`);
  };
  const sensor = new Sensor(wiring, { read }, context);
  port.listeners.add({
    onLine(line) {
      const raw = numberIn(line, prefix);
      if (raw !== undefined) sensor.take(raw);
    },
    onLink: (problem) => problem && sensor.fail(problem),
  });
  return sensor;
}
