import { calling, listing, objectIn } from "../agenda.js";
import { subcommands } from "../command.js";

export default subcommands("rules", {
  list: listing(
    "rules",
    calling("rule_list", "mote rules list [NAME]", ([name]) => ({ name })),
  ),
  add: calling("rule_add", "mote rules add SENTENCE|JSON|FILE", ([rule = ""]) => objectIn(rule, "words")),
  edit: calling("rule_change", "mote rules edit NAME SENTENCE|JSON|FILE", async ([name, rule = ""]) => ({
    ...(await objectIn(rule, "words")),
    name,
  })),
  enable: calling("rule_change", "mote rules enable NAME", ([name]) => ({ name, enabled: true })),
  disable: calling("rule_change", "mote rules disable NAME", ([name]) => ({ name, enabled: false })),
  "dry-run": calling("rule_try", "mote rules dry-run NAME", ([name]) => ({ name })),
  remove: calling("rule_remove", "mote rules remove NAME|all", ([name]) => (name === "all" ? { all: true } : { name })),
});
