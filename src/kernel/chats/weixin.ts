import { randomInt } from "node:crypto";
import * as z from "zod/mini";
import { parseJson } from "../json.js";
import { type Call, ChatServer, type ServerParts } from "./server.js";

/** Of Tencent's own client, whose requests these follow. */
const VERSION = { text: "2.4.9", packed: (2 << 16) + (4 << 8) + 9 };
const LOGGED_OUT = -14;
/** As long as that client stays away after it. */
const LOGGED_OUT_WAIT_S = 3600;

const envelope = z.object({
  ret: z.nullish(z.number()),
  errcode: z.nullish(z.number()),
  errmsg: z.nullish(z.string()),
});

/** WeChat's iLink API, which its channel and its login both speak. */
export class Weixin extends ChatServer {
  constructor(parts: ServerParts) {
    super("WeChat", "WECHAT_URL", parts, [parts.config.WECHAT_TOKEN]);
  }

  async call<T>(path: string, schema: z.core.$ZodType<T>, call: Call): Promise<T> {
    const token = this.parts.config.WECHAT_TOKEN;
    const headers = {
      AuthorizationType: "ilink_bot_token",
      "X-WECHAT-UIN": btoa(String(randomInt(2 ** 32))),
      "iLink-App-Id": "bot",
      "iLink-App-ClientVersion": String(VERSION.packed),
      ...(token && { Authorization: `Bearer ${token}` }),
    };
    const json = call.json && token ? { ...call.json, base_info: { channel_version: VERSION.text } } : call.json;
    const answer = await this.ask(`ilink/bot/${path}`, { ...call, json, headers });
    const { status, waitS } = answer;
    const { ret, errcode, errmsg } = envelope.safeParse(answer.json).data ?? {};
    const said = `${errmsg || "error"} (${errcode || ret || `HTTP ${status}`})`;
    if (status === 401 || ret === LOGGED_OUT || errcode === LOGGED_OUT) {
      throw this.fault("setting", said, LOGGED_OUT_WAIT_S, "To log in again, run: mote chats login wechat");
    }
    if (status === 429) throw this.fault("busy", said, waitS);
    if (status >= 500 || ret === -1) throw this.fault("unavailable", said);
    if (status >= 400 || ret || errcode) throw this.fault("refused", said);
    // An id is a uint64, which a number would round. Inside a string, these quotes would be escaped.
    const exact = answer.body.toString().replace(/(?<!\\)("message_id"\s*:\s*)(\d+)/g, '$1"$2"');
    return this.read(schema, answer.json === undefined ? undefined : parseJson(exact), answer);
  }
}
