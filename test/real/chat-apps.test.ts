/** A whole Mote, and the built command, against the chat apps' loopback mocks. Voice notes need opus-tools. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { decodeOpus } from "../../channels/apps/opus.js";
import { encodeWav } from "../../src/voice/audio/wav.js";
import { fetchSpeechModels } from "../../src/voice/models/fetch.js";
import { APP_MOCKS, feishuMock, SECRET, telegramMock, wechatMock } from "../channels/app-mocks.js";
import { filesIn, tempFolder } from "../support/basics.js";
import { cli } from "../support/cli.js";
import { startMote } from "../support/mote.js";

const { signal } = new AbortController();
const until = (check) => vi.waitFor(check, { timeout: 90_000, interval: 20 });
const opusOf = (sound) => execFileSync("opusenc", ["--quiet", "-", "-"], { input: encodeWav(sound) });
const variables = (settings) => Object.fromEntries(Object.entries(settings).map(([name, v]) => [`MOTE_${name}`, v]));

async function ask(mock, message) {
  const before = mock.sent.length;
  mock.deliver(message);
  await until(() => expect(mock.sent.length).toBeGreaterThan(before));
  return mock.sent[before].text;
}

async function start(name, mock, settings, options) {
  const allow = { [`${name.toUpperCase()}_ALLOW`]: "7:owner,8" };
  const mote = await startMote({ ...mock.settings, ...allow, ...settings }, options);
  await until(() => expect(mote.runtime.health.ready).toBe(true));
  return mote;
}

it.each(Object.keys(APP_MOCKS))("unlocks a door by %s only on the yes of the owner who was asked", async (name) => {
  const mock = await APP_MOCKS[name]();
  const door = (await start(name, mock)).add("lock", "Front Door");
  const chat = name === "wechat" ? undefined : "-5";
  expect(await ask(mock, { text: "unlock the front door", chat })).toMatch(/\?$/);
  await ask(mock, { text: "yes", from: "8", chat });
  expect(door.sent).toEqual([]);
  const data = mock.sent[0].json.reply_markup?.inline_keyboard[0][0].callback_data;
  if (data) mock.push({ callback_query: { id: "q", from: { id: 7 }, data, message: { chat: { id: -5 } } } });
  else mock.deliver({ text: "yes", chat });
  await until(() => expect(mock.sent[2].text).toMatch(/^Unlocked/));
  expect(door.sent).toMatchObject([{ verb: "unlock" }]);
});

it.each(["feishu", "wechat"])("shows the markup in a device's name as text in %s", async (name) => {
  const mock = await APP_MOCKS[name]();
  (await start(name, mock)).add("light", '<a href="x">Lamp</a> [b](c)');
  const reply = await ask(mock, { text: "turn on the light" });
  expect(reply).toContain("Lamp");
  expect(reply).not.toMatch(/<\/?a|\]\(/);
});

it("keeps a notice that cannot be sent, across a restart", async () => {
  const [mock, folder] = [await wechatMock(), tempFolder()];
  const first = await start("wechat", mock, {}, { folder });
  await ask(mock, { text: "/remind 1 the pasta" });
  mock.faults.push("permanent");
  await until(() => expect(readFileSync(join(folder, "notices.json"), "utf8")).toContain("pasta"));
  await first.runtime.stop();
  await start("wechat", mock, {}, { folder });
  await until(() => expect(mock.sent).toHaveLength(2));
  expect(mock.sent[1]).toMatchObject({ text: expect.stringContaining("pasta"), json: { context_token: "c1" } });
});

it("carries out a voice note, and says what is wrong with a bad one", async () => {
  const [mock, feishu] = [await telegramMock(), await feishuMock()];
  const mote = await start("telegram", mock, { ...feishu.settings, FEISHU_ALLOW: "7" });
  await fetchSpeechModels(mote.runtime.config, { onStatus: () => {}, signal });
  const lamp = mote.add("light", "Kitchen Light");
  mock.voice = opusOf(await (await mote.runtime.voice()).soundOf("Please turn on the kitchen light.", signal));
  expect(await ask(mock, { isVoice: true })).toMatch(/^“.*light.*”\nTurned on/i);
  expect(lamp.sent).toHaveLength(1);
  const silence = (seconds) => opusOf({ rate: 8000, samples: new Int16Array(8000 * seconds) });
  const notes = [
    [Buffer.from("no sound"), /could not be decoded/],
    [silence(1), /no speech/],
    [silence(61), /too long/],
    [Buffer.alloc(2 ** 21), /too long/],
  ];
  for (const [voice, said] of notes)
    expect(await ask(Object.assign(feishu, { voice }), { isVoice: true })).toMatch(said);
  vi.stubEnv("PATH", tempFolder());
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(decodeOpus(mock.voice, signal)).rejects.toThrow(/apt install opus-tools/);
});

it("reaches Feishu through PROXY_URL, its long connection too", async () => {
  const [mock, seen] = [await feishuMock(), []];
  const proxy = createServer((from, to) => {
    seen.push(from.url);
    const { method, headers } = from;
    from.pipe(request(from.url, { method, headers }, (got) => got.pipe(to.writeHead(got.statusCode, got.headers))));
  }).listen(0, "127.0.0.1");
  proxy.on("connect", ({ url, headers }, near) => {
    seen.push(`CONNECT ${headers["proxy-authorization"]}`);
    const far = connect(url.split(":")[1], "127.0.0.1", () => near.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const end of [near, far]) end.on("error", () => {}).pipe(end === near ? far : near);
  });
  await once(proxy, "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  await start("feishu", mock, { PROXY_URL: `http://ann:p%40ss@127.0.0.1:${proxy.address().port}` });
  expect(await ask(mock, { text: "/time" })).toMatch(/\d:\d\d/);
  expect(seen).toContain(`CONNECT Basic ${btoa("ann:p@ss")}`);
  expect(seen).toHaveLength(mock.site.seen.length + 1);
});

it("has Feishu's six tools while Feishu is on", async () => {
  const mock = await feishuMock();
  const { call, runtime } = await startMote(mock.settings, { isService: false });
  async function answer(data, name, args) {
    mock.api = ({ url }) => ({ code: 0, data: typeof data === "function" ? data(url) : data });
    const { text, outcome, untrusted } = await call(name, args);
    const { url, body } = mock.site.seen.at(-1);
    return { text, outcome, untrusted, path: url.replace("/open-apis/", ""), json: body && JSON.parse(body) };
  }
  expect(await answer({ document: { document_id: "d1" } }, "feishu_doc_create", { title: "Shop" })).toMatchObject({
    text: expect.stringContaining("d1"),
    path: "docx/v1/documents",
    json: { title: "Shop" },
  });
  const content = Array.from({ length: 70 }, (_, n) => `line ${n}`).join("\n");
  const { path, json } = await answer({}, "feishu_doc_write", { document_id: "d1", content });
  expect([path, json.children.length]).toEqual(["docx/v1/documents/d1/blocks/d1/children", 50]);
  expect(json.children.map(({ text }) => text.elements[0].text_run.content).join("\n")).toBe(content);
  const read = await answer({ content: "milk" }, "feishu_doc_read", { document_id: "d1" });
  expect(read).toMatchObject({ text: "milk", untrusted: true, path: "docx/v1/documents/d1/raw_content" });
  const files = [{ name: "Shop", type: "docx", token: "d1" }];
  const pages = (url) => ({ files, has_more: !url.endsWith("page_token=p"), next_page_token: "p" });
  expect((await answer(pages, "feishu_doc_list", {})).text).toBe("Shop (docx): d1\nShop (docx): d1");
  const items = [{ member_id: "ou_b", name: "Bob" }];
  expect((await answer({ items }, "feishu_chat_members", { chat_id: "oc_g" })).text).toBe("Bob: ou_b");
  await call("feishu_send_mention", { chat_id: "oc_g", open_id: "ou_b", name: "</at>", text: "<at>hi" });
  await call("feishu_send_mention", { chat_id: "oc_g", open_id: "all", text: "hi" });
  expect(mock.sent).toMatchObject([{ chat: "oc_g", text: '<at user_id="ou_b">/at</at> <\u2060at>hi' }]);
  expect((await call("feishu_doc_read", { document_id: "../x" })).text).toMatch(/expected an id/);
  mock.api = () => ({ code: 1770032, msg: "forbidden" });
  expect((await call("feishu_doc_read", { document_id: "d1" })).text).toMatch(/forbidden \(1770032\)/);

  const off = await startMote({ FEISHU_URL: mock.site.url });
  await Promise.all([runtime.registry.update(), off.runtime.registry.update()]);
  const count = ({ registry }) => registry.all().filter(({ name }) => name.startsWith("feishu_")).length;
  expect([count(runtime), count(off.runtime)]).toEqual([6, 0]);
});

it("pairs, lists, approves and revokes from the command line", async () => {
  const mock = await telegramMock();
  const mote = cli(variables(mock.settings));
  const service = await mote.serve({ MOTE_LOG_LEVEL: "debug" });
  mock.deliver({ text: "hello", from: "8", extra: { from: { id: 8, first_name: "Eve\n\u001b[2J" } } });
  const { code } = JSON.parse((await mote.run("chats code --role owner --json")).stdout);
  expect(await ask(mock, { text: code })).toMatch(/paired, as owner/);
  expect((await mote.run("chats list")).stdout).toMatch(
    /telegram:7 +owner +paired +Ann\ntelegram:8 +- +waiting +Eve \[2J\n$/,
  );
  expect((await mote.run("chats approve 8")).stdout).toBe("Paired telegram:8, as member.\n");
  expect((await mote.run("chats revoke telegram:7")).status).toBe(0);
  mock.deliver({ text: "/time" });
  await ask(mock, { text: "/time", from: "8" });
  expect(mock.sent.map(({ chat }) => chat)).toEqual(["7", "8"]);
  const { status, stderr } = await service.kill();
  const written = filesIn(mote.home).map((path) => readFileSync(path, "utf8"));
  expect([status, `${stderr}${written}`.includes(SECRET)]).toEqual([0, false]);

  mock.isTokenBad = true;
  const { stdout } = await mote.run("doctor");
  expect(stdout).toMatch(/telegram channel.*BotFather/);
  expect(stdout).not.toContain(SECRET);
});

it("logs in to WeChat by a QR code, and pairs the one who scanned it", async () => {
  const [mock, moved] = [await wechatMock(), await wechatMock()];
  const mote = cli({ MOTE_WECHAT_URL: mock.site.url });
  mock.logins.push(
    { status: "need_verifycode" },
    { status: "scaned_but_redirect", redirect_host: moved.site.url.slice(7) },
  );
  moved.logins.push({ status: "confirmed", bot_token: SECRET, baseurl: moved.site.url, ilink_user_id: "a@im.wechat" });
  const { stdout, stderr } = await mote.run("chats login wechat --role owner", { input: "4711\n" });
  expect(stdout).toBe("Paired wechat:a@im.wechat, as owner.\n");
  expect([stderr.includes("▀"), stderr.includes(SECRET)]).toEqual([true, false]);
  expect(mock.site.seen.at(-1).url).toMatch(/verify_code=4711$/);
  const stored = JSON.parse(readFileSync(join(mote.home, "config.json"), "utf8"));
  expect(stored).toMatchObject({ WECHAT_TOKEN: SECRET, WECHAT_URL: moved.site.url });
  mock.logins.push({ status: "expired" });
  expect(await mote.run("chats login wechat")).toMatchObject({ status: 1, stderr: expect.stringContaining("expired") });
});
