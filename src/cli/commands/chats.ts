import type { Params, Result } from "../../control/methods.js";
import { plain } from "../../mesh/protocol.js";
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
  usageError,
} from "../command.js";
import { roleIn } from "../role-flag.js";

function ask({ inputs }: Invocation, request: Params<"chats">): Promise<Result<"chats">> {
  return withClient(inputs, (client) => client.request("chats", request), { LOG_LEVEL: "error" });
}

const list: Command = async (call) => {
  expectArgs(call.args, 0, 0, "mote chats list [--json]");
  const { senders } = await ask(call, { do: "list" });
  const rows = senders.map(({ app, id, role = "-", state, name }) => [
    `${app}:${plain(id, 128)}`,
    role,
    state,
    plain(name),
  ]);
  if (call.flags.json) printJson(senders);
  else if (rows.length > 0) printTable([["SENDER", "ROLE", "STATE", "NAME"], ...rows]);
  else remark("Nobody is paired or waiting. To add someone, run: mote chats code");
  if (senders.some(({ state }) => state === "waiting")) {
    remark("Anybody can choose any name. To admit a sender whom you are sure of, run: mote chats approve SENDER");
  }
  return 0;
};

const code: Command = async (call) => {
  expectArgs(call.args, 0, 0, "mote chats code [--role ROLE] [--json]");
  const role = roleIn(call.flags);
  const { code = "", lastsS = 0 } = (await ask(call, { do: "code", role })).code ?? {};
  if (call.flags.json) printJson({ code, role, lastsS });
  else print(`${code}\n\nThe first to send this to the bot within ${lastsS / 60} minutes is paired, as ${role}.`);
  return 0;
};

async function change(call: Invocation, request: Params<"chats">): Promise<number> {
  for (const sender of (await ask(call, request)).senders) {
    const { app, id, role, state } = sender;
    if (call.flags.json) printJson(sender);
    else print(role ? `Paired ${app}:${id}, as ${role}.` : `Revoked ${app}:${id}.`);
    if (state === "listed") remark(`The role is the one in ${app.toUpperCase()}_ALLOW.`);
  }
  return 0;
}

const approve: Command = (call) => {
  expectArgs(call.args, 1, 1, "mote chats approve SENDER [--role ROLE] [--json]");
  return change(call, { do: "approve", ref: call.args[0] ?? "", role: roleIn(call.flags) });
};

const revoke: Command = (call) => {
  expectArgs(call.args, 1, 1, "mote chats revoke SENDER [--json]");
  return change(call, { do: "revoke", ref: call.args[0] ?? "" });
};

const login: Command = async (call) => {
  if (call.args.join(" ") !== "wechat") throw usageError("Usage: mote chats login wechat [--role ROLE]");
  const role = roleIn(call.flags);
  const user = await (await import("../wechat-login.js")).logIn(call.inputs);
  return user ? change(call, { do: "approve", ref: `wechat:${user}`, role }) : 0;
};

export default subcommands("chats", { list, code, approve, revoke, login });
