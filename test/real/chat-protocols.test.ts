/** Each chat app's channel on a scripted bus, against its loopback mock. */
import { readdirSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { readFrame } from "../../channels/apps/feishu-wire.js";
import { request } from "../../src/kernel/net/web-client.js";
import { serveApp, until } from "../channels/app-harness.js";
import { SECRET } from "../channels/app-mocks.js";
import { scriptedBus } from "../channels/harness.js";
import { toLoopback } from "../support/web.js";

async function open(name, options) {
  const agent = await scriptedBus();
  const app = await serveApp(name, agent, options);
  const notify = (text, sender = "7") => agent.bus.notify({ channel: name, sender, chat: sender }, text);
  return { agent, app, mock: app.mock, notify, heard: () => agent.heard.map(({ text }) => text) };
}

describe.each(["telegram", "feishu", "wechat"])("%s", (name) => {
  it("admits nobody with an empty list, pairs by a code once, and revokes at once", async () => {
    const { agent, app, mock, notify, heard } = await open(name, { allow: [] });
    mock.deliver({ text: "open the gate" });
    await until(() => app.pairing.list().length === 1);
    expect(app.pairing.list()).toMatchObject([{ app: name, id: "7", state: "waiting" }]);
    expect([mock.tries, readdirSync(app.folder), await notify("secret")]).toEqual([[], [], false]);
    const { code } = app.pairing.newCode("owner");
    expect(await app.ask(code.toLowerCase())).toMatch(/paired, as owner/);
    mock.deliver({ text: code, from: "8" });
    mock.deliver({ text: "hold" });
    await until(() => agent.heard.length === 1);
    app.pairing.revoke("7");
    expect([agent.heard[0].signal.aborted, await notify("secret")]).toEqual([true, false]);
    app.pairing.approve(`${name}:8`, "guest");
    expect(await app.ask({ text: "hi", from: "8" })).toBe("hi");
    expect([heard(), mock.sent.length]).toEqual([["hold", "hi"], 2]);
  });

  it("drops a redelivery, also after a restart, and answers a stale command without running it", async () => {
    const { app, mock, notify, heard } = await open(name);
    await app.ask({ text: "once", id: 100 });
    mock.deliver({ text: "once", id: 100 });
    await app.ask({ text: "next", id: 101 });
    await app.restart();
    expect(await notify("ding")).toBe(true);
    mock.deliver({ text: "once", id: 100 });
    expect(await app.ask({ text: "open the gate", id: 102, ageS: 3600 })).toMatch(/“open the gate”.* 60 minutes late/);
    expect(heard()).toEqual(["once", "next"]);
    if (name === "wechat") expect(mock.sent.map(({ json }) => json.context_token).join()).toBe("c100,c101,c101,c102");
  });

  it("tries again after a passing fault, waits as long as it is told, and stops at a final one", async () => {
    const { app, mock, notify } = await open(name);
    mock.faults.push("temporary", "limited");
    expect(await app.ask("hi")).toBe("hi");
    const [first, , last] = mock.tries;
    expect(last.atMs - mock.tries[1].atMs).toBeGreaterThanOrEqual(7000);
    expect(last.json).toEqual(first.json);
    mock.faults.push("permanent");
    expect([await notify("ding"), await notify("ding"), mock.tries.length]).toEqual([false, false, 4]);
    await app.ask("back");
    expect(await notify("ding")).toBe(true);
  });

  it("connects afresh when the network returns", async () => {
    const listeners = [];
    const { app, mock } = await open(name, { onNetwork: (listener) => void listeners.push(listener) });
    const count = (pattern) => mock.site.seen.filter(({ url }) => pattern.test(url)).length;
    await app.ask("before");
    listeners[0](true);
    await until(() => count(/getMe|endpoint|notifystart/) === 2);
    if (name === "feishu") await until(() => mock.received.filter((bytes) => bytes.includes("ping")).length === 2);
    else await until(() => /getupdates/i.test(mock.site.seen.at(-1).url));
    expect(await app.ask("after")).toBe("after");
  });

  it("names the fix for a bad token without showing it, and returns when it works", async () => {
    const { agent, app, mock, notify } = await open(name, { prepare: (mock) => (mock.isTokenBad = true) });
    expect(agent.status.detail).toMatch(/BotFather|FEISHU_APP_SECRET|mote chats login wechat/);
    expect(agent.status.detail + agent.log.lines).not.toContain(SECRET);
    expect([await notify("ding"), mock.site.seen.length]).toEqual([false, 1]);
    mock.isTokenBad = false;
    app.clock.advance(3600_000);
    await until(() => agent.status.isUp);
  });
});

describe("Telegram", () => {
  const press = (mock, from, { json }, button = 0) => {
    const data = json.reply_markup.inline_keyboard[0][button].callback_data;
    mock.push({ callback_query: { id: "q", from: { id: from }, data, message: { message_id: 1, chat: { id: -5 } } } });
  };

  it("binds a button to its question and to the one who was asked", async () => {
    const { app, mock, heard } = await open("telegram");
    const ask = (text) => app.ask({ text, chat: "-5" }).then(() => mock.sent.at(-1));
    const [old, current] = [await ask("unlock the shed?"), await ask("unlock the door?")];
    press(mock, 7, old);
    for (const other of [8, 99]) press(mock, other, current);
    press(mock, 7, current, 1);
    press(mock, 7, current);
    await app.texts(3);
    const last = await ask("unlock the gate?");
    await app.restart();
    press(mock, 7, last);
    press(mock, 7, await ask("unlock the car?"));
    await app.texts(6);
    expect(heard().slice(2)).toEqual(["no", "unlock the gate?", "unlock the car?", "yes"]);
  });

  it("reads commands and addresses, and takes neither edits nor forwards for wishes", async () => {
    const { app, mock, heard } = await open("telegram");
    expect(await app.ask({ text: "unlock", extra: { forward_origin: { type: "user" } } })).toMatch(/forwarded/);
    expect(await app.ask({ text: "unlock", as: "edited_message" })).toMatch(/edit/);
    for (const text of ["/undo@OtherBot", "@bob unlock", "/start", "/note@homebot milk"]) mock.deliver({ text });
    mock.deliver({ text: "unlock", chat: "-5", from: "99" });
    await app.texts(4);
    await app.ask({
      text: "@HomeBot <b>tell</b> @bob",
      chat: "-5",
      extra: { is_topic_message: true, message_thread_id: 3 },
    });
    expect(heard()).toEqual(["/help", "/note milk", "<b>tell</b> @bob"]);
    const plain = { text: "<b>tell</b> @\u2060bob", link_preview_options: { is_disabled: true } };
    expect(mock.sent.at(-1).json).toEqual({ chat_id: -5, message_thread_id: 3, ...plain });
    expect(app.pairing.list().map(({ id }) => id)).toEqual(["7", "8"]);
  });

  it("follows a group that has become a supergroup", async () => {
    const { app, mock } = await open("telegram");
    mock.upgraded = -5;
    await app.ask({ text: "hi", chat: "-5" });
    expect(mock.sent).toMatchObject([{ chat: "-1005", text: "hi" }]);
  });

  it("paces a chat before it is told to, and bounds what waits", async () => {
    const { agent, mock, notify } = await open("telegram");
    const startMs = mock.now();
    await Promise.all(Array.from({ length: 6 }, () => notify("ding")));
    expect(mock.sent[5].atMs - startMs).toBeGreaterThanOrEqual(3000);
    const flood = Array.from({ length: 200 }, () => notify("ding"));
    expect(await flood.at(-1)).toBe(false);
    expect(agent.log.lines.join()).toMatch(/Too many are waiting/);
  });
});

describe("Feishu", () => {
  const mentions = [
    { key: "@_user_1", name: "Mote", id: { open_id: "ou_bot" } },
    { key: "@_user_2", name: "Bob", id: { open_id: "ou_bob" } },
  ];

  it("joins a split event, acknowledges it, strips its own mention, and sends no tag", async () => {
    const { app, mock } = await open("feishu");
    mock.push(Buffer.from("no frame"));
    mock.deliver({ text: "@_user_2 unlock", chat: "oc_g", extra: { mentions: mentions.slice(1) } });
    const text = '@_user_1 告诉 @_user_2 <at user_id="all"></at> [a](b)';
    const sent = await app.ask({ text, chat: "oc_g", parts: 7, extra: { mentions } });
    expect(sent).toBe('告诉 Bob <\u2060at user_id="all"><\u2060/at> [a]\u2060(b)');
    await until(() => mock.received.length === 3);
    const { headers, payload, fields } = readFrame(mock.received[2]);
    expect([headers.has("biz_rt"), `${payload}`, fields[1]]).toEqual([true, '{"code":200}', [2, 2n ** 64n - 3n]]);
  });

  it("renews a token that has lapsed, and a connection that was cut or has gone silent", async () => {
    const { app, mock } = await open("feishu");
    mock.tokens++;
    expect(await app.ask("hi")).toBe("hi");
    const pings = () => mock.received.filter((bytes) => bytes.includes("ping")).length;
    mock.isDeaf = true;
    mock.drop();
    await until(() => pings() === 2);
    app.clock.advance(120_000);
    await until(() => pings() === 3);
    expect(await app.ask("again")).toBe("again");
  });
});

it("takes WeChat's transcript as speech, and passes over its own messages", async () => {
  const { agent, app, mock } = await open("wechat");
  mock.deliver({ text: "echo", extra: { message_type: 2 } });
  expect(await app.ask({ extra: { item_list: [{ type: 3, voice_item: { text: "开灯" } }] } })).toBe("“开灯”\n开灯");
  expect(agent.heard).toMatchObject([{ text: "开灯", isSpoken: true }]);
});

it("takes a WeChat message whose id is on its item, and a poll with no answer for no outage", async () => {
  const agent = await scriptedBus();
  const down = vi.spyOn(agent.status, "down");
  let polls = 0;
  const isFirstPoll = ({ url }) => url.endsWith("getupdates") && ++polls === 1;
  const web = (wanted) =>
    request(isFirstPoll(wanted) ? { ...wanted, timeoutS: 0.01 } : wanted, agent.config, toLoopback);
  const app = await serveApp("wechat", agent, { web });
  await until(() => polls === 2);
  expect(down.mock.calls).toEqual([["starting"]]);
  expect(await app.ask({ extra: { message_id: "", item_list: [{ msg_id: "a", text_item: { text: "1" } }] } })).toBe(
    "1",
  );
  expect(await app.ask({ extra: { message_id: "", item_list: [{ msg_id: "b", text_item: { text: "2" } }] } })).toBe(
    "2",
  );
});
