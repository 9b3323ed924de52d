import type { Method, Params, Result } from "../../control/methods.js";
import { MoteError } from "../../kernel/errors.js";
import { plain } from "../../mesh/protocol.js";
import { runCall } from "../call.js";
import { withClient } from "../client.js";
import {
  type Command,
  expectArgs,
  type Invocation,
  print,
  printJson,
  printTable,
  remark,
  subcommands,
} from "../command.js";
import { LOOPBACK_ADVICE, PLAIN_ADVICE } from "../mesh-findings.js";

type Mesh = Result<"mesh">;

const ID_CHARS = 16;

function ask<M extends Method>(inputs: Invocation["inputs"], method: M, params: Params<M>): Promise<Result<M>> {
  return withClient(inputs, (client) => client.request(method, params), { LOG_LEVEL: "error" });
}

/** Most cells are a stranger's words, which must not start a row of their own or reorder one. */
function showTable(head: string[], rows: (string | number | undefined)[][]): void {
  const cell = (value: string | number = "-"): string => plain(String(value), 100);
  printTable([head, ...rows.map((row) => row.map(cell))]);
}

function showSelf({ id, name, hub, online, problem }: NonNullable<Mesh["self"]>): void {
  printTable([
    ["this node", name],
    ["id", id || "none yet"],
    ["hub", hub],
    ["link", online ? "online" : `offline. ${problem ?? ""}`],
  ]);
}

function showNodes(nodes: Mesh["nodes"]): void {
  showTable(
    ["NAME", "KIND", "AREA", "LINK", "DEVICES", "TOOLS", "SKEW", "ID", ""],
    nodes.map(({ name, kind, area, online, devices, tools, skewS, id, leftBecause = "" }) => {
      const skew = skewS === undefined ? undefined : `${skewS > 0 ? "+" : ""}${skewS} s`;
      const shortId = kind === "openvela" ? id : id.slice(0, ID_CHARS);
      return [name, kind, area, online ? "online" : "offline", devices, tools?.length, skew, shortId, leftBecause];
    }),
  );
}

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote nodes list [--json]");
  const { self, nodes, pending, noHub } = await ask(inputs, "mesh", {});
  if (flags.json) printJson(self ? [self, ...nodes] : nodes);
  else {
    if (self) showSelf(self);
    if (nodes.length > 0) showNodes(nodes);
  }
  if (pending.length > 0) remark(`${pending.length} waiting; see mote nodes pending.`);
  else if (nodes.length === 0 && !self) remark(noHub ?? "No node is paired. To add one, run: mote nodes code");
  else if (nodes.length > 0 && noHub) remark(noHub);
  return 0;
};

const pending: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote nodes pending [--json]");
  const { pending, noHub } = await ask(inputs, "mesh", {});
  if (noHub) throw new MoteError("unavailable", noHub);
  if (flags.json) printJson(pending);
  else if (pending.length === 0) remark("No node is waiting.");
  else {
    showTable(
      ["REQUEST", "NAME", "KIND", "FROM", "OFFERS"],
      pending.map(({ requestId, name, kind, address, commands }) => [requestId, name, kind, address, commands.join()]),
    );
    remark("A node chooses its own name. Compare the request with the id that mote nodes list shows on that node.");
    remark("Then run: mote nodes approve REQUEST [NAME] [--area ROOM]");
  }
  return 0;
};

const approve: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, 2, "mote nodes approve REF [NAME] [--area ROOM] [--json]");
  const [ref = "", name] = args;
  const node = await ask(inputs, "approveNode", { ref, name, area: flags.area });
  if (flags.json) printJson(node);
  else print(`Paired ${node.name}${node.area ? ` (${node.area})` : ""}. It joins at its next try.`);
  return 0;
};

const revoke: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, 1, "mote nodes revoke REF [--json]");
  const node = await ask(inputs, "revokeNode", { ref: args[0] ?? "" });
  if (flags.json) printJson(node);
  else print(node.wasPaired ? `Revoked ${node.name}.` : `Turned down the request of ${node.name}. It may ask again.`);
  return 0;
};

const code: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote nodes code [--json]");
  const { code, lastsS } = await ask(inputs, "pairingCode", {});
  const { urls: [url, ...others] = [], fingerprint, isLoopback } = (await ask(inputs, "mesh", {})).hub ?? {};
  if (flags.json) printJson({ code, lastsS, url, fingerprint });
  else {
    print(`${code}\n\nIt pairs one node, within ${lastsS / 60} minutes. On that node, run:\n`);
    // Brackets would be a pattern to the shell.
    print(`  mote config set HUB_URL ${url?.includes("[") ? `'${url}'` : url}`);
    if (fingerprint) print(`  mote config set HUB_FINGERPRINT ${fingerprint}`);
    print(`  mote config set HUB_TOKEN ${code}\n  mote run`);
  }
  if (others.length > 0) remark(`The hub is also at ${others.join(", ")}.`);
  if (isLoopback) remark(LOOPBACK_ADVICE);
  else if (!fingerprint) remark(PLAIN_ADVICE);
  return 0;
};

const invoke: Command = (invocation) => {
  expectArgs(invocation.args, 2, 3, "mote nodes invoke NODE COMMAND [JSON] [--yes] [--json]");
  const [ref = "", command = "", args = "{}"] = invocation.args;
  return runCall(invocation, (client, approve) => client.request("invokeNode", { ref, command, args, approve }));
};

const say: Command = async ({ args, flags, inputs }) => {
  const [ref = "", ...words] = args;
  const text = words.join(" ").trim();
  expectArgs(text ? [ref, text] : [], 2, 2, "mote nodes say NODE TEXT [--json]");
  const said = await ask(inputs, "sayToNode", { ref, text });
  if (flags.json) printJson(said);
  else if (said.reply === undefined) remark(`Sent to ${said.name}, which has not replied.`);
  else print(said.reply);
  return 0;
};

const fleet: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote nodes fleet [--json]");
  const { agents, isService } = await ask(inputs, "mesh", {});
  if (!agents) {
    const cause = isService ? "This agent is in no fleet" : "No service is running";
    throw new MoteError("unavailable", `${cause}. With MQTT_URL and FLEET set, start one: mote run`);
  }
  const rows = agents.map(({ name, online, board, version, devices, tools, models, id, isSelf }) => [
    `${name}${isSelf ? " (this one)" : ""}`,
    ...[online ? "online" : "offline", board, version, devices, tools.length, models.join() || undefined, id],
  ]);
  if (flags.json) printJson(agents);
  else showTable(["NAME", "LINK", "BOARD", "VERSION", "DEVICES", "TOOLS", "MODELS", "ID"], rows);
  return 0;
};

export default subcommands("nodes", { list, pending, approve, revoke, code, invoke, say, fleet });
