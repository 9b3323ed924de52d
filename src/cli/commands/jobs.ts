import { calling, listing, objectIn } from "../agenda.js";
import { subcommands } from "../command.js";

export default subcommands("jobs", {
  list: listing(
    "jobs",
    calling("schedule_list", "mote jobs list [NAME]", ([name]) => ({ name })),
  ),
  add: calling("schedule_add", "mote jobs add WHEN|JSON|FILE [REQUEST]", async ([when = "", request]) => ({
    ...(await objectIn(when, "when")),
    ...(request && { steps: [{ do: request }] }),
  })),
  change: calling("schedule_change", "mote jobs change NAME WHEN|JSON", async ([name, when = ""]) => ({
    ...(await objectIn(when, "when")),
    name,
  })),
  pause: calling("schedule_change", "mote jobs pause NAME", ([name]) => ({ name, paused: true })),
  resume: calling("schedule_change", "mote jobs resume NAME", ([name]) => ({ name, paused: false })),
  cancel: calling("schedule_cancel", "mote jobs cancel NAME|all", ([name]) =>
    name === "all" ? { all: true } : { name },
  ),
});
