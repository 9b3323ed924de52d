import { totalmem } from "node:os";
import { abortable } from "../../kernel/clock.js";
import { configPath } from "../../kernel/config/layers.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import { listOf } from "../../kernel/text.js";
import { CATALOGUE } from "../../llm/store/catalogue.js";
import { isOn, MODEL_SETTINGS } from "../../llm/store/settings.js";
import type { Listing } from "../../llm/store/store.js";
import { remark } from "../command.js";
import { fetchIfAbsent, openStore } from "../commands/model.js";
import type { Asker } from "./asker.js";
import type { Draft } from "./draft.js";

const SYSTEM_MB = 300;
/** Mote itself, and the encoder that is loaded beside the model. */
const BESIDE_MB = 225;

export function machineMb(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / MB);
}

/** What is left for a model. A board's file goes by its chip, which is sold with more memory and with less. */
export function roomMb(config: Config, totalMb = machineMb(), arch: string = process.arch): number {
  if (!arch.endsWith("64")) return 0;
  return Math.max(0, Math.min(config.MEMORY_BUDGET_MB, totalMb - SYSTEM_MB) - config.MEMORY_RESERVE_MB - BESIDE_MB);
}

/** The board's model if it fits, or else the largest that does. OFFLINE prefers those that are here. */
export function fittingModel(models: Listing[], config: Config, room: number): string {
  const fitting = models.filter(({ residentMb, measured }) => measured && residentMb <= room);
  const here = fitting.filter(({ present }) => present);
  const usable = config.OFFLINE && here.length > 0 ? here : fitting;
  const standard = config.LLM_LOCAL_MODEL;
  if (standard === "none" || usable.some(({ name }) => name === standard)) return standard;
  return usable.toSorted((a, b) => b.residentMb - a.residentMb)[0]?.name ?? "none";
}

function describe({ present, fileMb, residentMb }: Listing, room: number): string {
  const memory = `${residentMb} MB of memory${residentMb > room ? ", too much here" : ""}`;
  return `${memory}; ${present ? "downloaded" : `${fileMb} MB on disk`}`;
}

export async function chooseModel(draft: Draft, asker: Asker): Promise<void> {
  const { config, sources, inputs } = draft.settings;
  const { store } = await openStore(inputs);
  const room = roomMb(config);
  if (!draft.isGiven("LLM_LOCAL_MODEL")) {
    const writers = CATALOGUE.filter(({ isEncoder }) => !isEncoder).map(({ name }) => name);
    const models = store.list().filter(({ name }) => writers.includes(name));
    const isChosen = sources.LLM_LOCAL_MODEL === configPath(inputs.folder);
    const offer = isChosen ? config.LLM_LOCAL_MODEL : fittingModel(models, config, room);
    const choices = new Map(models.map((model) => [model.name, describe(model, room)]));
    choices.set("none", "Plain commands, and a remote model if you set one");
    if (!choices.has(offer)) choices.set(offer, "Your own");
    await draft.set({ LLM_LOCAL_MODEL: await asker.choose("Which model should run on this board?", choices, offer) });
  }
  const { name, path, present, downloadable, residentMb } = store.locate(draft.config.LLM_LOCAL_MODEL);
  if (path && !present && !downloadable) {
    const problem = `There is no GGUF file at ${path}. See mote model list.`;
    if ("LLM_LOCAL_MODEL" in draft.changes) throw new MoteError("setting", problem);
    draft.warn(problem);
  }
  // A relative path would mean something else to the service.
  if ("LLM_LOCAL_MODEL" in draft.changes) await draft.set({ LLM_LOCAL_MODEL: name });
  if (!asker.isAttended) remark(`Model: ${name}`);
  if (residentMb > room) draft.warn(`${name} needs about ${residentMb} MB, and there is room for ${room} MB.`);
}

/** A download that is skipped or fails costs no answer, unless a script has asked for that very model. */
export async function downloadModels(draft: Draft, asker: Asker): Promise<void> {
  const { config, inputs } = draft.settings;
  const { store } = await openStore(inputs);
  const wanted = MODEL_SETTINGS.filter((setting) => isOn(setting, config)).map((each) => store.locate(config[each]));
  const missing = [...new Set(wanted.filter((each) => each.downloadable && !each.present).map(({ name }) => name))];
  if (missing.length === 0) return;
  const names = listOf(missing);
  if (config.OFFLINE) return draft.warn(`OFFLINE is on, so Mote does not download ${names}. See mote bundle.`);
  const later = "Plain commands work without a model. To download later, run: mote model pull";
  if (!(await asker.confirm(`\nDownload ${names} now?`, true))) return draft.warn(later);
  const canSkip = asker.isAttended && process.stdin.isTTY;
  if (canSkip) remark("Press Enter to skip.");
  const fetchAll = async (): Promise<boolean> => {
    for (const name of missing) await fetchIfAbsent(store, name);
    return true;
  };
  try {
    const skipped = canSkip ? [asker.line().then(() => false)] : [];
    const isDone = await abortable(Promise.race([fetchAll(), ...skipped]), asker.signal).finally(() => store.close());
    if (isDone) remark(`Downloaded ${names}.`);
    else draft.warn(later);
  } catch (error) {
    asker.signal.throwIfAborted();
    const isDemanded = !asker.isAttended && draft.isGiven("LLM_LOCAL_MODEL");
    if (isDemanded) throw new MoteError("unavailable", `${messageOf(error)}\nNothing was changed.`);
    draft.warn(`${messageOf(error)}\n${later}`);
  }
}
