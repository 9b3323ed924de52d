import type { Params } from "../../control/methods.js";
import { editConfig } from "../../kernel/config/edit.js";
import { canonicalName, parseValue, symbolNamed, type Value } from "../../kernel/config/kconfig.js";
import type { ConfigInputs } from "../../kernel/config/layers.js";
import { type Setting, Settings } from "../../kernel/config/settings.js";
import { SYSTEM } from "../../kernel/paths.js";
import { listOf } from "../../kernel/text.js";
import { askOwner, isVisitor, withClient } from "../client.js";
import { type Command, expectArgs, print, printJson, printTable, remark, subcommands } from "../command.js";

/** What the system service's unit is made from. */
const IN_UNIT = /^(BOARD|HARDWARE|MEMORY_BUDGET_MB|MODEL_DIR|LLM_LOCAL_GPU|CAMERA|VOICE(_INPUT|_OUTPUT)?)$/;

function configure(inputs: ConfigInputs, changes: Record<string, Value | undefined>): Promise<Setting[]> {
  const params = Object.fromEntries(Object.entries(changes).map(([name, value]) => [name, value ?? null]));
  return withClient(inputs, (client) => client.request("configure", params as Params<"configure">));
}

/** Writes changes to `config.json`, has a running service take them up, and says what will not take effect yet. */
export async function applyChanges(inputs: ConfigInputs, changes: Record<string, Value | undefined>): Promise<void> {
  await (isVisitor(inputs.folder) ? configure(inputs, changes) : editConfig(inputs, changes));
  for (const [name, value] of Object.entries(changes)) {
    const given = inputs.env[`MOTE_${name}`];
    if (given && given !== String(value)) remark(`Saved, but the variable MOTE_${name} is stronger than the file.`);
  }
  const { applied = [], needRestart = [] } = (await askOwner(inputs.folder, "reload")) ?? {};
  const running = (await askOwner(inputs.folder, "settings")) ?? [];
  const shadowed = running.filter(({ name, overridden }) => overridden && name in changes).map(({ name }) => name);
  if (applied.length > 0) remark(`The running service now uses ${listOf(applied)}.`);
  if (needRestart.length > 0) remark(`Restart the service to apply ${listOf(needRestart)}.`);
  if (shadowed.length > 0) remark(`The running service has its own variable or flag for ${listOf(shadowed)}.`);
  if (inputs.folder === SYSTEM.data && Object.keys(changes).some((name) => IN_UNIT.test(name))) {
    remark("To give the service the devices and memory for that, run: sudo mote service install");
  }
}

/** The settings in force: those of the running service if there is one. */
async function effective(inputs: ConfigInputs): Promise<Setting[]> {
  if (isVisitor(inputs.folder)) return configure(inputs, {});
  const settings = await Settings.load(inputs);
  const running = await askOwner(inputs.folder, "settings");
  // What this command's own layers say wins, so that a value that waits for a restart reads back as it was set.
  return settings.list().map((own) => {
    const theirs = running?.find(({ name }) => name === own.name);
    return theirs?.overridden && !own.overridden ? theirs : own;
  });
}

const get: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, 1, "mote config get SYMBOL");
  const name = symbolNamed(args[0] ?? "", "mote config get");
  let value: Value = (await effective(inputs)).find((row) => row.name === name)?.value ?? "";
  // The generated token is no use unless its owner can read it, so this is the one place that shows a secret.
  if (name === "WS_TOKEN") value = await withClient(inputs, (client) => client.request("token", {}));
  if (flags.json) printJson(value);
  else print(String(value));
  return 0;
};

const set: Command = async ({ args, inputs }) => {
  const words = args.length === 1 ? (args[0]?.match(/^([^=]+)=(.*)$/s)?.slice(1) ?? []) : args;
  expectArgs(words, 2, 2, "mote config set SYMBOL VALUE");
  const name = symbolNamed(words[0] ?? "", "mote config set");
  await applyChanges(inputs, { [name]: parseValue(name, words[1], "mote config set") });
  return 0;
};

const unset: Command = async ({ args, inputs }) => {
  expectArgs(args, 1, 1, "mote config unset SYMBOL");
  // Any name will do, so that this can remove a misspelt one that stops the file from loading.
  await applyChanges(inputs, { [canonicalName(args[0] ?? "")]: undefined });
  return 0;
};

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote config list [--json]");
  const rows = (await effective(inputs)).map(({ name, value, source, apply }) => ({ name, value, source, apply }));
  if (flags.json) printJson(rows);
  else printTable(rows.map(({ name, value, source, apply }) => [name, String(value), apply, source]));
  return 0;
};

export default subcommands("config", { get, set, unset, list });
