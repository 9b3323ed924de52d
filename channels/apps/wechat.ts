import { createHash } from "node:crypto";
import * as z from "zod/mini";
import { clamp } from "../../src/api/index.js";
import type { Content, Incoming } from "./app.js";
import { appChannel } from "./channel.js";
import { faultOf } from "./pacing.js";

const FROM_USER = 1;
const FROM_BOT = 2;
const FINISHED = 2;
const TEXT = 1;
/** The server holds a poll for 35 s unless it says otherwise. */
const HOLD_S = 35;
const HOLD_S_MAX = 300;

const maybeText = z.nullish(z.string());
const words = z.nullish(z.object({ text: maybeText }));
const message = z.object({
  message_id: maybeText,
  from_user_id: z.string().check(z.minLength(1), z.maxLength(128)),
  message_type: z._default(z.number(), FROM_USER),
  group_id: maybeText,
  create_time_ms: z.optional(z.number()),
  context_token: maybeText,
  item_list: z.array(z.object({ msg_id: maybeText, text_item: words, voice_item: words })),
});
const batch = z.object({
  msgs: z.nullish(z.array(z.catch(z.optional(message), undefined))),
  get_updates_buf: maybeText,
  longpolling_timeout_ms: z.nullish(z.number()),
});

/** What a message quotes is left out: it is not the sender's wish. */
function contentOf({ item_list: items }: z.infer<typeof message>): Content {
  const typed = items.flatMap(({ text_item }) => text_item?.text || []).join("\n");
  const spoken = items.flatMap(({ voice_item }) => voice_item?.text || []).join(" ");
  return typed || spoken ? { type: "text", text: typed || spoken, isSpoken: !typed } : { type: "other" };
}

function read(got: z.infer<typeof message> | undefined): Incoming[] {
  // A reply can go only to a person, so a group is not served.
  if (got?.message_type !== FROM_USER || got.group_id) return [];
  const { from_user_id: sender, create_time_ms: sentMs, context_token: ticket } = got;
  const id = got.message_id || got.item_list.find(({ msg_id }) => msg_id)?.msg_id;
  if (!id) return [];
  const known = { sentMs: sentMs || undefined, ticket: ticket ?? undefined };
  return [{ id, sender, chat: sender, isGroup: false, ...known, content: contentOf(got) }];
}

export default appChannel({
  name: "wechat",
  open(parts, { Weixin }) {
    const server = new Weixin(parts);
    // A cursor means nothing to another login.
    const login = `${createHash("sha256").update(parts.config.WECHAT_TOKEN).digest("hex").slice(0, 8)}:`;
    // Tencent's client goes on when the server declines this greeting.
    const check = (signal: AbortSignal): Promise<unknown> =>
      server.call("msg/notifystart", z.unknown(), { json: {}, signal }).catch((error) => {
        if (faultOf(error).code !== "refused") throw error;
      });
    return {
      server,
      check,
      charsMax: 4000,
      gapMs: () => 1000,
      plain: (text) => server.plain(text),
      async listen(listener) {
        const { signal } = listener;
        await check(signal);
        listener.up();
        let holdS = HOLD_S;
        await listener.poll(async () => {
          const json = {
            get_updates_buf: listener.cursor.startsWith(login) ? listener.cursor.slice(login.length) : "",
          };
          const got = await server.call("getupdates", batch, { json, signal, timeoutS: holdS + 15 }).catch((error) => {
            if (faultOf(error).code !== "timeout") throw error;
          });
          // Tencent's client takes a poll that is never answered for an empty one. A greeting tells it from an outage.
          if (!got) return void (await check(signal));
          for (const incoming of (got.msgs ?? []).flatMap(read)) listener.hear(incoming);
          if (got.get_updates_buf) listener.cursor = login + got.get_updates_buf;
          holdS = clamp((got.longpolling_timeout_ms ?? 0) / 1000, HOLD_S, HOLD_S_MAX);
        });
      },
      send({ chat, text, key, ticket }, signal) {
        const address = { from_user_id: "", to_user_id: chat, client_id: key, context_token: ticket };
        const item_list = [{ type: TEXT, text_item: { text } }];
        const msg = { ...address, message_type: FROM_BOT, message_state: FINISHED, item_list };
        return server.call("sendmessage", z.unknown(), { json: { msg }, signal });
      },
    };
  },
});
