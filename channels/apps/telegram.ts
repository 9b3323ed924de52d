import * as z from "zod/mini";
import type { Call, ChatServer } from "../../src/api/index.js";
import type { App, Content, Incoming, Listener, Outgoing } from "./app.js";
import { appChannel } from "./channel.js";

const HOLD_S = 50;
/** After a quiet week the ids start anywhere, so the offset is dropped well before that. */
const QUIET_POLLS_MAX = 1000;
const FIX = "Get the bot's token from BotFather, and run: mote config set TELEGRAM_TOKEN TOKEN";
const CONFLICT = "Stop the other program that uses this bot or delete its webhook, or give Mote a bot of its own.";

const maybeText = z.optional(z.string());
const user = z.object({ id: z.number(), is_bot: z.optional(z.boolean()), first_name: maybeText, username: maybeText });
const place = z.object({
  message_id: z.optional(z.number()),
  chat: z.object({ id: z.number(), type: maybeText }),
  message_thread_id: z.optional(z.number()),
  is_topic_message: z.optional(z.boolean()),
});
const message = z.looseObject({
  ...place.shape,
  from: user,
  date: z.optional(z.number()),
  text: maybeText,
  voice: z.optional(z.object({ file_id: z.string() })),
});
const press = z.object({ id: z.string(), from: user, message: place, data: z.string() });
/** One that makes no sense is passed over, and the others are read. */
const update = z.object({
  update_id: z.number(),
  message: z.catch(z.optional(message), undefined),
  edited_message: z.catch(z.optional(message), undefined),
  callback_query: z.catch(z.optional(press), undefined),
});
const envelope = z.object({
  ok: z.boolean(),
  result: z.optional(z.unknown()),
  error_code: z.optional(z.number()),
  description: maybeText,
  parameters: z.optional(z.object({ retry_after: z.optional(z.number()), migrate_to_chat_id: z.optional(z.number()) })),
});

/** A topic of a forum is a chat of its own, written `CHAT/TOPIC`. */
function addressOf(chat: string): { chat_id: number; message_thread_id?: number } {
  const [chat_id = 0, message_thread_id] = chat.split("/").map(Number);
  return { chat_id, message_thread_id };
}

class Telegram implements App {
  readonly charsMax = 4096;
  #username = "";
  #offset: number | undefined;

  constructor(
    readonly server: ChatServer,
    private readonly token: string,
  ) {}

  /** It allows a message a second, and twenty a minute in a group. */
  gapMs(chat: string): number {
    return chat.startsWith("-") ? 3500 : 1000;
  }

  /** Even with no parse mode, @name is a mention. A word joiner, which does not show, keeps it text. */
  plain(text: string): string {
    return text.replace(/(?<!\w)@(?=\w)/g, "@\u2060");
  }

  async check(signal: AbortSignal): Promise<void> {
    this.#username = (await this.#call("getMe", user, { json: {}, signal })).username ?? "";
  }

  async listen({ signal, up, hear, poll }: Listener): Promise<void> {
    await this.check(signal);
    // The first poll is not held, so that a conflict shows before the channel counts as up.
    let timeout = 0;
    let quietPolls = 0;
    await poll(async () => {
      const allowed_updates = ["message", "edited_message", "callback_query"];
      const json = { offset: this.#offset, limit: 50, timeout, allowed_updates };
      const updates = await this.#call("getUpdates", z.array(update), { json, signal, timeoutS: timeout + 15 });
      up(`connected as @${this.#username}`);
      timeout = HOLD_S;
      quietPolls = updates.length > 0 ? 0 : quietPolls + 1;
      if (quietPolls > QUIET_POLLS_MAX) this.#offset = undefined;
      for (const each of updates) {
        const incoming = this.#read(each, signal);
        if (incoming) hear(incoming);
        this.#offset = each.update_id + 1;
      }
    });
  }

  send({ chat, text, question }: Outgoing, signal: AbortSignal): Promise<unknown> {
    const buttons = ["Yes", "No"].map((label) => ({ text: label, callback_data: `${label}:${question}` }));
    const reply_markup = question && { inline_keyboard: [buttons] };
    // A preview would have Telegram fetch any address that a model was talked into writing.
    const json = { ...addressOf(chat), text, reply_markup, link_preview_options: { is_disabled: true } };
    return this.#call("sendMessage", z.unknown(), { json, signal });
  }

  showTyping(chat: string, signal: AbortSignal): Promise<unknown> {
    return this.#call("sendChatAction", z.unknown(), { json: { ...addressOf(chat), action: "typing" }, signal });
  }

  #read(got: z.infer<typeof update>, signal: AbortSignal): Incoming | undefined {
    const { update_id, message, edited_message: edited, callback_query: pressed } = got;
    const [where, from] = [message ?? edited ?? pressed?.message, (message ?? edited ?? pressed)?.from];
    let content: Content | undefined;
    if (pressed) content = this.#button(pressed, signal);
    else if (message) content = this.#content(message);
    else if (edited?.text) content = { type: "edited" };
    if (!where || !from || from.is_bot || !content) return undefined;
    return {
      id: String(update_id),
      sender: String(from.id),
      name: [from.first_name, from.username && `@${from.username}`].filter(Boolean).join(" "),
      chat: where.is_topic_message ? `${where.chat.id}/${where.message_thread_id}` : String(where.chat.id),
      isGroup: where.chat.id < 0,
      sentMs: message?.date && message.date * 1000,
      content,
    };
  }

  #content({ text, voice, ...rest }: z.infer<typeof message>): Content | undefined {
    if (rest.sender_chat) return undefined;
    if (rest.forward_origin || rest.forward_date || rest.via_bot) return { type: "forwarded" };
    if (voice) return { type: "voice", download: (...limits) => this.#download(voice.file_id, ...limits) };
    if (text === undefined) return { type: "other" };
    const [address = "", command = "", to] = /^(\/\w+)?@(\w+)[,:]?/.exec(text) ?? [];
    if (to !== undefined && to.toLowerCase() !== this.#username.toLowerCase()) return undefined;
    const words = (command + text.slice(address.length)).replace(new RegExp(`\\s@${this.#username}$`, "i"), "").trim();
    return { type: "text", text: words === "/start" || words === "" ? "/help" : words };
  }

  #button({ id, data, message: { chat, message_id } }: z.infer<typeof press>, signal: AbortSignal): Content {
    const [label, question = ""] = data.split(":");
    const call = (method: string, json: object): void =>
      void this.#call(method, z.unknown(), { json, signal }).catch(() => {});
    const settle = (isOpen: boolean): void => {
      const text = isOpen ? undefined : "That question is closed, or was not put to you.";
      call("answerCallbackQuery", { callback_query_id: id, text });
      if (isOpen) call("editMessageReplyMarkup", { chat_id: chat.id, message_id });
    };
    return { type: "button", question, isYes: label === "Yes", settle };
  }

  async #download(file_id: string, bytesMax: number, signal: AbortSignal): Promise<{ body: Buffer; isCut: boolean }> {
    const file = await this.#call("getFile", z.object({ file_path: z.string() }), { json: { file_id }, signal });
    const answer = await this.server.ask(`file/bot${this.token}/${file.file_path}`, { bytesMax, signal, timeoutS: 60 });
    if (answer.status >= 300) throw this.server.fault("unavailable", `HTTP ${answer.status}`, 0, "Send it again.");
    return answer;
  }

  async #call<T>(method: string, result: z.core.$ZodType<T>, call: Call, hasMoved = false): Promise<T> {
    const { server } = this;
    const answer = await server.ask(`bot${this.token}/${method}`, call);
    const got = server.read(envelope, answer.json, answer);
    if (got.ok) return server.read(result, got.result, answer);
    // A group gets a new id when it grows into a supergroup, and a reminder that was set before has the old one.
    const chat_id = got.parameters?.migrate_to_chat_id;
    if (chat_id && !hasMoved) return this.#call(method, result, { ...call, json: { ...call.json, chat_id } }, true);
    const { error_code: status = answer.status, description: said = `HTTP ${status}` } = got;
    if (status === 401 || status === 404) throw server.fault("setting", said, 0, FIX);
    if (status === 409) throw server.fault("unavailable", said, 0, CONFLICT);
    if (status === 429) throw server.fault("busy", said, got.parameters?.retry_after ?? answer.waitS);
    throw server.fault(status >= 500 ? "unavailable" : "refused", said);
  }
}

export default appChannel({
  name: "telegram",
  open(parts, { ChatServer }) {
    const token = parts.config.TELEGRAM_TOKEN;
    return new Telegram(new ChatServer("Telegram", "TELEGRAM_URL", parts, [token]), token);
  },
});
