import type { Home } from "../home/home.js";
import { fold } from "../home/names.js";
import { lentId } from "../home/namesakes.js";
import { DEVICE_GET, DEVICE_SET, matchName } from "../home/select.js";
import { MoteError } from "../kernel/errors.js";
import { isRecord, parseJson } from "../kernel/json.js";
import { clip, listOf } from "../kernel/text.js";
import type { HelperOptions } from "../llm/helpers.js";
import { toolNameOf } from "../mesh/hub/catalogue/tools.js";
import type { Peer } from "../mesh/parts.js";
import { plain } from "../mesh/protocol.js";
import type { Runtime } from "../runtime.js";
import { callTool } from "./call.js";
import type { Params, Result } from "./methods.js";
import { runningHub } from "./nodes.js";

function peerOf(runtime: Runtime, ref: string): Peer {
  const { hub } = runningHub(runtime);
  const peer = hub.peer(ref) ?? hub.peer(hub.find(ref).id);
  if (peer) return peer;
  throw new MoteError("unavailable", `The node ${hub.find(ref).name} is offline, so nothing was sent.`);
}

/** Rewrites the arguments of a device tool so that they mean devices of this node, and no namesake elsewhere. */
function amongDevicesOf(home: Home, node: string, command: string, json: string): string {
  const args = parseJson(json.trim() || "{}");
  if (!isRecord(args)) throw new MoteError("invalid", "The arguments must be one JSON object.");
  const { name, area, kind, ...rest } = args;
  const own = home.devices.filter(
    (device) =>
      device.id.startsWith(lentId(node, "")) &&
      (!kind || device.kind === kind) &&
      (!area || device.areaKey === home.areaKeyOf(String(area))),
  );
  if (own.length === 0) throw new MoteError("not_found", `${node} lends no such device. See: mote devices`);
  const asked = [name || []].flat().map(String);
  const choice = (): string => `It has ${clip(listOf(own.map((device) => device.name)), 200)}.`;
  if (asked.length === 0 && command === DEVICE_SET) throw new MoteError("invalid", `Name the device. ${choice()}`);
  const named = asked.flatMap((said) => {
    const byId = own.filter(({ id }) => id === said || id === lentId(node, said));
    const found = byId.length > 0 ? byId : matchName(own, fold(said));
    if (found.length === 1 || (found.length > 1 && command === DEVICE_GET)) return found;
    const how = found.length === 0 ? "no device" : "several devices";
    throw new MoteError("not_found", `${node} has ${how} called "${plain(said)}". ${choice()}`);
  });
  return JSON.stringify({ ...rest, name: (asked.length > 0 ? named : own).map(({ id }) => id) });
}

/** The call of the hub's own registry that runs a node's command. */
function callOf(runtime: Runtime, { ref, command, args }: Params<"invokeNode">): { name: string; args: string } {
  const peer = peerOf(runtime, ref);
  const { member, commands } = peer;
  if (!commands.includes(command)) {
    const offers = `It offers ${plain(listOf(commands), 400) || "nothing"}.`;
    const fix = member.dialect === "mote" ? " Its owner can add to NODE_TOOLS." : "";
    throw new MoteError("not_found", `${member.name} does not offer "${plain(command)}". ${offers}${fix}`);
  }
  const name = toolNameOf(peer, command);
  return name ? { name, args } : { name: command, args: amongDevicesOf(runtime.home, member.name, command, args) };
}

export function invoke(
  runtime: Runtime,
  params: Params<"invokeNode">,
  asker: HelperOptions,
): Result<"invokeNode"> | Promise<Result<"invokeNode">> {
  try {
    return callTool(runtime, { ...callOf(runtime, params), approve: params.approve }, asker);
  } catch (error) {
    if (error instanceof MoteError) return { outcome: "refused", text: error.message };
    throw error;
  }
}

export async function say(
  runtime: Runtime,
  { ref, text }: Params<"sayToNode">,
  { signal }: HelperOptions,
): Promise<Result<"sayToNode">> {
  const peer = peerOf(runtime, ref);
  return { name: peer.member.name, reply: await runningHub(runtime).forwarding.say(peer, text, signal) };
}
