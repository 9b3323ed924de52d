import { chatUntilEnd } from "../chat-loop.js";
import { withClient } from "../client.js";
import { type Command, expectArgs, remark } from "../command.js";
import { isInteractive, PATIENT } from "../conversation.js";

const chat: Command = ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote chat [--chat ID] [--area ROOM]");
  if (isInteractive()) remark("/help lists the commands. Ctrl-C cancels a reply, Ctrl-D leaves.");
  const address = { chat_id: flags.chat ?? "chat", area: flags.area };
  const presets = isInteractive() ? {} : PATIENT;
  return withClient(inputs, (client) => chatUntilEnd(client, address, inputs.folder), presets, true);
};

export default chat;
