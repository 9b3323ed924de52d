import { createInterface } from "node:readline";
import { isActive, parseValue, SYMBOL_NAMES, SYMBOLS, type SymbolName } from "../../kernel/config/kconfig.js";
import type { ConfigInputs } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import { type Command, expectArgs, print, printTable, remark } from "../command.js";
import { Echo } from "../echo.js";
import { applyChanges } from "./config.js";

const MENUS = [...new Set(SYMBOL_NAMES.map((name) => SYMBOLS[name].menu))];

/** Resolves to the next line, or to undefined at the end of input. */
type Read = (prompt: string, isSecret?: boolean) => Promise<string | undefined>;

/** Numbered menus on plain lines, so that it works over a serial console as well. */
function openReader(): { read: Read; close(): void } {
  const output = new Echo();
  const reader = createInterface({ input: process.stdin, output, terminal: process.stdin.isTTY, historySize: 0 });
  const lines = reader[Symbol.asyncIterator]();
  const read: Read = async (prompt, isSecret = false) => {
    reader.setPrompt(prompt);
    process.stdout.write(prompt);
    output.isMuted = isSecret;
    const { value, done } = await lines.next();
    output.isMuted = false;
    if (isSecret || done || !process.stdin.isTTY) print("");
    return done ? undefined : value.trim();
  };
  return { read, close: () => reader.close() };
}

async function edit(name: SymbolName, inputs: ConfigInputs, read: Read): Promise<void> {
  const { help, type, choices, range, apply, secret } = SYMBOLS[name];
  const takes = type === "choice" ? choices?.join(", ") : type === "bool" ? "true, false" : range?.join(" to ");
  print(
    `\n${name}: ${help}\n${takes ? `Takes ${takes}. ` : ""}Applies ${apply === "live" ? "at once" : "after a restart"}.`,
  );
  const answer = await read("New value (Enter keeps it, - restores the default): ", secret);
  if (!answer) return;
  try {
    await applyChanges(inputs, { [name]: answer === "-" ? undefined : parseValue(name, answer, "Not saved") });
  } catch (error) {
    if (!(error instanceof MoteError)) throw error;
    remark(error.message);
  }
}

/** Shows numbered rows and opens the one picked, until the user goes back. False if they chose to leave. */
async function browse(
  read: Read,
  rows: () => Promise<string[][]>,
  open: (n: number) => Promise<boolean>,
): Promise<boolean> {
  for (;;) {
    const shown = await rows();
    print("");
    printTable(shown.map((row, n) => [String(n + 1).padStart(2), ...row]));
    const answer = await read("Number (Enter goes back, q leaves): ");
    if (answer === undefined || answer === "" || answer.toLowerCase() === "q") return answer === "";
    const n = Number(answer) - 1;
    if (!shown[n]) remark(`Pick a number from 1 to ${shown.length}.`);
    else if (!(await open(n))) return false;
  }
}

function browseMenu(menu: string | undefined, inputs: ConfigInputs, read: Read): Promise<boolean> {
  let names: SymbolName[] = [];
  const rows = async (): Promise<string[][]> => {
    const settings = await Settings.load(inputs);
    const values = new Map(settings.list().map(({ name, value }) => [name, String(value)]));
    names = SYMBOL_NAMES.filter((name) => SYMBOLS[name].menu === menu && isActive(name, settings.config));
    return names.map((name) => [name, values.get(name) || "(unset)"]);
  };
  return browse(read, rows, async (n) => {
    if (names[n]) await edit(names[n], inputs, read);
    return true;
  });
}

const menuconfig: Command = async ({ args, inputs }) => {
  expectArgs(args, 0, 0, "mote menuconfig");
  await Settings.load(inputs);
  print("Each change is checked and saved at once.");
  const { read, close } = openReader();
  const menus = async (): Promise<string[][]> => MENUS.map((menu) => [menu]);
  await browse(read, menus, (n) => browseMenu(MENUS[n], inputs, read)).finally(close);
  return 0;
};

export default menuconfig;
