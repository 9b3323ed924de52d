import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/basics.js";
import { fakeBoard, PWM_FILES } from "../support/board.js";
import { eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";

const FAN = { type: "gpio_out", line: 17 };

function moteOn(board, path = board.path) {
  const mote = cli({ PATH: path, MOTE_BOARD: "rig", MOTE_SYSTEM_ROOT: board.root }, { home: board.home });
  const call = (name, args) => mote.run(["tools", "call", name, JSON.stringify(args)]);
  return { ...mote, call, ask: async (text) => (await mote.run(["ask", text])).stdout };
}

test.each([1, 2])("with libgpiod %i, kill -9 drives outputs safe and leaves no process", async (version) => {
  const board = fakeBoard({ Fan: FAN, Lamp: { type: "pwm", channel: 0 } }, { version, files: PWM_FILES });
  const mote = moteOn(board);
  const service = await mote.serve();
  expect(await mote.ask("turn on the fan and the lamp")).toMatch(/^Turned on/);
  await service.kill("SIGKILL");
  await eventually(() => expect(board.keepers()).toEqual([]));
  expect([board.levels(17), board.holder(17)]).toEqual(["010", undefined]);
  expect(board.read("sys/class/pwm/pwmchip0/pwm0/duty_cycle")).toBe("0");
});

test("the limit holds through a repeated command and while Mote is stopped", async () => {
  const board = fakeBoard({ Fan: { ...FAN, max_on_s: 1 } });
  const mote = moteOn(board);
  const service = await mote.serve();
  for (let tries = 0; tries < 40 && !board.levels(17).startsWith("010"); tries++) await mote.ask("turn on the fan");
  expect(board.levels(17)).toMatch(/^010/);
  await mote.ask("turn off the fan");
  await mote.ask("turn on the fan");
  service.child.kill("SIGSTOP");
  await eventually(() => expect(board.levels(17)).toMatch(/^010.*10$/));
  service.child.kill("SIGCONT");
  expect(await mote.ask("is the fan on")).toContain("is off");
});

test("a restart waits for the old keeper, and a killed keeper or gpioset is replaced", async () => {
  const board = fakeBoard({ Fan: FAN });
  const mote = moteOn(board);
  const first = await mote.serve();
  await mote.ask("turn on the fan");
  const [old] = board.keepers();
  process.kill(old, "SIGSTOP");
  await first.kill("SIGKILL");
  const second = mote.serve();
  await sleep(1500);
  process.kill(old, "SIGCONT");
  expect((await second).stderr).not.toContain("busy");
  for (const [victim, signal] of [
    [() => board.keepers()[0], "SIGKILL"],
    [() => -board.keepers()[0], "SIGTERM"],
    [() => board.holder(17), "SIGKILL"],
  ]) {
    expect(await mote.ask("turn on the fan")).toMatch(/^Turned on/);
    process.kill(victim(), signal);
    await eventually(() => expect(board.levels(17)).toMatch(/0$/));
    expect(await mote.ask("is the fan on")).toContain("is off");
  }
});

test("a line that is left held, because its keeper was killed with Mote, is safe after the next start", async () => {
  const board = fakeBoard({ Fan: FAN });
  const mote = moteOn(board);
  const service = await mote.serve();
  await mote.ask("turn on the fan");
  service.child.kill("SIGSTOP");
  process.kill(board.keepers()[0], "SIGKILL");
  await service.kill("SIGKILL");
  expect(board.holder(17)).toBeDefined();
  expect(await mote.ask("is the fan on")).toContain("is off");
  expect([board.levels(17), board.holder(17)]).toEqual(["010", undefined]);
});

test("a gpioset behind a wrapper lets go of the line too", async () => {
  const board = fakeBoard({ Fan: FAN });
  board.write("wrappers/gpioset", `#!/bin/sh\n${board.root}/bin/gpioset "$@"\nexit`);
  const { stdout } = await moteOn(board, `${board.root}/wrappers:${board.path}`).run(["ask", "turn on the fan"]);
  expect([stdout, board.levels(17), board.holder(17)]).toEqual(["Turned on the Fan.\n", "010", undefined]);
});

test("a one-off command says that its output does not last", async () => {
  const board = fakeBoard({ Fan: FAN });
  const { stderr, status } = await moteOn(board).run(["ask", "turn on the fan"]);
  expect([status, board.levels(17), board.keepers()]).toEqual([0, "010", []]);
  expect(stderr).toContain("Fan goes back off now");
});

test("the installed gpioset and gpioget take the arguments, and their complaint is passed on", async () => {
  const pin = { chip: join(tempFolder(), "no-chip"), bias: "disabled" };
  const board = fakeBoard({ Fan: { ...FAN, ...pin }, Door: { ...pin, type: "gpio_in", line: 4 } });
  const mote = moteOn(board, process.env.PATH);
  expect(await mote.ask("turn on the fan")).toMatch(/gpioset: (.*No such file|cannot find GPIO chip)/);
  expect(await mote.ask("is the door on")).toMatch(/gpioget: (.*No such file|cannot find GPIO chip)/);
});

/** A microcontroller on a pseudo-terminal. */
async function plugIn(path) {
  const socat = spawn("socat", [`pty,link=${path},raw,echo=0`, "stdio"]);
  await once(socat, "spawn");
  onTestFinished(() => void socat.kill());
  const heard = [];
  const answers = { "R 1": "relay on", "R 0": "relay off", "T?": "T=21.5", ping: "pong" };
  createInterface(socat.stdout).on("line", (line) => {
    heard.push(line);
    socat.stdin.write(`${answers[line]}\r\n`);
  });
  await eventually(() => expect(existsSync(path)).toBe(true));
  return { heard, unplug: () => socat.kill() && once(socat, "exit") };
}

test("a serial port carries a switch, a sensor and the tools, through unplugging and kill -9", async () => {
  const path = join(tempFolder(), "tty");
  const board = fakeBoard({
    Uno: { type: "serial", path, baud: 115200 },
    Pump: { type: "serial_switch", port: "uno", on: "R 1", off: "R 0", state_on: "relay on", state_off: "relay off" },
    "Tank Temperature": { type: "serial_sensor", port: "Uno", prefix: "T=", ask: "T?", unit: "°C" },
  });
  let peer = await plugIn(path);
  const mote = moteOn(board);
  const service = await mote.serve({ MOTE_APPROVAL: "never" });
  expect(await mote.ask("turn on the pump")).toMatch(/^Turned on/);
  expect(await mote.ask("what is the tank temperature")).toContain("21.5");
  expect((await mote.call("serial_write", { text: "R 1" })).status).toBe(1);
  expect((await mote.call("serial_write", { port: "Uno", text: "ping" })).status).toBe(0);
  expect((await mote.call("serial_read", {})).stdout).toContain("pong");

  await peer.unplug();
  expect(await mote.ask("turn on the pump")).toContain("offline");
  peer = await plugIn(path);
  await eventually(() => expect(peer.heard).toContain("R 0"));
  expect(await mote.ask("turn on the pump")).toMatch(/^Turned on/);
  await service.kill("SIGKILL");
  await eventually(() => expect(board.keepers()).toEqual([]));
  await eventually(() => expect(peer.heard.findLast((line) => line.startsWith("R"))).toBe("R 0"));
  expect(await mote.ask("what is the tank temperature")).toContain("21.5");
});
