import { runCall } from "../call.js";
import { withClient } from "../client.js";
import { type Command, expectArgs, printJson, printTable, subcommands } from "../command.js";

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote tools list [--json]");
  const tools = await withClient(inputs, (client) => client.request("tools", {}));
  if (flags.json) printJson(tools);
  else printTable(tools.map((tool) => [tool.name, tool.enabled ? "on" : "off", tool.effect, tool.description]));
  return 0;
};

const call: Command = async ({ args: words, flags, inputs }) => {
  expectArgs(words, 1, 2, "mote tools call NAME [JSON] [--yes] [--json]");
  const [name = "", args = "{}"] = words;
  return runCall({ flags, inputs }, (client, approve) => client.request("callTool", { name, args, approve }));
};

const switchTo =
  (enabled: boolean): Command =>
  async ({ args, inputs }) => {
    expectArgs(args, 1, 1, "mote tools enable|disable NAME");
    await withClient(inputs, (client) => client.request("switchTool", { name: args[0] ?? "", enabled }));
    return 0;
  };

export default subcommands("tools", { list, call, enable: switchTo(true), disable: switchTo(false) });
