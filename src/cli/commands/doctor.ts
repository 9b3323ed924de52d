import { accessSync, constants, existsSync, readdirSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Result } from "../../control/methods.js";
import { systemClock } from "../../kernel/clock.js";
import { isActive, SYMBOL_NAMES, SYMBOLS } from "../../kernel/config/kconfig.js";
import { configPath } from "../../kernel/config/layers.js";
import { HIDDEN } from "../../kernel/config/secrets.js";
import { Settings } from "../../kernel/config/settings.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import { readMemory } from "../../kernel/memory-probe.js";
import { SYSTEM } from "../../kernel/paths.js";
import { storageError } from "../../kernel/storage/durable.js";
import { DAMAGED_MARK } from "../../kernel/storage/state-file.js";
import { withClient } from "../client.js";
import { type Command, expectArgs, printJson, printTable } from "../command.js";
import { type Finding, finding, megabytes } from "../finding.js";
import { meshFindings } from "../mesh-findings.js";
import { localModelFindings, remoteModelFindings } from "../model-findings.js";
import { unitFindings } from "../unit-findings.js";

const FREE_BLOCKS_MIN = 16;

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

/** Says nothing of a disk that takes writes. */
function disk(folder: string): Finding[] {
  const failed = (error: unknown): Finding[] => [
    finding("disk", "fail", storageError(`write ${folder}`, error).message),
  ];
  if (!existsSync(folder)) return [];
  try {
    accessSync(folder, constants.W_OK);
  } catch (error) {
    if (errnoOf(error) === "EROFS") return failed(error);
  }
  const { blocks, bavail } = statfsSync(folder);
  return blocks > 0 && bavail < FREE_BLOCKS_MIN ? failed(Object.assign(new Error(), { code: "ENOSPC" })) : [];
}

function memory({ config }: Settings, pid: number): Finding {
  const { treeRss, systemFree, cgroupFree } = readMemory("/", pid);
  const [used, free] = [megabytes(treeRss), megabytes(Math.min(systemFree, cgroupFree))];
  const detail = `${used} of ${config.MEMORY_BUDGET_MB} MB in use, ${free} MB available`;
  if (free < config.MEMORY_RESERVE_MB) return finding("memory", "fail", `${detail}. Stop another program.`);
  const isOver = used + config.MEMORY_RESERVE_MB > config.MEMORY_BUDGET_MB;
  return isOver ? finding("memory", "fail", `${detail}. Raise MEMORY_BUDGET_MB.`) : finding("memory", "ok", detail);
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
        return [memory(settings, running.status.pid), ...unitFindings(running), ...mesh];
      },
      { LOG_LEVEL: "error" },
    ),
  );
  const findings = [
    board(settings),
    ...(await attempt("data", () => files(settings))),
    ...(await attempt("disk", () => disk(settings.inputs.folder))),
    ...(await attempt("service", () => service(settings))),
    ...live,
    ...(await attempt("local model", () => localModelFindings(settings))),
    ...(await attempt("remote model", () => remoteModelFindings(settings, unseen))),
    ...(await attempt("audio", () => audio(settings))),
  ].map((each) => ({ ...each, detail: settings.redact(each.detail) }));
  if (flags.json) printJson(findings);
  else printTable(findings.map(({ check, result, detail }) => [result, check, detail]));
  return findings.some(({ result }) => result === "fail") ? 1 : 0;
};

export default doctor;
