import * as z from "zod/mini";
import { type Answer, type Call, ChatServer, type ServerParts } from "./server.js";

const RATE_LIMITED = [99991400, 230020];
const TOKEN_LAPSED = [99991661, 99991663];
const RENEW_EARLY_S = 300;
const FIX = "Check FEISHU_APP_ID and FEISHU_APP_SECRET against the app's Credentials page, and FEISHU_URL for Lark.";

const envelope = z.object({ code: z.number(), msg: z.optional(z.string()) });
const grant = z.object({ tenant_access_token: z.string().check(z.regex(/^[!-~]+$/)), expire: z.number() });

/** Feishu's HTTP API, which its channel and its tools both speak. */
export class Feishu extends ChatServer {
  #token: { value: string; endMs: number } | undefined;

  constructor(parts: ServerParts) {
    super("Feishu", "FEISHU_URL", parts, [parts.config.FEISHU_APP_SECRET]);
  }

  /** A call that the app's secret vouches for. `passing` are its codes that do not put that in doubt. */
  async signIn<T>(path: string, schema: z.core.$ZodType<T>, call: Call, passing: number[] = []): Promise<T> {
    const answer = await this.ask(path, call);
    const { code, msg = "" } = this.read(envelope, answer.json, answer);
    if (passing.includes(code)) throw this.fault("unavailable", `${msg} (${code})`);
    this.#expectSuccess(answer, FIX);
    return this.read(schema, answer.json, answer);
  }

  /** The whole answer, for a download. */
  async fetch(path: string, call: Call): Promise<Answer> {
    const attempt = async (): Promise<Answer> =>
      this.ask(`open-apis/${path}`, { ...call, headers: { authorization: await this.authorization(call.signal) } });
    let answer = await attempt();
    if (TOKEN_LAPSED.includes(envelope.safeParse(answer.json).data?.code ?? 0)) {
      this.#token = undefined;
      answer = await attempt();
    }
    if (answer.status >= 300 || answer.json !== undefined) this.#expectSuccess(answer);
    return answer;
  }

  async call<T>(path: string, data: z.core.$ZodType<T>, call: Call): Promise<T> {
    const answer = await this.fetch(path, call);
    return this.read(data, this.read(z.object({ data: z.optional(z.unknown()) }), answer.json, answer).data, answer);
  }

  /** `markup` is sent as it is. The same `uuid` within an hour makes one message. */
  async send(chat: string, markup: string, uuid: string, signal: AbortSignal): Promise<void> {
    const json = { receive_id: chat, msg_type: "text", content: JSON.stringify({ text: markup }), uuid };
    await this.call("im/v1/messages?receive_id_type=chat_id", z.unknown(), { json, signal });
  }

  async authorization(signal: AbortSignal): Promise<string> {
    const { config, clock } = this.parts;
    if (!this.#token || this.#token.endMs <= clock.uptimeMs()) {
      const json = { app_id: config.FEISHU_APP_ID, app_secret: config.FEISHU_APP_SECRET };
      const got = await this.signIn("open-apis/auth/v3/tenant_access_token/internal", grant, { json, signal });
      this.#token = { value: got.tenant_access_token, endMs: clock.uptimeMs() + (got.expire - RENEW_EARLY_S) * 1000 };
      this.secrets = [config.FEISHU_APP_SECRET, got.tenant_access_token];
    }
    return `Bearer ${this.#token.value}`;
  }

  #expectSuccess(answer: Answer, fix?: string): void {
    const { code, msg = "" } = this.read(envelope, answer.json, answer);
    if (code === 0) return;
    const said = `${msg} (${code})`;
    if (answer.status === 429 || RATE_LIMITED.includes(code)) throw this.fault("busy", said, answer.waitS);
    if (answer.status >= 500) throw this.fault("unavailable", said);
    throw this.fault(fix ? "setting" : "refused", said, 0, fix);
  }
}
