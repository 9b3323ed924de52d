import * as z from "zod/mini";
import { type ChannelContext, defineChannel, frameTooLarge, type OutFrame, parseJson } from "../src/api/index.js";

const DEFAULT_CHAT = "cli";
const SENDER = "owner";
const LISTEN_START = '{"type":"listen"';
const listenSchema = z.object({ chat_id: z.string().check(z.maxLength(256)) });

type Peer = Parameters<Parameters<ChannelContext["socket"]["onChat"]>[0]>[2];

/** What `mote chat` and `mote ask` talk to. A connection is in the chat that it last spoke in, or asked to listen to. */
export default defineChannel({
  name: "cli",
  start({ config, inbox, socket }) {
    const chats = new Map<Peer, string>();

    function seat(peer: Peer, chat: string): void {
      if (peer.gone.aborted) return;
      if (!chats.has(peer)) peer.gone.addEventListener("abort", () => chats.delete(peer));
      chats.set(peer, chat);
    }

    async function deliver(frame: OutFrame): Promise<boolean> {
      const peers = [...chats.keys()].filter((peer) => chats.get(peer) === String(frame.chat_id));
      // One that has been suspended must not hold back the answer for another that reads.
      await Promise.any(peers.map((peer) => peer.send(frame).then(() => peer.gone.throwIfAborted())));
      return true;
    }

    function receive(line: string, peer: Peer): void {
      const listen = line.startsWith(LISTEN_START) ? listenSchema.safeParse(parseJson(line)).data : undefined;
      if (listen) {
        const chat = listen.chat_id || DEFAULT_CHAT;
        seat(peer, chat);
        inbox.reachable({ sender: SENDER, chat });
        return void peer.send({ type: "result", value: null });
      }
      // A notice can come long after `mote ask` has gone.
      const send = async (frame: OutFrame): Promise<void> =>
        void (await (frame.type === "notice" && peer.gone.aborted ? deliver(frame) : peer.send(frame)));
      seat(peer, inbox.offer(line, { sender: SENDER, role: "owner", defaultChat: DEFAULT_CHAT, send }));
    }

    inbox.onNotice(deliver);
    return {
      stop: socket.onChat((line, cut, peer) => {
        if (!cut) return receive(line, peer);
        const { code, message } = frameTooLarge(config.FRAME_MAX_KB * 1024);
        void peer.send({ type: "error", code, content: message, chat_id: DEFAULT_CHAT });
      }),
    };
  },
});
