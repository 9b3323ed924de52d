import { systemClock } from "../kernel/clock.js";
import type { Settings } from "../kernel/config/settings.js";
import { createLog } from "../kernel/log.js";
import { isFree, type Slot, slotsOf, visionSlot } from "../llm/remote/slots.js";
import { isOn, MODEL_SETTINGS } from "../llm/store/settings.js";
import { type Finding, finding, megabytes } from "./finding.js";

const REMOTE_CHECK_MS = 20_000;
const MODEL_LABELS = {
  LLM_LOCAL_MODEL: "local model",
  INTERPRETER_MODEL: "interpreter model",
  EMBEDDING_MODEL: "embedding model",
};

const silent = createLog({ level: () => "error", redact: (text) => text, write: () => {} });

export async function localModelFindings({ config }: Settings): Promise<Finding[]> {
  if (!isOn("LLM_LOCAL_MODEL", config)) {
    return [finding("local model", "off", "LLM_LOCAL_MODEL is none. See mote model list.")];
  }
  const { ModelStore } = await import("../llm/store/store.js");
  const { probeEngine } = await import("../llm/local/host.js");
  const problem = await probeEngine(config);
  if (problem) return [finding("local model", "fail", problem)];
  const store = new ModelStore({ config, log: silent });
  const roomMb = config.MEMORY_BUDGET_MB - config.MEMORY_RESERVE_MB - megabytes(process.memoryUsage.rss());
  return MODEL_SETTINGS.map((setting) => {
    const result = (verdict: Finding["result"], detail: string): Finding =>
      finding(MODEL_LABELS[setting], verdict, detail);
    if (!isOn(setting, config)) return result("off", `${setting} is none.`);
    const { name, path, present, downloadable, residentMb } = store.locate(config[setting]);
    if (!present && !downloadable) return result("fail", `There is no file at ${path}. Correct ${setting}.`);
    if (!present && config.OFFLINE) return result("fail", `${name} is missing, and OFFLINE is on. Copy it to ${path}.`);
    if (residentMb > roomMb) {
      return result("fail", `${name} needs about ${residentMb} MB. Raise MEMORY_BUDGET_MB, or see mote model list.`);
    }
    return present
      ? result("ok", `${name}, about ${residentMb} MB when loaded`)
      : result("warn", `${name} is not downloaded yet. Run: mote model pull`);
  });
}

async function remoteModel({ config, redact }: Settings, slot: Slot): Promise<Finding> {
  const { RemoteModel } = await import("../llm/remote/remote-model.js");
  const model = new RemoteModel({ config, redact, clock: systemClock, log: silent }, () => slot);
  const problem = await model.check(AbortSignal.timeout(REMOTE_CHECK_MS)).finally(() => model.close());
  const check = `${slot.name} model`;
  if (problem) return finding(check, "fail", problem);
  const isUncapped = config.LLM_DAILY_COST_MAX > 0 && !config.LLM_DAILY_TOKENS_MAX && !slot.prices && !isFree(slot);
  if (!isUncapped) return finding(check, "ok", `${slot.url} answers`);
  const fix = `Set ${slot.prefix}_PRICE or LLM_DAILY_TOKENS_MAX.`;
  return finding(check, "warn", `${slot.url} answers, but adds nothing to LLM_DAILY_COST_MAX. ${fix}`);
}

export async function remoteModelFindings(settings: Settings, unseen: string[]): Promise<Finding[]> {
  const { config } = settings;
  if (config.LLM_PROFILE === "local-only") return [finding("remote model", "off", "LLM_PROFILE is local-only.")];
  const secret = unseen.find((name) => /^(LLM_REMOTE|VISION_|PROXY_URL)/.test(name));
  if (secret) return [finding("remote model", "warn", `Not checked: only the service has ${secret}. Set it here too.`)];
  const vision = config.VISION_URL || config.VISION_MODEL ? visionSlot(config) : undefined;
  const slots = [...slotsOf(config), ...(vision ? [vision] : [])];
  if (slots.length === 0) return [finding("remote model", "off", "LLM_REMOTE_URL is not set.")];
  return Promise.all(slots.map((slot) => remoteModel(settings, slot)));
}
