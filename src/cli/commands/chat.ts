import { mkdirSync } from "node:fs";
import { dataFolder } from "../../kernel/paths.js";
import { FOLDER_MODE } from "../../kernel/storage/durable.js";
import { chatUntilEnd } from "../chat-loop.js";
import { isVisitor, withClient } from "../client.js";
import { type Command, expectArgs, remark } from "../command.js";
import { isInteractive, PATIENT } from "../conversation.js";

const chat: Command = ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote chat [--chat ID] [--area ROOM]");
  if (isInteractive()) remark("/help lists the commands. Ctrl-C cancels a reply, Ctrl-D leaves.");
  const address = { chat_id: flags.chat ?? "chat", area: flags.area };
  const presets = isInteractive() ? {} : PATIENT;
  // What a member of the service's group types is kept in their own folder.
  const folder = isVisitor(inputs.folder) ? dataFolder({ ...inputs.env, MOTE_HOME: "" }) : inputs.folder;
  if (folder !== inputs.folder && isInteractive()) mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
  return withClient(inputs, (client) => chatUntilEnd(client, address, folder), presets, true);
};

export default chat;
