import type * as z from "zod/mini";
import type { Clock } from "../clock.js";
import type { Config } from "../config/symbols.gen.js";
import { MoteError } from "../errors.js";
import { isTooDeep, parseJson } from "../json.js";
import type { Web, WebReply } from "../net/web.js";
import { clip } from "../text.js";
import { check } from "../zod.js";

const REPLY_BYTES_MAX = 4 * 1024 * 1024;
const WAIT_S_MAX = 3600;

export interface ServerParts {
  config: Config;
  clock: Clock;
  web: Web;
}

export interface Call {
  signal: AbortSignal;
  /** Makes it a POST. */
  json?: object;
  headers?: Record<string, string>;
  timeoutS?: number;
  bytesMax?: number;
}

export type Answer = WebReply & { json: unknown; waitS?: number };

/**
 * What a chat app said no with. The code says what to do: `unavailable` passes, `busy` passes after `waitMs`,
 * `setting` is a bad credential, and `refused` is final.
 */
export type Fault = MoteError & { waitMs?: number };

/** The server of one chat app. */
export class ChatServer {
  /** Its wall time at this machine's boot. */
  #epochMs: number | undefined;

  constructor(
    readonly title: string,
    private readonly setting: "TELEGRAM_URL" | "FEISHU_URL" | "WECHAT_URL",
    protected readonly parts: ServerParts,
    /** Kept out of faults, in case it echoes them. */
    protected secrets: string[],
  ) {}

  /** By the server's clock: a board with no RTC wakes up in the past, where nothing looks old. */
  now(): number {
    const { clock } = this.parts;
    return this.#epochMs === undefined ? clock.now() : this.#epochMs + clock.uptimeMs();
  }

  async ask(path: string, { json, headers, signal, ...limits }: Call): Promise<Answer> {
    const { config, clock, web } = this.parts;
    let waitS: number | undefined;
    // The client leaves a trace on the signal that it is given, and a channel's lasts for months.
    const own = new AbortController();
    const abort = (): void => own.abort(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    const reply = await web({
      signal: own.signal,
      url: config[this.setting].replace(/\/*$/, "/") + path,
      method: json ? "POST" : "GET",
      headers: { ...(json && { "content-type": "application/json; charset=utf-8" }), ...headers },
      body: json && JSON.stringify(json),
      isTrusted: true,
      timeoutS: 15,
      bytesMax: REPLY_BYTES_MAX,
      ...limits,
      onHeaders: (got) => {
        waitS = Number(got["retry-after"] ?? got["x-ogw-ratelimit-reset"]) || undefined;
        this.#epochMs = Date.parse(got.date ?? "") - clock.uptimeMs() || this.#epochMs;
      },
    }).finally(() => signal.removeEventListener("abort", abort));
    const value = reply.body[0] === 0x7b ? parseJson(reply.body.toString()) : undefined;
    return { ...reply, waitS, json: isTooDeep(value) ? undefined : value };
  }

  /** A reply that is not the app's own is a proxy's or a captive portal's, and says nothing final. */
  read<T>(schema: z.core.$ZodType<T>, value: unknown, { status, waitS }: Answer): T {
    if (status === 429 && value === undefined) throw this.fault("busy", "HTTP 429", waitS);
    const what = `${this.title} (${this.setting}) gave an unexpected answer, with HTTP ${status}`;
    return check(schema, value, "unavailable", what);
  }

  /** Feishu and WeChat see tags and links even in text. A word joiner, which does not show, prevents that. */
  plain(text: string): string {
    return text.replace(/<(?=\s*\/?[a-z])|\](?=\()/gi, "$&\u2060");
  }

  fault(code: "unavailable" | "busy" | "setting" | "refused", said: string, waitS = 0, fix = ""): Fault {
    const clean = this.secrets.reduce((text, secret) => (secret ? text.replaceAll(secret, "********") : text), said);
    const message = `${this.title} answered: ${clip(clean.replace(/[\s\p{Cc}]+/gu, " "), 300)}. ${fix}`.trim();
    return Object.assign(new MoteError(code, message), { waitMs: Math.min(waitS, WAIT_S_MAX) * 1000 });
  }
}
