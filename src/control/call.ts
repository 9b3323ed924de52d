import type { Caller } from "../kernel/trust.js";
import type { Runtime } from "../runtime.js";
import { requireOn } from "../tasks/units.js";
import type { ActionRequest } from "../toolbox/action.js";
import type { ToolCall } from "../toolbox/tool.js";
import type { Params, Result } from "./methods.js";

export const OWNER: Caller = { channel: "cli", sender: "owner", chat: "tools", role: "owner" };

/** Whether a request's `approve` is a yes to this. */
export function isApprovedBy(approve: Params<"callTool">["approve"], summary: string): boolean {
  return approve === true || approve === summary;
}

export async function callTool(
  { toolbox, registry, config }: Runtime,
  { name, args, approve }: ToolCall & Pick<Params<"callTool">, "approve">,
  asker: Pick<ActionRequest, "signal"> & Partial<ActionRequest>,
): Promise<Result<"callTool">> {
  const isApproved = (summary: string): boolean => isApprovedBy(approve, summary);
  const { outcome, text, proposal, needsApproval } = await toolbox.perform(
    { name, args },
    { caller: OWNER, ...asker, isApproved },
  );
  if (!proposal && !registry.all().some((tool) => tool.name === name)) requireOn(name, config);
  return { outcome, text, needsApprovalTo: needsApproval ? proposal?.summary : undefined };
}
