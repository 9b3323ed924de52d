import { consoleUrl } from "../../control/access.js";
import { SYMBOL_NAMES } from "../../kernel/config/kconfig.js";
import { configPath, DEFAULT_SOURCE } from "../../kernel/config/layers.js";
import { listOf } from "../../kernel/text.js";
import { askOwner } from "../client.js";
import { type Command, expectArgs, type Flags, print, printJson, remark } from "../command.js";
import { Asker } from "../init/asker.js";
import { chooseDevices } from "../init/devices.js";
import { Draft } from "../init/draft.js";
import { chooseLan, invitePhone } from "../init/lan.js";
import { chooseModel, downloadModels, machineMb } from "../init/model.js";
import { showInvitation } from "./access.js";
import { applyChanges } from "./config.js";

const NEXT = "sudo mote service install";

function variablesOf({ settings: { sources } }: Draft): string[] {
  return SYMBOL_NAMES.flatMap((name) => /^variable (.*)/.exec(sources[name])?.[1] ?? []);
}

function greet(draft: Draft): void {
  const { board, sources } = draft.settings;
  const kind = sources.BOARD === DEFAULT_SOURCE ? "not one that Mote knows" : (board.description ?? "your own");
  remark(`Board: ${board.name} (${kind})\nThis one: ${process.arch}, ${machineMb()} MB of memory`);
  if (!process.arch.endsWith("64")) draft.warn("Local models need a 64-bit system. The rest works here.");
  const names = listOf(variablesOf(draft));
  if (names) remark(`Using ${names} from this shell. To store a setting, give it with --set.`);
}

async function interview(draft: Draft, flags: Flags): Promise<{ devices: number; phoneName?: string }> {
  const asker = new Asker();
  try {
    if (!flags.yes)
      await asker.open(Object.keys({ ...draft.changes, ...flags }).length + variablesOf(draft).length > 0);
    greet(draft);
    if (asker.isAttended) remark("Enter takes what is in [brackets]. Nothing is saved until the end.");
    const devices = await chooseDevices(draft, asker);
    await chooseModel(draft, asker);
    const phoneName = await chooseLan(draft, asker, flags.lan);
    await downloadModels(draft, asker);
    asker.signal.throwIfAborted();
    return { devices, phoneName };
  } finally {
    asker.close();
  }
}

const init: Command = async ({ args, flags, inputs: given }) => {
  expectArgs(args, 0, 0, "mote init [--yes] [--lan] [--set SYMBOL=VALUE]");
  const draft = await Draft.open(given, flags);
  const { devices, phoneName } = await interview(draft, flags);
  const { config, changes, warnings } = draft;
  const inputs = { ...given, overrides: {} };
  const file = configPath(inputs.folder);
  await applyChanges(inputs, changes);
  remark(`\nSaved ${file}`);
  const phone = phoneName ? await invitePhone(phoneName, draft, inputs) : undefined;
  const isRunning = (await askOwner(inputs.folder, "status"))?.isService === true;
  const url = config.WS && config.CONSOLE ? consoleUrl(config) : undefined;
  if (flags.json) {
    const { BOARD: board, LLM_LOCAL_MODEL: model } = config;
    const next = isRunning ? undefined : NEXT;
    printJson({ file, stored: Object.keys(changes), board, devices, model, url, phone, warnings, next });
    return 0;
  }
  if (phone) await showInvitation(phone);
  if (!isRunning) print(`\nNext, start Mote now and at every boot:\n\n  ${NEXT}\n\nOr try it first with: mote run`);
  if (url) print(`The console is ${isRunning ? "" : "then "}at ${url}`);
  if (url && !phone) print("To log in there, run: mote access add NAME --role owner");
  return 0;
};

export default init;
