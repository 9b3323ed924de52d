import { withClient } from "../client.js";
import { type Command, expectArgs, print, printJson, printTable, remark, subcommands } from "../command.js";
import { askLine, isInteractive } from "../conversation.js";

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
  const { outcome, text, needsApprovalTo } = await withClient(inputs, async (client) => {
    const first = await client.request("callTool", { name, args, approve: flags.yes });
    const approve = first.needsApprovalTo;
    if (!approve || !isInteractive() || !/^y(es)?$/i.test(await askLine(`Shall I ${approve}? [y/N] `))) return first;
    return client.request("callTool", { name, args, approve });
  });
  const isFailure = outcome === "refused" || outcome === "failed" || outcome === "unknown";
  if (flags.json) printJson({ outcome, text });
  else (isFailure ? remark : print)(text);
  if (needsApprovalTo && !isInteractive()) remark("There is no terminal to ask on. Add --yes, or change APPROVAL.");
  return isFailure ? 1 : 0;
};

const switchTo =
  (enabled: boolean): Command =>
  async ({ args, inputs }) => {
    expectArgs(args, 1, 1, "mote tools enable|disable NAME");
    await withClient(inputs, (client) => client.request("switchTool", { name: args[0] ?? "", enabled }));
    return 0;
  };

export default subcommands("tools", { list, call, enable: switchTo(true), disable: switchTo(false) });
