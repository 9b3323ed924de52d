import type { Params, Result } from "../control/methods.js";
import { type Client, withClient } from "./client.js";
import { type Flags, type Invocation, print, printable, printJson, remark } from "./command.js";
import { askLine, isInteractive } from "./conversation.js";

type Approve = Params<"callTool">["approve"];
type Ending = Result<"callTool">;

/** Makes a call, and makes it again with the owner's yes if it takes one. */
export async function consented<End extends Ending>(
  flags: Flags,
  send: (approve: Approve) => Promise<End>,
): Promise<End> {
  const first = await send(flags.yes);
  const approve = first.needsApprovalTo;
  if (!approve || !isInteractive()) return first;
  return /^y(es)?$/i.test(await askLine(`Shall I ${printable(approve)}? [y/N] `)) ? send(approve) : first;
}

/** Prints how a call ended, and gives the exit status. */
export function report({ outcome, text, needsApprovalTo }: Ending, flags: Flags): number {
  const isFailure = outcome === "refused" || outcome === "failed" || outcome === "unknown";
  if (flags.json) printJson({ outcome, text });
  else (isFailure ? remark : print)(text);
  if (needsApprovalTo && !isInteractive()) remark("There is no terminal to ask on. Add --yes, or change APPROVAL.");
  return isFailure ? 1 : 0;
}

export async function runCall(
  { flags, inputs }: Omit<Invocation, "args">,
  send: (client: Client, approve: Approve) => Promise<Ending>,
): Promise<number> {
  return report(await withClient(inputs, (client) => consented(flags, (approve) => send(client, approve))), flags);
}
