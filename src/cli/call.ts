import type { Params, Result } from "../control/methods.js";
import { type Client, withClient } from "./client.js";
import { type Invocation, print, printable, printJson, remark } from "./command.js";
import { askLine, isInteractive } from "./conversation.js";

type Send = (client: Client, approve: Params<"callTool">["approve"]) => Promise<Result<"callTool">>;

/** Makes one call, asks for the owner's yes if it takes one, prints how it ended, and resolves to the exit status. */
export async function runCall({ flags, inputs }: Omit<Invocation, "args">, send: Send): Promise<number> {
  const { outcome, text, needsApprovalTo } = await withClient(inputs, async (client) => {
    const first = await send(client, flags.yes);
    const approve = first.needsApprovalTo;
    if (!approve || !isInteractive()) return first;
    return /^y(es)?$/i.test(await askLine(`Shall I ${printable(approve)}? [y/N] `)) ? send(client, approve) : first;
  });
  const isFailure = outcome === "refused" || outcome === "failed" || outcome === "unknown";
  if (flags.json) printJson({ outcome, text });
  else (isFailure ? remark : print)(text);
  if (needsApprovalTo && !isInteractive()) remark("There is no terminal to ask on. Add --yes, or change APPROVAL.");
  return isFailure ? 1 : 0;
}
