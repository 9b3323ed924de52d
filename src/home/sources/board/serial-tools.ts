import * as z from "zod/mini";
import { MoteError } from "../../../kernel/errors.js";
import { listOf } from "../../../kernel/text.js";
import { defineTool, type Tool } from "../../../toolbox/tool.js";
import { idOf } from "./part.js";
import type { SerialPort } from "./serial-port.js";
import type { Wiring } from "./wiring.js";

export function findPort(ports: readonly SerialPort[], name: string | undefined): SerialPort {
  const found = ports.filter(({ wiring }) => name === undefined || idOf(wiring.name) === idOf(name.trim()));
  if (found[0] && found.length === 1) return found[0];
  const names = listOf(ports.map(({ wiring }) => `"${wiring.name}"`)) || "none that works";
  throw new MoteError("not_found", `"port" must name a serial port of the board file, which has ${names}.`);
}

export function serialTools(ports: readonly SerialPort[], wirings: readonly Wiring[]): Tool[] {
  const port = z.optional(z.string().check(z.maxLength(80)));
  const names = listOf(
    ports.map(({ wiring }) => wiring.name),
    "or",
  );
  const write = defineTool({
    name: "serial_write",
    description: `Send a line of text to the serial port ${names}.`,
    input: z.strictObject({ port, text: z.string().check(z.maxLength(512)) }),
    effect: "act",
    sensitive: true,
    speaks: true,
    keywords: ["serial", "uart"],
    assess({ port, text }) {
      const { name } = findPort(ports, port).wiring;
      const switches = wirings
        .filter((wiring) => wiring.type === "serial_switch")
        .filter((wiring) => idOf(wiring.port.trim()) === idOf(name));
      const lines = text.split(/[\r\n]/).map((line) => line.trim().toLowerCase());
      const meant = switches.find(({ on, off }) => [on, off].some((line) => lines.includes(line.trim().toLowerCase())));
      // Its keeper would not know, and so would not switch it off in time.
      if (meant) throw new MoteError("refused", `That text switches ${meant.name}. Turn it on or off by name instead.`);
      const devices = switches.map((wiring) => idOf(wiring.name));
      return { summary: `send ${JSON.stringify(text)} to ${name}`, risky: devices.length > 0, devices };
    },
    run({ port, text }) {
      const target = findPort(ports, port);
      target.write(text.replace(/(?<![\r\n])[\r\n]+$/, ""));
      return `Sent the line to ${target.wiring.name}.`;
    },
  });
  const read = defineTool({
    name: "serial_read",
    description: `Read the new lines from the serial port ${names}.`,
    input: z.strictObject({ port, wait_s: z.optional(z.number().check(z.gte(0), z.lte(10))) }),
    effect: "read",
    polls: true,
    untrusted: true,
    keywords: ["serial", "uart"],
    async run({ port, wait_s: waitS = 2 }, { signal }) {
      const source = findPort(ports, port);
      return (await source.take(waitS * 1000, signal)).join("\n") || `${source.wiring.name} has sent nothing new.`;
    },
  });
  return [write, read];
}
