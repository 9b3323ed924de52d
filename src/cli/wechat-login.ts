import { createInterface } from "node:readline";
import { renderUnicodeCompact } from "uqr";
import * as z from "zod/mini";
import { Weixin } from "../kernel/chats/weixin.js";
import { systemClock as clock, sleep } from "../kernel/clock.js";
import type { ConfigInputs } from "../kernel/config/layers.js";
import { Settings } from "../kernel/config/settings.js";
import { MoteError } from "../kernel/errors.js";
import { request } from "../kernel/net/web-client.js";
import { remark } from "./command.js";
import { applyChanges } from "./commands/config.js";

const LOGIN_MS = 8 * 60_000;
const POLL_GAP_MS = 1000;
const ENDINGS: Record<string, string> = {
  expired: "The QR code has expired. Run the command again.",
  verify_code_blocked: "The number was wrong too often. Try again later.",
  binded_redirect: "That account has this bot already. Remove the bot in WeChat, and run the command again.",
};

const maybeText = z.nullish(z.string());
const offer = z.object({ qrcode: z.string(), qrcode_img_content: z.string().check(z.maxLength(1000)) });
const progress = z.object({
  status: z.string(),
  bot_token: maybeText,
  baseurl: maybeText,
  ilink_user_id: maybeText,
  redirect_host: maybeText,
});

async function askNumber(): Promise<string> {
  remark("Type the number that WeChat shows:");
  const lines = createInterface({ input: process.stdin });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (value === undefined) throw new MoteError("usage", "WeChat wants a number. Run the command in a terminal.");
  return value.trim();
}

/** Shows a QR code, and stores the token that a scan brings. Resolves to the id of the one who scanned. */
export async function logIn(inputs: ConfigInputs): Promise<string | undefined> {
  const config = { ...(await Settings.load(inputs)).config, WECHAT_TOKEN: "" };
  const home = new URL(config.WECHAT_URL);
  const server = new Weixin({ config, clock, web: (wanted) => request(wanted, config) });
  const { signal } = new AbortController();
  const got = await server.call("get_bot_qrcode?bot_type=3", offer, { json: { local_token_list: [] }, signal });
  remark(
    `${renderUnicodeCompact(got.qrcode_img_content, { border: 4 })}\nScan this in WeChat, or open ${got.qrcode_img_content}`,
  );
  const query = new URLSearchParams({ qrcode: got.qrcode });
  for (const endMs = clock.uptimeMs() + LOGIN_MS; clock.uptimeMs() < endMs; await sleep(clock, POLL_GAP_MS)) {
    // A gateway may cut a poll that is held, which is no reason to give up.
    const state = await server.call(`get_qrcode_status?${query}`, progress, { signal, timeoutS: 50 }).catch(() => {});
    const { status = "wait", bot_token, baseurl, redirect_host, ilink_user_id } = state ?? {};
    if (Object.hasOwn(ENDINGS, status)) throw new MoteError("refused", `${ENDINGS[status]}`);
    if (status === "need_verifycode") query.set("verify_code", await askNumber());
    if (status === "scaned") query.delete("verify_code");
    if (status === "scaned_but_redirect" && redirect_host) config.WECHAT_URL = `${home.protocol}//${redirect_host}`;
    if (status !== "confirmed" || !bot_token) continue;
    const isMoved = baseurl?.startsWith(`${home.protocol}//`) && baseurl.replace(/\/*$/, "/") !== home.href;
    await applyChanges(inputs, { WECHAT_TOKEN: bot_token, ...(isMoved && baseurl && { WECHAT_URL: baseurl }) });
    remark("Logged in. The token is stored as WECHAT_TOKEN.");
    return ilink_user_id ?? undefined;
  }
  throw new MoteError("timeout", "No scan was confirmed. Check the network, and run the command again.");
}
