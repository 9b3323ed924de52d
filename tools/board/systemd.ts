import * as z from "zod/mini";
import { counted, defineTool, listOf, MoteError, type Tool } from "../../src/api/index.js";
import { collect, complaintOf, outputOf } from "./program.js";
import { sentences } from "./wording.js";

const PROPERTIES = "Id,LoadState,ActiveState,SubState,UnitFileState,Result,ExecMainStatus,StateChangeTimestamp";
const LINES_DEFAULT = 20;
const LINES_MAX = 500;
const NO_ACCESS = /not seeing messages from|insufficient permissions/;

/** No wildcards, and no slash: systemd reads those as a pattern and a path. */
const unit = z.string().check(
  z.refine((name) => /^[\w:.@\\-]{1,255}$/.test(name), "must be a unit's name, such as ssh or mosquitto.service"),
  z.describe("Service name"),
);

async function describeFailed(signal: AbortSignal): Promise<string> {
  const text = await outputOf(["systemctl", "list-units", "--failed", "--plain", "--no-legend", "--full"], signal);
  const names = [...text.matchAll(/^[ ●*]*(\S+) +\S+ +failed\b/gm)].map(([, name = ""]) => name);
  return names.length > 0 ? `${counted(names.length, "unit")} failed: ${listOf(names)}.` : "No service has failed.";
}

async function describeUnit(name: string, signal: AbortSignal): Promise<string> {
  const text = await outputOf(["systemctl", "show", `--property=${PROPERTIES}`, "--", name], signal);
  const facts = Object.fromEntries([...text.matchAll(/^(\w+)=(.+)$/gm)].map(([, key = "", value]) => [key, value]));
  const { Id = name, ActiveState: state, SubState: detail, StateChangeTimestamp: since, Result: result } = facts;
  if (!state) throw new MoteError("unavailable", `systemctl gave no state for ${name}. Is systemd running?`);
  // A unit whose file was removed can still be running.
  if (facts.LoadState === "not-found" && state === "inactive") {
    throw new MoteError("not_found", `There is no service named ${name} on this board.`);
  }
  const exit = result === "exit-code" && facts.ExecMainStatus ? ` ${facts.ExecMainStatus}` : "";
  const now = state === "failed" ? "has failed" : `is ${state}${detail ? ` (${detail})` : ""}`;
  return sentences(
    `${Id} ${now}${since ? `, since ${since}` : ""}.`,
    result && result !== "success" && `Its last run ended with ${result}${exit}.`,
    facts.UnitFileState && `It is ${facts.UnitFileState}.`,
  );
}

export function serviceTools(): Tool[] {
  const status = defineTool({
    name: "service_status",
    description: "Get the state of a systemd service, or with no unit, list the failed ones.",
    input: z.strictObject({ unit: z.optional(unit) }),
    effect: "read",
    role: "member",
    speaks: true,
    keywords: ["service", "services", "systemd", "systemctl", "daemon", "failed units"],
    run: ({ unit }, { signal }) => (unit ? describeUnit(unit, signal) : describeFailed(signal)),
  });

  const logs = defineTool({
    name: "service_logs",
    description: "Read the latest log lines of a systemd service.",
    input: z.strictObject({ unit, lines: z.optional(z.int().check(z.gte(1), z.lte(LINES_MAX))) }),
    effect: "read",
    untrusted: true,
    keywords: ["log", "logs", "journal", "journalctl"],
    async run({ unit, lines = LINES_DEFAULT }, { signal }) {
      const options = [`--unit=${unit}`, `--lines=${lines}`, "--output=short-iso", "--no-hostname", "--no-pager"];
      const ending = await collect(["journalctl", ...options], signal);
      const { status, text } = ending;
      const isEmpty = text === "" || /^-- No entries --$/m.test(text);
      if ((isEmpty || status !== 0) && NO_ACCESS.test(text)) {
        throw new MoteError("refused", "Mote's user may not read the journal. Add it to the group systemd-journal.");
      }
      if (status !== 0) throw new MoteError("unavailable", complaintOf("journalctl", ending));
      return isEmpty ? `The journal has no lines from ${unit}.` : text;
    },
  });

  return [status, logs];
}
