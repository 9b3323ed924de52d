/** `chat.forward`: an event from a hub is input for its node, and a request from a node is a message to send out. */
import * as z from "zod/mini";
import { label } from "./protocol.js";

export const FORWARD = "chat.forward";
/** Of a reply that passes between two Motes. */
export const REPLY_CHARS_MAX = 16_000;
/** Of a message that a Mote hub sends out for a node. */
export const NOTICE_CHARS_MAX = 2000;
/** Where `mote chat` listens unless it is told otherwise. */
export const CONSOLE = { channel: "cli", chat: "chat" };

export const forwardSchema = z.object({
  channel: label,
  chat_id: z.union([label, z.number()]),
  content: z.string(),
  /** Between two Motes: this is not the reply to a message. */
  notice: z.optional(z.boolean()),
});
export type Forward = z.infer<typeof forwardSchema>;
