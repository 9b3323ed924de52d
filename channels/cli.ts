import { defineChannel, frameTooLarge } from "../src/api/index.js";

const DEFAULT_CHAT = "cli";

/** What `mote chat` and `mote ask` talk to. */
export default defineChannel({
  name: "cli",
  start: ({ config, inbox, socket }) => ({
    stop: socket.onChat((line, cut, { send }) => {
      if (cut) {
        const { code, message } = frameTooLarge(config.FRAME_MAX_KB * 1024);
        void send({ type: "error", code, content: message, chat_id: DEFAULT_CHAT });
      } else inbox.offer(line, { sender: "owner", role: "owner", defaultChat: DEFAULT_CHAT, send });
    }),
  }),
});
