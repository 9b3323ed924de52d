import { spawnSync } from "node:child_process";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import { SYSTEM } from "../../kernel/paths.js";
import { askOwner } from "../client.js";
import { type Command, expectArgs, print, printJson, printTable, subcommands } from "../command.js";
import { install, originOf, uninstall } from "../service/install.js";
import { serviceFacts } from "../service/programs.js";
import { installedUnit, thisProgram, unitText } from "../service/unit.js";

const LOG_LINES = "200";

const status: Command = async ({ args, flags }) => {
  expectArgs(args, 0, 0, "mote service status [--json]");
  const facts = serviceFacts();
  if (facts.LoadState === "not-found") {
    throw new MoteError("not_found", "The service is not installed. Run: sudo mote service install");
  }
  const bytes = Number(facts.MemoryCurrent);
  const summary = {
    state: `${facts.ActiveState} (${facts.SubState})`,
    boot: facts.UnitFileState,
    pid: Number(facts.MainPID) || undefined,
    restarts: Number(facts.NRestarts) || 0,
    memoryMb: Number.isSafeInteger(bytes) ? Math.round(bytes / MB) : undefined,
  };
  // Whoever is not in the group still gets what systemd tells everyone.
  const units = (await askOwner(SYSTEM.data, "status").catch(() => undefined))?.units ?? [];
  if (flags.json) printJson({ ...summary, units });
  else {
    printTable([
      ...Object.entries(summary).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
      ...units.map(({ name, up, detail }) => [name, `${up ? "up" : "down"}${detail && `: ${detail}`}`]),
    ]);
  }
  return facts.ActiveState === "active" ? 0 : 1;
};

const logs: Command = async ({ args, flags }) => {
  expectArgs(args, 0, 0, "mote service logs [--follow] [--json]");
  const options = [...(flags.follow ? ["--follow"] : []), ...(flags.json ? ["--output=json"] : [])];
  const line = ["--unit=mote.service", `--lines=${LOG_LINES}`, "--no-pager", ...options];
  const { status, error } = spawnSync("journalctl", line, { stdio: "inherit" });
  if (error) throw new MoteError("unavailable", "There is no journalctl here, so there is no systemd to keep a log.");
  return status ? 1 : 0;
};

const unit: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote service unit");
  // Only root can read the service's settings.
  const installed = !inputs.env.MOTE_HOME && !flags.root && process.geteuid?.() !== 0 && installedUnit();
  const origin = inputs.env.MOTE_HOME ? inputs : originOf(inputs, flags.root ?? "/");
  print((installed || unitText(await Settings.load(origin), thisProgram())).trimEnd());
  return 0;
};

const verbs = subcommands("service", { install, status, logs, uninstall, unit });
const service: Command = ({ args, ...rest }) => verbs({ args: args.length > 0 ? args : ["status"], ...rest });

export default service;
