import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Result } from "../../control/methods.js";
import { systemClock } from "../../kernel/clock.js";
import { isActive, SYMBOL_NAMES, SYMBOLS } from "../../kernel/config/kconfig.js";
import { configPath } from "../../kernel/config/layers.js";
import { HIDDEN } from "../../kernel/config/secrets.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { createLog } from "../../kernel/log.js";
import { MB } from "../../kernel/memory-guard.js";
import { readMemory } from "../../kernel/memory-probe.js";
import { SYSTEM } from "../../kernel/paths.js";
import { DAMAGED_MARK } from "../../kernel/storage/state-file.js";
import { isFree, type Slot, slotsOf, visionSlot } from "../../llm/remote/slots.js";
import { isOn, MODEL_SETTINGS } from "../../llm/store/settings.js";
import { withClient } from "../client.js";
import { type Command, expectArgs, printJson, printTable } from "../command.js";
import { type Finding, finding } from "../finding.js";
import { meshFindings } from "../mesh-findings.js";

const REMOTE_CHECK_MS = 20_000;
const MODEL_LABELS = {
  LLM_LOCAL_MODEL: "local model",
  INTERPRETER_MODEL: "interpreter model",
  EMBEDDING_MODEL: "embedding model",
};
const ON_BROKER = ["mqtt channel", "discovery", "zigbee2mqtt", "tasmota", "devices file"];
/** A warning about one of these means that what the owner wrote is not in force. */
const USER_FILE = /file|overrides|\.json/;

/** What the owner of the data folder says, be it the service or a runtime started for this command. */
interface Running {
  status: Result<"status">;
  faults: Result<"examine">;
  home: Result<"devices">;
}

const silent = createLog({ level: () => "error", redact: (text) => text, write: () => {} });
const megabytes = (bytes: number): number => Math.round(bytes / MB);

/** An old Node never gets this far: `mote` itself says what to do about it. */
function board({ config, sources }: Settings): Finding {
  const detail = `${config.BOARD} (${sources.BOARD}), ${process.arch}, Node ${process.versions.node}`;
  if (process.arch.endsWith("64")) return finding("board", "ok", detail);
  const fix = "Install the 64-bit Raspberry Pi OS, or set LLM_LOCAL_MODEL to none and use LLM_REMOTE_URL or a hub";
  return finding("board", "warn", `${detail}. This Node is 32-bit, and local models and speech need 64. ${fix}.`);
}

async function service(settings: Settings): Promise<Finding[]> {
  if (settings.inputs.folder !== SYSTEM.data) return [];
  const { installedUnit, isCurrent, UNIT_FILE } = await import("../service/unit.js");
  if (!installedUnit()) return [];
  const stale = "The settings now need other devices or memory than the unit grants. Run: sudo mote service install";
  return [isCurrent(settings) ? finding("service", "ok", UNIT_FILE) : finding("service", "warn", stale)];
}

function files({ inputs: { folder }, config, sources, warnings }: Settings): Finding[] {
  const path = configPath(folder);
  const inFile = SYMBOL_NAMES.filter((name) => sources[name] === path);
  const names = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
  const problems = [
    ...warnings,
    ...inFile
      .filter((name) => !isActive(name, config))
      .map((name) => `${name} has no effect without ${SYMBOLS[name].dependsOn}.`),
    ...names
      .filter((name) => name.includes(DAMAGED_MARK))
      .map((name) => `${join(folder, name)} was damaged and set aside. Look at it, then delete it.`),
  ];
  return problems.length > 0 ? problems.map((text) => finding("data", "warn", text)) : [finding("data", "ok", folder)];
}

function memory({ config }: Settings, pid: number): Finding {
  const { treeRss, systemFree, cgroupFree } = readMemory("/", pid);
  const [used, free] = [megabytes(treeRss), megabytes(Math.min(systemFree, cgroupFree))];
  const detail = `${used} of ${config.MEMORY_BUDGET_MB} MB in use, ${free} MB available`;
  if (free < config.MEMORY_RESERVE_MB) return finding("memory", "fail", `${detail}. Stop another program.`);
  const isOver = used + config.MEMORY_RESERVE_MB > config.MEMORY_BUDGET_MB;
  return isOver ? finding("memory", "fail", `${detail}. Raise MEMORY_BUDGET_MB.`) : finding("memory", "ok", detail);
}

async function localModels({ config }: Settings): Promise<Finding[]> {
  if (!isOn("LLM_LOCAL_MODEL", config)) {
    return [finding("local model", "off", "LLM_LOCAL_MODEL is none. See mote model list.")];
  }
  const { ModelStore } = await import("../../llm/store/store.js");
  const { probeEngine } = await import("../../llm/local/host.js");
  const problem = await probeEngine();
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
  const { RemoteModel } = await import("../../llm/remote/remote-model.js");
  const model = new RemoteModel({ config, redact, clock: systemClock, log: silent }, () => slot);
  const problem = await model.check(AbortSignal.timeout(REMOTE_CHECK_MS)).finally(() => model.close());
  const check = `${slot.name} model`;
  if (problem) return finding(check, "fail", problem);
  const isUncapped = config.LLM_DAILY_COST_MAX > 0 && !config.LLM_DAILY_TOKENS_MAX && !slot.prices && !isFree(slot);
  if (!isUncapped) return finding(check, "ok", `${slot.url} answers`);
  const fix = `Set ${slot.prefix}_PRICE or LLM_DAILY_TOKENS_MAX.`;
  return finding(check, "warn", `${slot.url} answers, but adds nothing to LLM_DAILY_COST_MAX. ${fix}`);
}

async function remoteModels(settings: Settings, unseen: string[]): Promise<Finding[]> {
  const { config } = settings;
  if (config.LLM_PROFILE === "local-only") return [finding("remote model", "off", "LLM_PROFILE is local-only.")];
  const secret = unseen.find((name) => /^(LLM_REMOTE|VISION_|PROXY_URL)/.test(name));
  if (secret) return [finding("remote model", "warn", `Not checked: only the service has ${secret}. Set it here too.`)];
  const vision = config.VISION_URL || config.VISION_MODEL ? visionSlot(config) : undefined;
  const slots = [...slotsOf(config), ...(vision ? [vision] : [])];
  if (slots.length === 0) return [finding("remote model", "off", "LLM_REMOTE_URL is not set.")];
  return Promise.all(slots.map((slot) => remoteModel(settings, slot)));
}

function units({ status, faults, home }: Running): Finding[] {
  const isUp = (unit: string): boolean | undefined => status.units.find(({ name }) => name === unit)?.up;
  const [broker, homeAssistant] = [isUp("broker"), isUp("home assistant")];
  const found = [
    ...status.units
      .filter(({ name, up, detail }) => !up || detail !== "" || name === "home assistant")
      // Whatever needs the broker is down with it, which is not worth saying five times.
      .filter(({ name }) => broker !== false || !ON_BROKER.includes(name))
      .map(({ name, up, detail }) => finding(name, up ? "ok" : "fail", detail || "connected")),
    ...faults.map(({ name, result, detail }) => finding(name, result, detail)),
    // A mistyped name would otherwise leave a garage relay unguarded in silence.
    ...home.unmatched.map((detail) => finding("overrides file", "warn", detail)),
    ...status.warnings.map(({ name, detail }) => finding(name, USER_FILE.test(name) ? "fail" : "warn", detail)),
  ].filter(
    (each, n, all) => all.findIndex((other) => other.check === each.check && other.detail === each.detail) === n,
  );
  if (broker === undefined) {
    const loss =
      homeAssistant === undefined ? "Neither MQTT_URL nor HA_URL is set, so there are no devices." : undefined;
    found.push(finding("broker", "off", loss ?? "MQTT_URL is not set."));
  }
  return broker || homeAssistant ? [...found, devices(home, homeAssistant === true)] : found;
}

function devices({ devices: all, skipped }: Running["home"], hasHomeAssistant: boolean): Finding {
  const count = `${all.length} found, ${all.filter(({ available }) => !available).length} offline`;
  if (skipped.length > 0) return finding("devices", "warn", `${count}, ${skipped.length} skipped. See mote devices.`);
  if (all.length > 0) return finding("devices", "ok", count);
  const fix = hasHomeAssistant
    ? "Expose them to Assist in Home Assistant, under Settings > Voice assistants."
    : "Turn on discovery in the devices' bridge, or list them in devices.json.";
  return finding("devices", "warn", `None found. ${fix}`);
}

async function audio({ config }: Settings): Promise<Finding[]> {
  if (!config.VOICE) return [finding("audio", "off", "VOICE is off. See mote voice setup.")];
  const { checkAudio } = await import("../../voice/audio/check.js");
  const findings = await checkAudio({ config, clock: systemClock });
  return findings.map(({ name, result, detail }) => finding("audio", result, `${name}: ${detail}`));
}

/** A check that throws is a finding too, and the others still run. */
async function attempt(
  check: string,
  run: () => Finding | Finding[] | Promise<Finding | Finding[]>,
): Promise<Finding[]> {
  try {
    return [await run()].flat();
  } catch (error) {
    if (error instanceof MoteError && error.code === "setting") throw error;
    return [finding(check, "fail", messageOf(error))];
  }
}

/** The running service may have variables and flags that this shell lacks. Its secrets are not ours to read. */
async function settingsOf(
  own: Settings,
  theirs: Result<"settings">,
): Promise<{ settings: Settings; unseen: string[] }> {
  const ours = own.list().filter(({ overridden }) => overridden);
  const extra = theirs.filter(({ name, overridden }) => overridden && !ours.some((each) => each.name === name));
  const unseen = extra.filter(({ value }) => String(value).includes(HIDDEN)).map(({ name }) => name);
  const shared = extra.filter(({ name }) => !unseen.includes(name)).map(({ name, value }) => [name, value]);
  const overrides = { ...Object.fromEntries(shared), ...own.inputs.overrides };
  return { settings: await Settings.load({ ...own.inputs, overrides }), unseen };
}

const doctor: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote doctor [--json]");
  let settings = await Settings.load(inputs);
  let unseen: string[] = [];
  const live = await attempt("runtime", () =>
    withClient(
      inputs,
      async (client) => {
        const running = {
          // First, since the closer look adds to the status.
          faults: await client.request("examine", {}),
          status: await client.request("status", {}),
          home: await client.request("devices", {}),
        };
        ({ settings, unseen } = await settingsOf(settings, await client.request("settings", {})));
        const { config } = settings;
        const hasMesh = config.HUB || config.HUB_URL || config.FLEET;
        const mesh = hasMesh ? meshFindings(await client.request("mesh", {}), config) : [];
        return [memory(settings, running.status.pid), ...units(running), ...mesh];
      },
      { LOG_LEVEL: "error" },
    ),
  );
  const findings = [
    board(settings),
    ...(await attempt("data", () => files(settings))),
    ...(await attempt("service", () => service(settings))),
    ...live,
    ...(await attempt("local model", () => localModels(settings))),
    ...(await attempt("remote model", () => remoteModels(settings, unseen))),
    ...(await attempt("audio", () => audio(settings))),
  ].map((each) => ({ ...each, detail: settings.redact(each.detail) }));
  if (flags.json) printJson(findings);
  else printTable(findings.map(({ check, result, detail }) => [result, check, detail]));
  return findings.some(({ result }) => result === "fail") ? 1 : 0;
};

export default doctor;
