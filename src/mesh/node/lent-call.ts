/** One call from a hub, through this board's own action path, which has the last word. */
import { HUB_CHANNEL } from "../../agent/lender.js";
import { DEVICE_GET, DEVICE_SET } from "../../home/select.js";
import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import type { Proposal } from "../../toolbox/action.js";
import { tidyArguments } from "../../toolbox/arguments.js";
import type { Tool } from "../../toolbox/tool.js";
import type { MeshParts } from "../parts.js";
import type { Dialect, Invoke, Receipt } from "../protocol.js";
import { restoreStrings } from "./dialects.js";
import type { LentTools } from "./lent-tools.js";
import { type Offer, ONLY_LENT } from "./offer.js";

interface LentCall extends Pick<Invoke, "paramsJSON"> {
  tool: Tool;
  dialect: Dialect;
  chat: string;
  signal: AbortSignal;
}

/** Before the toolbox, which would load every family for an unknown name, and hint at tools that are not lent. */
export async function findLent({ registry }: MeshParts, offer: Offer, command: string): Promise<Tool> {
  const barrier = offer.barsTool(command);
  if (barrier) throw new MoteError("refused", barrier);
  await registry.update(command);
  const tool = registry.all().find(({ name }) => name === command);
  if (!tool) throw new MoteError("not_found", `This node has no tool named "${clip(command, 64)}".`);
  return tool;
}

function noApproval({ tool, summary, devices, rule }: Proposal): string {
  const refusal = `Refused: on this node it takes an approval to ${summary}, and a hub cannot give one.`;
  // Text from outside had a say in the call, and no rule spares that its approval.
  if (rule?.decision === "allow") return refusal;
  const device = devices?.length ? devices : undefined;
  const allowing = JSON.stringify({ tool: tool.name, device, channel: HUB_CHANNEL, decision: "allow" });
  return `${refusal} The node's owner can allow it by putting this first among the rules of its policy.json: ${allowing}`;
}

export async function performLent(parts: MeshParts, tools: LentTools, call: LentCall): Promise<Receipt> {
  const { config, log, registry, toolbox } = parts;
  const { tool, paramsJSON, dialect, chat, signal } = call;
  const { name } = tool;
  const schema = registry.parameters(tool);
  const tidy = tidyArguments(paramsJSON, schema, config.TOOL_INPUT_MAX_KB * 1024);
  const args = dialect === "openvela" ? restoreStrings(tidy, schema) : tidy;
  const notify = (text: string): void => log.info(`node: ${text}`);
  const request = { caller: { ...tools.caller, chat }, signal, notify };
  const { outcome, text, needsApproval, proposal } = await toolbox.perform({ name, args }, request);
  if (needsApproval && proposal) return { outcome, text: noApproval(proposal) };
  const mayBeUnlent = !proposal && tools.offer.barsDevices && (name === DEVICE_GET || name === DEVICE_SET);
  return { outcome, text: mayBeUnlent ? `${text} ${ONLY_LENT}` : text };
}
