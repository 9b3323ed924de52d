import * as z from "zod/mini";
import { HUB_CHANNEL } from "../../agent/lender.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { isFinal, type OutFrame } from "../../kernel/frames.js";
import { jsonBytes } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import { defineTool, type Tool } from "../../toolbox/tool.js";
import { CONSOLE, FORWARD, type Forward, forwardSchema, NOTICE_CHARS_MAX, REPLY_CHARS_MAX } from "../forward.js";
import type { MeshParts, NodeUnit, Uplink } from "../parts.js";
import { label } from "../protocol.js";
import { Offer } from "./offer.js";

/** An openvela hub hangs up at a frame of 4096 bytes. The rest is for the request around the payload. */
const OPENVELA_PAYLOAD_BYTES_MAX = 3990;
const PIECES_MAX = 8;
/** A character at its longest in JSON, and an ellipsis. */
const ROOM_BYTES_MIN = 9;

/** Takes what a hub forwards as input from a member, and forwards back whatever this board has to say there. */
export function forwardedChat(parts: MeshParts): NodeUnit {
  const { bus, config, log, registry } = parts;
  const inbox = bus.inbox(HUB_CHANNEL);
  const scope = new Offer(parts);
  let uplink: Uplink | undefined;

  /** Over the link of the moment, since a notice can outlive the one that its message came by. */
  async function forward(message: Forward): Promise<void> {
    if (!uplink) throw new MoteError("unavailable", "The hub is not connected. See: mote doctor");
    const { link, dialect } = uplink;
    const { notice: _, ...plain } = message;
    const payloads =
      dialect === "mote" ? [{ ...message, content: clip(message.content, REPLY_CHARS_MAX) }] : cut(plain);
    await Promise.all(payloads.map((payload) => link.request(FORWARD, { payload })));
  }

  function take(payload: unknown): void {
    const message = forwardSchema.safeParse(payload).data;
    if (!message) return void log.warn(`node: skipped a ${FORWARD} that lacks a channel, a chat_id or its content.`);
    const { channel, chat_id, content } = message;
    const send = async (frame: OutFrame): Promise<void> => {
      const notice = frame.type === "notice" || undefined;
      if (notice || isFinal(frame)) await forward({ channel, chat_id, content: frame.content, notice });
    };
    // The hub's channel stands as the sender, which is all that a notice needs to find its way back after a restart.
    const origin = { sender: channel, role: "member", scope, defaultChat: "", send } as const;
    inbox.offer(JSON.stringify({ type: "message", content, chat_id, area: config.NODE_AREA }), origin);
  }

  inbox.onNotice(async ({ content, chat_id }, { sender }) => {
    await forward({ channel: sender, chat_id, content, notice: true });
    return true;
  });
  const tools = [hubSay(forward)];
  registry.addSupplier({ name: "hub_say", open: async () => tools, warn: (problem) => parts.warn("hub_say", problem) });

  return {
    join(joined) {
      uplink = joined;
      // Checked by `take`, because an event that does not fit its schema would cost the link.
      joined.link.on(FORWARD, z.unknown(), take);
      joined.link.onEnd(() => {
        if (uplink === joined) uplink = undefined;
      });
    },
  };
}

/** The message as payloads that an openvela hub can read. What does not fit in the last one is left out. */
function cut(message: Forward): Forward[] {
  const roomBytes = OPENVELA_PAYLOAD_BYTES_MAX - jsonBytes({ ...message, content: "" });
  const pieces: string[] = [];
  let [piece, bytes] = ["", ROOM_BYTES_MIN];
  for (const character of message.content) {
    if (bytes > roomBytes && pieces.length === PIECES_MAX - 1) {
      piece += "…";
      break;
    }
    if (bytes > roomBytes) {
      pieces.push(piece);
      [piece, bytes] = ["", ROOM_BYTES_MIN];
    }
    piece += character;
    bytes += jsonBytes(character) - 2;
  }
  return [...pieces, piece].map((content) => ({ ...message, content }));
}

function hubSay(forward: (message: Forward) => Promise<void>): Tool {
  return defineTool({
    name: "hub_say",
    description: "Show a message to the people in a chat on the hub. The hub does not act on it.",
    input: z.object({
      text: z.string().check(z.trim(), z.minLength(1, "is empty"), z.maxLength(NOTICE_CHARS_MAX)),
      channel: z._default(label, CONSOLE.channel),
      chat_id: z._default(label, CONSOLE.chat),
    }),
    effect: "act",
    untrusted: true,
    async run({ text, channel, chat_id }) {
      try {
        await forward({ channel, chat_id, content: text, notice: true });
        return "The hub has taken the message.";
      } catch (error) {
        const cause = clip(messageOf(error), 300);
        return error instanceof MoteError && error.code === "timeout"
          ? { outcome: "unknown", text: `It was sent, but whether it arrived is unknown. ${cause}` }
          : { outcome: "failed", text: `It was not delivered. ${cause}` };
      }
    },
  });
}
