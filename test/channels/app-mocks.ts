/** Loopback stand-ins for the three chat apps, with one face: `deliver` a message, read `sent`, queue `faults`. */
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { field, intField } from "../../src/voice/models/protobuf.js";
import { mockSite } from "../support/web.js";

export const SECRET = "1234:a-secret-of-the-bot";

const reply = (response, status, json, headers = {}) => response.writeHead(status, headers).end(JSON.stringify(json));

/** What the mocks share. A message is `{ from, chat, text, id, ageS }`, and `extra` goes into the app's own form. */
function base() {
  let count = 0;
  const mock = { sent: [], tries: [], faults: [], isTokenBad: false, now: () => 0 };
  mock.complete = ({ from = "7", chat = from, id = ++count, ageS = 0, ...rest }) => {
    return { from, chat, id, sentMs: Date.now() - ageS * 1000, ...rest };
  };
  /** Records a send, unless the next of `faults` is due. */
  mock.take = (message, failures, success) => {
    mock.tries.push({ ...message, atMs: mock.now() });
    if (mock.faults.length > 0) return failures[mock.faults.shift()]();
    mock.sent.push(mock.tries.at(-1));
    return success;
  };
  return mock;
}

/** Holds a poll until there is something for it. */
function poller() {
  let held;
  const wake = () => {
    if (held?.()) held = undefined;
  };
  const hold = (answer) => {
    held = answer;
    wake();
  };
  return { hold, wake };
}

export async function telegramMock() {
  const mock = base();
  const { hold, wake } = poller();
  let updates = [];
  const no = (response, error_code, description, parameters) =>
    reply(response, error_code, { ok: false, error_code, description, parameters });
  const site = await mockSite(({ url, body }, response) => {
    if (url === `/file/bot${SECRET}/voice/1.oga`) return response.end(mock.voice);
    if (mock.isTokenBad || !url.startsWith(`/bot${SECRET}/`)) return no(response, 401, `Unauthorized ${url}`);
    const [method, json] = [url.split("/").at(-1), JSON.parse(body)];
    if (method === "getMe") return { ok: true, result: { id: 1, is_bot: true, username: "HomeBot" } };
    if (method === "getFile") return { ok: true, result: { file_path: "voice/1.oga" } };
    if (method === "getUpdates") {
      updates = updates.filter(({ update_id, isAgain }) => isAgain || update_id >= (json.offset ?? 0));
      return hold(() => {
        if (updates.length === 0 && json.timeout) return false;
        reply(response, 200, { ok: true, result: updates });
        for (const update of updates) update.isAgain = false;
        return true;
      });
    }
    if (method !== "sendMessage") return { ok: true, result: true };
    if (json.chat_id === mock.upgraded)
      return no(response, 400, "Bad Request: group chat was upgraded", { migrate_to_chat_id: -1005 });
    if (json.text.length > 4096) return no(response, 400, "Bad Request: message is too long");
    const failures = {
      temporary: () => response.writeHead(502).end("<html>Bad Gateway</html>"),
      limited: () => no(response, 429, "Too Many Requests: retry after 7", { retry_after: 7 }),
      permanent: () => no(response, 403, "Forbidden: bot was blocked by the user"),
    };
    return mock.take({ chat: String(json.chat_id), text: json.text, json }, failures, { ok: true, result: {} });
  });
  mock.push = (update) => {
    updates.push({ update_id: mock.complete({}).id, isAgain: true, ...update });
    wake();
  };
  mock.deliver = (given) => {
    const { from, chat, id, sentMs, text, extra, as = "message" } = mock.complete(given);
    const who = { from: { id: Number(from), first_name: "Ann" }, chat: { id: Number(chat) } };
    const voice = given.isVoice && { voice: { file_id: "f" } };
    mock.push({
      update_id: id,
      [as]: { message_id: id, date: Math.floor(sentMs / 1000), text, ...who, ...voice, ...extra },
    });
  };
  return Object.assign(mock, { site, settings: { TELEGRAM_TOKEN: SECRET, TELEGRAM_URL: site.url } });
}

export function feishuFrame(headers, payload, method = 1) {
  const pairs = Object.entries(headers).map(([key, value]) => field(5, field(1, key), field(2, String(value))));
  // A LogID of 64 bits, which no number holds.
  return Buffer.concat([
    intField(1, 5),
    intField(2, -3),
    intField(3, 9),
    intField(4, method),
    ...pairs,
    field(8, payload),
  ]);
}

export async function feishuMock() {
  const mock = Object.assign(base(), { received: [], tokens: 0, api: () => ({ code: 0, data: {} }) });
  const sockets = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(sockets, "listening");
  mock.drop = () => {
    for (const ws of sockets.clients) ws.terminate();
  };
  onTestFinished(() => sockets.close(mock.drop()));
  sockets.on("connection", (ws) =>
    ws.on("message", (bytes) => {
      mock.received.push(bytes);
      if (bytes.includes("ping") && !mock.isDeaf) ws.send(feishuFrame({ type: "pong" }, '{"PingInterval":120}', 0));
    }),
  );
  function signIn(url, json) {
    const isKnown = !mock.isTokenBad && (json.AppSecret ?? json.app_secret) === SECRET;
    if (url === "/callback/ws/endpoint") {
      const URL = `ws://127.0.0.1:${sockets.address().port}/ws?device_id=1&service_id=9`;
      return isKnown
        ? { code: 0, data: { URL, ClientConfig: { PingInterval: 120 } } }
        : { code: 514, msg: "auth", data: {} };
    }
    if (url === "/open-apis/auth/v3/tenant_access_token/internal") {
      if (!isKnown) return { code: 10014, msg: `app secret invalid: ${json.app_secret}` };
      return { code: 0, tenant_access_token: `t-${++mock.tokens}`, expire: 7200 };
    }
  }
  const site = await mockSite((request, response) => {
    const { url, body, headers } = request;
    const json = body ? JSON.parse(body) : {};
    if (json.AppID || json.app_id) return signIn(url, json);
    if (headers.authorization !== `Bearer t-${mock.tokens}`)
      return reply(response, 400, { code: 99991663, msg: "token" });
    if (url === "/open-apis/bot/v3/info") return { code: 0, bot: { open_id: "ou_bot" } };
    if (url.endsWith("/resources/f?type=file")) return response.end(mock.voice);
    if (url !== "/open-apis/im/v1/messages?receive_id_type=chat_id") return mock.api({ ...request, json });
    const failures = {
      temporary: () => reply(response, 500, { code: 1, msg: "internal" }),
      limited: () => reply(response, 400, { code: 99991400, msg: "limit" }, { "x-ogw-ratelimit-reset": "7" }),
      permanent: () => reply(response, 400, { code: 230002, msg: "the bot is not in the chat" }),
    };
    return mock.take({ chat: json.receive_id, text: JSON.parse(json.content).text, json }, failures, {
      code: 0,
      data: {},
    });
  });
  mock.push = (bytes) => {
    for (const ws of sockets.clients) ws.send(bytes);
  };
  mock.deliver = (given) => {
    const { from, chat, id, sentMs, text, extra, parts = 1 } = mock.complete(given);
    const [message_type, content] = given.isVoice ? ["audio", { file_key: "f" }] : [text ? "text" : "image", { text }];
    const place = { message_id: `om_${id}`, chat_id: chat, chat_type: chat === from ? "p2p" : "group" };
    const message = { ...place, message_type, create_time: String(sentMs), content: JSON.stringify(content), ...extra };
    const event = { sender: { sender_id: { open_id: from }, sender_type: "user" }, message };
    const header = { event_id: String(Math.random()), event_type: "im.message.receive_v1" };
    const bytes = Buffer.from(JSON.stringify({ schema: "2.0", header, event }));
    const size = Math.ceil(bytes.length / parts);
    for (let seq = parts - 1; seq >= 0; seq--) {
      const headers = { type: "event", message_id: `m${id}`, sum: parts, seq };
      mock.push(feishuFrame(headers, bytes.subarray(seq * size, (seq + 1) * size)));
    }
  };
  const settings = { FEISHU_APP_ID: "cli_0123456789abcdef", FEISHU_APP_SECRET: SECRET, FEISHU_URL: site.url };
  return Object.assign(mock, { site, settings });
}

export async function wechatMock() {
  const mock = Object.assign(base(), { logins: [] });
  const { hold, wake } = poller();
  const messages = [];
  const site = await mockSite(({ url, body, headers }, response) => {
    if (url === "/ilink/bot/get_bot_qrcode?bot_type=3") return { qrcode: "q", qrcode_img_content: `${site.url}/q` };
    if (url.startsWith("/ilink/bot/get_qrcode_status?qrcode=q")) return mock.logins.shift();
    const isKnown = headers.authorization === `Bearer ${SECRET}` && headers.authorizationtype === "ilink_bot_token";
    if (mock.isTokenBad || !isKnown) return { errcode: -14, errmsg: `session timeout ${headers.authorization}` };
    const { get_updates_buf, msg } = JSON.parse(body);
    if (url === "/ilink/bot/getupdates") {
      return hold(() => {
        const fresh = messages.slice(Number(get_updates_buf));
        return fresh.length > 0 && response.end(`{"msgs":[${fresh}],"get_updates_buf":"${messages.length}"}`);
      });
    }
    if (url !== "/ilink/bot/sendmessage") return {};
    const failures = {
      temporary: () => response.writeHead(503).end(),
      limited: () => response.writeHead(429, { "retry-after": "7" }).end(),
      permanent: () => ({ ret: -2 }),
    };
    return mock.take({ chat: msg.to_user_id, text: msg.item_list[0].text_item.text, json: msg }, failures, {});
  });
  mock.deliver = (given) => {
    const { from, id, sentMs, text, extra } = mock.complete(given);
    const item_list = [text ? { type: 1, text_item: { text } } : { type: 2, image_item: {} }];
    const rest = { from_user_id: from, message_type: 1, create_time_ms: sentMs, context_token: `c${id}`, item_list };
    // Ids that a number cannot tell apart.
    messages.push(`{"message_id":${2n ** 63n + BigInt(id)},${JSON.stringify({ ...rest, ...extra }).slice(1)}`);
    wake();
  };
  return Object.assign(mock, { site, settings: { WECHAT_TOKEN: SECRET, WECHAT_URL: site.url } });
}

export const APP_MOCKS = { telegram: telegramMock, feishu: feishuMock, wechat: wechatMock };
