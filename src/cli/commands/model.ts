import { systemClock } from "../../kernel/clock.js";
import type { ConfigInputs } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import { createLog } from "../../kernel/log.js";
import type { Progress } from "../../llm/store/job.js";
import { checkModel, ENCODER_SETTINGS, isOn } from "../../llm/store/settings.js";
import { describeProgress, type Listing, ModelStore } from "../../llm/store/store.js";
import { type Command, expectArgs, print, printJson, printTable, remark, subcommands, usageError } from "../command.js";
import { applyChanges } from "./config.js";

const REDRAW_MS = 200;
const CLEAR_LINE = process.stderr.isTTY ? "\r\x1b[K" : "";

export async function openStore(inputs: ConfigInputs): Promise<{ store: ModelStore; settings: Settings }> {
  const settings = await Settings.load(inputs);
  const log = createLog({
    level: () => "info",
    redact: settings.redact,
    write: (line) => void process.stderr.write(CLEAR_LINE + line.replace(/^info: /, "")),
  });
  return { store: new ModelStore({ config: settings.config, log }), settings };
}

/** Redraws one line on a terminal. Anywhere else, adds a line for each tenth. Returns the way to stop. */
function showProgress(name: string, progress: Progress): () => void {
  let tenthShown: number | undefined;
  const draw = (): void => {
    const tenth = progress.totalBytes > 0 ? Math.floor((10 * progress.bytes) / progress.totalBytes) : undefined;
    const line = describeProgress(name, progress);
    // A line that wraps cannot be redrawn, so a long name loses its start.
    if (CLEAR_LINE) process.stderr.write(CLEAR_LINE + line.slice(1 - (process.stderr.columns || 80)));
    else if (tenth !== undefined && tenth !== tenthShown) remark(line);
    tenthShown = tenth;
  };
  const tick = (): void => {
    draw();
    cancel = systemClock.after(REDRAW_MS, tick);
  };
  let cancel = systemClock.after(REDRAW_MS, tick);
  return () => {
    cancel();
    if (CLEAR_LINE) process.stderr.write(CLEAR_LINE);
    else draw();
  };
}

function stateOf({ present, partial }: Listing): string {
  if (present) return "downloaded";
  return partial ? "partial" : "-";
}

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote model list [--json]");
  const models = (await openStore(inputs)).store.list();
  if (flags.json) printJson(models);
  else {
    const rows = models.map((model) => [
      `${model.active ? "*" : " "} ${model.name}`,
      stateOf(model),
      model.fileMb > 0 ? `${model.fileMb} MB` : "",
      model.residentMb > 0 ? `${model.measured ? "" : "~"}${model.residentMb} MB` : "",
      model.summary,
    ]);
    printTable([["  NAME", "STATE", "DISK", "MEMORY", ""], ...rows]);
  }
  return 0;
};

export async function fetchIfAbsent(store: ModelStore, reference: string): Promise<void> {
  const { name, present } = store.locate(reference);
  if (present) return;
  const { progress, done } = store.pull(name);
  await done.finally(showProgress(name, progress));
}

const pull: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 1, "mote model pull [NAME]");
  const { store, settings } = await openStore(inputs);
  const { config } = settings;
  const { name, path } = store.locate(args[0] ?? config.LLM_LOCAL_MODEL);
  if (!path) throw usageError("No local model is set. Name one from `mote model list`: mote model pull NAME");
  await fetchIfAbsent(store, name);
  for (const setting of args[0] === undefined ? ENCODER_SETTINGS : []) {
    if (isOn(setting, config)) await fetchIfAbsent(store, config[setting]);
  }
  if (flags.json) printJson(store.locate(name));
  else print(path);
  return 0;
};

const rm: Command = async ({ args, inputs }) => {
  expectArgs(args, 1, 1, "mote model rm NAME");
  const { store } = await openStore(inputs);
  print(`Removed ${store.remove(args[0] ?? "")}`);
  return 0;
};

const use: Command = async ({ args, inputs }) => {
  expectArgs(args, 1, 1, "mote model use NAME");
  const { store, settings } = await openStore(inputs);
  const { name, path, present, downloadable, residentMb } = store.locate(args[0] ?? "");
  checkModel("LLM_LOCAL_MODEL", name);
  if (path && !present && !downloadable) throw new MoteError("setting", `There is no GGUF file at ${path}.`);
  await applyChanges(inputs, { LLM_LOCAL_MODEL: name });
  print(`LLM_LOCAL_MODEL is ${name}.`);
  if (downloadable && !present) remark("It is downloaded on first use, or now with `mote model pull`.");
  const budgetMb = settings.config.MEMORY_BUDGET_MB;
  if (residentMb > budgetMb) remark(`It needs about ${residentMb} MB, and MEMORY_BUDGET_MB is ${budgetMb}.`);
  return 0;
};

export default subcommands("model", { list, pull, rm, use });
