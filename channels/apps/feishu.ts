import { on, once } from "node:events";
import { WebSocket } from "ws";
import * as z from "zod/mini";
import { type Cancel, type Feishu, isTooDeep, MoteError, parseJson } from "../../src/api/index.js";
import type { Adapter, App, AppContext, Content, Incoming, Listener, Outgoing } from "./app.js";
import { appChannel } from "./channel.js";
import { acknowledgement, EVENT_BYTES_MAX, Joiner, ping, readFrame } from "./feishu-wire.js";
import { bounded } from "./pacing.js";

const HANDSHAKE_MS = 15_000;
/** It is busy, has failed inside, or still counts connections that are gone. */
const PASSING = [1, 1000040343, 1000040350];

const maybeText = z.optional(z.string());
const id = z.string().check(z.regex(/^[\w-]{1,128}$/));
const pace = z.object({ PingInterval: z.number().check(z.gte(1), z.lte(3600)) });
const endpoint = z.object({
  data: z.object({ URL: z.url({ protocol: /^wss?$/ }), ClientConfig: z.catch(pace, { PingInterval: 120 }) }),
});
const mention = z.object({ key: z.string(), name: maybeText, id: z.optional(z.object({ open_id: maybeText })) });
const message = z.object({
  message_id: id,
  chat_id: id,
  chat_type: maybeText,
  message_type: z.string(),
  create_time: z.optional(z.coerce.number()),
  content: z.string(),
  mentions: z.nullish(z.array(mention)),
});
const event = z.object({
  header: z.object({ event_type: z.literal("im.message.receive_v1") }),
  event: z.object({
    sender: z.object({ sender_id: z.object({ open_id: id }), sender_type: z.optional(z.literal("user")) }),
    message,
  }),
});
/** Of a text, a voice note, or a post, whose `content` is lines of pieces. */
const body = z.object({
  text: maybeText,
  file_key: z.optional(id),
  content: z.optional(z.array(z.array(z.object({ text: maybeText, user_id: maybeText })))),
});

type Servers = Parameters<Adapter["open"]>[1];

class FeishuApp implements App {
  readonly charsMax = 4000;
  readonly server: Feishu;
  #botId: string | undefined;

  constructor(
    private readonly parts: AppContext,
    private readonly servers: Servers,
  ) {
    this.server = new servers.Feishu(parts);
  }

  /** It allows five a second. */
  gapMs(): number {
    return 500;
  }

  plain(text: string): string {
    return this.server.plain(text);
  }

  check(signal: AbortSignal): Promise<unknown> {
    return this.server.authorization(signal);
  }

  send({ chat, text, key }: Outgoing, signal: AbortSignal): Promise<void> {
    return this.server.send(chat, text, key, signal);
  }

  async listen({ signal, up, hear }: Listener): Promise<void> {
    const { ws, service, pingS } = await this.#dial(signal);
    const pulse = { pingS, isHeard: true };
    const joiner = new Joiner();
    let cancelBeat: Cancel | undefined;
    // A connection that a router has forgotten looks just like a quiet one.
    const beat = (): void => {
      if (pulse.isHeard) ws.send(ping(service));
      else ws.terminate();
      pulse.isHeard = false;
      cancelBeat = this.parts.clock.after(pulse.pingS * 1000, beat);
    };
    try {
      // Before it opens, since a frame may come with the handshake.
      const frames = on(ws, "message", { signal, close: ["close"] });
      await once(ws, "open", { signal });
      up();
      beat();
      for await (const [bytes] of frames) {
        pulse.isHeard = true;
        const frame = readFrame(bytes);
        const type = frame?.headers.get("type");
        if (type === "pong") pulse.pingS = pace.safeParse(parseJson(`${frame?.payload}`)).data?.PingInterval ?? pingS;
        const whole = frame && type === "event" && joiner.add(frame);
        if (!whole) continue;
        const incoming = this.#read(parseJson(whole.toString()));
        if (incoming) hear(incoming);
        ws.send(acknowledgement(frame));
      }
    } finally {
      cancelBeat?.();
      ws.terminate();
    }
  }

  async #dial(signal: AbortSignal): Promise<{ ws: WebSocket; service: number; pingS: number }> {
    const { config, clock } = this.parts;
    await this.check(signal);
    const about = await this.server.fetch("bot/v3/info", { signal }).catch(() => undefined);
    this.#botId = z.object({ bot: z.object({ open_id: id }) }).safeParse(about?.json).data?.bot.open_id;
    const json = { AppID: config.FEISHU_APP_ID, AppSecret: config.FEISHU_APP_SECRET };
    const { data } = await this.server.signIn("callback/ws/endpoint", endpoint, { json, signal }, PASSING);
    const url = new URL(data.URL);
    if (url.protocol === "ws:" && config.FEISHU_URL.startsWith("https:")) {
      throw new MoteError("unavailable", "Feishu offered a connection that is not encrypted. Check FEISHU_URL.");
    }
    const tunnel = await bounded(clock, HANDSHAKE_MS, signal, (own) => this.servers.tunnelTo(url, config, own));
    const limits = { maxPayload: EVENT_BYTES_MAX, perMessageDeflate: false, handshakeTimeout: HANDSHAKE_MS };
    const ws = new WebSocket(url, { ...limits, ...(tunnel && { createConnection: () => tunnel }) }).on(
      "error",
      () => {},
    );
    return { ws, service: Number(url.searchParams.get("service_id")), pingS: data.ClientConfig.PingInterval };
  }

  #read(json: unknown): Incoming | undefined {
    const got = isTooDeep(json) ? undefined : event.safeParse(json).data?.event;
    const content = got && this.#content(got.message);
    if (!content) return undefined;
    const { message_id: id, chat_id: chat, chat_type, create_time: sentMs } = got.message;
    return { id, sender: got.sender.sender_id.open_id, chat, isGroup: chat_type === "group", sentMs, content };
  }

  #content(got: z.infer<typeof message>): Content | undefined {
    const mentions = got.mentions ?? [];
    const bot = this.#botId ? mentions.find(({ id }) => id?.open_id === this.#botId) : mentions[0];
    if (got.chat_type === "group" && mentions.length > 0 && !bot) return undefined;
    if (got.message_type === "merge_forward") return { type: "forwarded" };
    const { text, file_key, content: lines } = body.safeParse(parseJson(got.content)).data ?? {};
    if (got.message_type === "audio" && file_key) {
      const path = `im/v1/messages/${got.message_id}/resources/${file_key}?type=file`;
      return {
        type: "voice",
        download: (bytesMax, signal) => this.server.fetch(path, { bytesMax, signal, timeoutS: 60 }),
      };
    }
    const written = text ?? lines?.map((line) => line.map((piece) => piece.text ?? piece.user_id).join("")).join("\n");
    if (!written?.trim() || !["text", "post"].includes(got.message_type)) return { type: "other" };
    const nameOf = (key: string): string =>
      key === bot?.key ? "" : (mentions.find((each) => each.key === key)?.name ?? key);
    return { type: "text", text: written.replace(/@_user_\d+/g, nameOf).trim() || "/help" };
  }
}

export default appChannel({ name: "feishu", open: (parts, servers) => new FeishuApp(parts, servers) });
