import { calling } from "../agenda.js";
import { withClient } from "../client.js";
import { type Command, printJson, subcommands } from "../command.js";

const told = calling("experience_list", "mote experience list [WORDS...]", (words) => ({
  query: words.join(" ") || undefined,
}));

const list: Command = async (invocation) => {
  if (!invocation.flags.json) return told(invocation);
  const query = invocation.args.join(" ") || undefined;
  printJson(await withClient(invocation.inputs, (client) => client.request("memory", { of: "experience", query })));
  return 0;
};

export default subcommands("experience", {
  list,
  delete: calling("experience_delete", "mote experience delete ID|WORDS...|all", (words) => ({
    lesson: words.join(" "),
  })),
});
