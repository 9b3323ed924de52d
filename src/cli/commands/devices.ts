import type { Result } from "../../control/methods.js";
import { spanOf } from "../../home/wording.js";
import { STARTING } from "../../kernel/health.js";
import { withClient } from "../client.js";
import { type Command, expectArgs, print, printJson, printTable, remark, usageError } from "../command.js";

type Listing = Result<"devices">;

function row({
  area = "-",
  name,
  kind,
  state,
  ageS,
  stale,
  risky,
  inAll,
  source,
  id,
}: Listing["devices"][number]): string[] {
  const notes = [stale && "stale", risky && "risky", !inAll && "not in all"].filter(Boolean).join(", ");
  return [area, name, kind, state, ageS === undefined ? "-" : spanOf(ageS * 1000), source, id, notes];
}

function showVisible({ devices, hidden, skipped }: Listing): void {
  if (devices.length === 0) remark("No devices are known. They come from HA_URL or MQTT_URL; mote doctor checks both.");
  else printTable([["ROOM", "NAME", "KIND", "STATE", "AGE", "SOURCE", "ID", ""], ...devices.map(row).sort()]);
  for (const { id, reason } of skipped) print(`skipped ${id}: ${reason}`);
  if (hidden.length > 0) remark(`${hidden.length} hidden; see mote devices hidden.`);
}

const devices: Command = async ({ args, flags, inputs }) => {
  const form = "mote devices [list | hidden] [--json]";
  expectArgs(args, 0, 1, form);
  const [which = "list"] = args;
  if (which !== "list" && which !== "hidden") throw usageError(`Usage: ${form}`);
  const [home, { units, warnings }] = await withClient(
    inputs,
    async (client) => [await client.request("devices", {}), await client.request("status", {})] as const,
    { LOG_LEVEL: "error" },
  );
  if (flags.json) printJson(home);
  else if (which === "hidden")
    printTable(home.hidden.map(({ name, source, id, reason }) => [name, source, id, reason]));
  else showVisible(home);
  const faults = [...units.filter(({ up, detail }) => !up && detail !== STARTING), ...warnings];
  for (const problem of [...new Set(faults.map(({ detail }) => detail)), ...home.unmatched]) remark(problem);
  return 0;
};

export default devices;
