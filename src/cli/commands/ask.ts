import type { FinalFrame } from "../../kernel/frames.js";
import { type Client, withClient } from "../client.js";
import { type Command, print, printJson, remark, stopSignal, usageError } from "../command.js";
import { askLine, converse, isInteractive, PATIENT } from "../conversation.js";

export function statusOf(frame: FinalFrame): number {
  if (frame.type === "error") return 1;
  return frame.actions?.some(({ outcome }) => outcome === "failed" || outcome === "unknown") ? 1 : 0;
}

const ask: Command = ({ args, flags, inputs }) => {
  const request = args.join(" ").trim();
  if (request === "") throw usageError("Usage: mote ask TEXT [--json] [--chat ID] [--area ROOM]");
  const chat = { chat_id: flags.chat ?? "cli", area: flags.area };
  const isLive = isInteractive() && !flags.json;

  async function turn(client: Client, text: string, stop: AbortSignal): Promise<number> {
    const { frame, unshown } = await converse(client, text, chat, isLive, stop);
    if (flags.json) printJson(frame);
    else (frame.type === "error" ? remark : print)(unshown);
    const needsYes = isLive && frame.type === "response" && frame.expects === "approval";
    return needsYes ? turn(client, (await askLine("[y/N] ", stop)) || "no", stop) : statusOf(frame);
  }

  return withClient(inputs, (client) => turn(client, request, stopSignal()), PATIENT);
};

export default ask;
