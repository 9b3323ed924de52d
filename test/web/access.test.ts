import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import websocket from "../../channels/websocket.js";
import { Keyring } from "../../src/kernel/net/http-keyring.js";
import { startHttpPort } from "../../src/kernel/net/http-server.js";
import { MISSES_FREE, RECORDS_MAX, Throttle, WAIT_MAX_S } from "../../src/kernel/net/http-throttle.js";
import { selfSigned } from "../../src/kernel/net/self-signed.js";
import { consoleFile, sendFile } from "../../src/web/files.js";
import { scriptedBus } from "../channels/harness.js";
import "../../src/web/routes/index.js";
import { fakeClock, filesIn, memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const TOKEN = "the-owners-token";
const bearer = (token = TOKEN) => ({ Authorization: `Bearer ${token}` });

function clientOf(port) {
  const open = async (line, headers = {}, body = undefined) => {
    const [method, path] = line.split(" ");
    const type = body && { "Content-Type": "application/json" };
    const options = { host: "127.0.0.1", port, method, path, headers: { ...type, ...headers }, agent: false };
    return (await once(request(options).end(body && JSON.stringify(body)), "response"))[0];
  };
  const send = async (...asked) => {
    const response = await open(...asked);
    const bytes = Buffer.concat(await response.toArray());
    const json = response.headers["content-type"]?.startsWith("application/json") ? JSON.parse(bytes) : undefined;
    return { status: response.statusCode, headers: response.headers, bytes, json };
  };
  const socket = async (headers) => {
    const ws = new WebSocket(`ws://127.0.0.1:${port}`, { headers });
    onTestFinished(() => ws.terminate());
    await once(ws, "open");
    return ws;
  };
  return {
    open,
    send,
    socket,
    own: { Origin: `http://127.0.0.1:${port}` },
    status: async (...asked) => (await send(...asked)).status,
    add: async (name, role) => (await send("POST /api/access", bearer(), { name, role })).json,
    async logIn(token) {
      const [header] = (await send("POST /api/session", {}, { token })).headers["set-cookie"];
      return { header, jar: { Cookie: header.split(";")[0] } };
    },
  };
}

async function start({ folder = tempFolder(), token = TOKEN, ...options } = {}) {
  const setToken = (WS_TOKEN) => writeFileSync(join(folder, "config.json"), JSON.stringify({ WS_TOKEN }));
  setToken(token);
  const mote = await startMote({ WS: true, WS_PORT: 0, WS_NAMES: "Home.Example" }, { folder, ...options });
  return { ...mote, ...clientOf(mote.runtime.http.port), setToken };
}

it("gives a phone its own role on every door, and ends all that it has open when it is revoked", async () => {
  const { add, logIn, send, status, socket, open, folder, runtime } = await start();
  const [phone, other] = [await add("Ana", "guest"), await add("Ben")];
  const { jar, header } = await logIn(phone.token);
  expect(header).toMatch(/HttpOnly; SameSite=Strict$/);
  expect((await send("GET /api/session", jar)).json).toEqual({ name: "Ana", role: "guest" });
  expect((await send("GET /api/session", bearer(other.token))).json).toEqual({ name: "Ben", role: "member" });
  expect([await status("GET /api/access", jar), await status("POST /mcp", bearer(other.token))]).toEqual([403, 403]);
  expect(await status("POST /api/access", bearer(), { name: " ana " })).toBe(400);
  const stored = filesIn(folder).map((path) => readFileSync(path, "utf8"));
  for (const secret of [phone.token, jar.Cookie.split("=")[1]]) expect(stored.join()).not.toContain(secret);

  const [ws, kept] = [await socket(bearer(phone.token)), await socket(bearer(other.token))];
  const stream = (await open("GET /api/events", jar)).resume().on("error", () => {});
  const ended = Promise.all([once(ws, "close"), new Promise((closed) => stream.on("close", closed))]);
  expect([stream.statusCode, await status(`DELETE /api/access/${phone.id}`, bearer())]).toEqual([200, 200]);
  expect((await ended)[0][0]).toBe(1008);
  expect([await status("GET /api/session", jar), await status("GET /metrics", bearer(phone.token))]).toEqual([
    401, 401,
  ]);
  expect([kept.readyState, (await runtime.keyring()).list().map(({ name }) => name)]).toEqual([kept.OPEN, ["Ben"]]);
});

it("chats under a phone's own name and role, and keeps its notices from a chat with the same id", async () => {
  const agent = await scriptedBus();
  const parts = { config: agent.config, log: agent.log, clock: fakeClock(), folder: tempFolder(), onWithdrawn() {} };
  const keyring = new Keyring(parts);
  const http = await startHttpPort({ ...parts, keyring: async () => keyring });
  onTestFinished(() => http.stop());
  let deliver;
  const inboxOf = (inbox) => ({ offer: inbox.offer, onNotice: (given) => (deliver = given) });
  await agent.run({ ...websocket, start: (all) => websocket.start({ ...all, inbox: inboxOf(all.inbox) }) }, { http });
  const phone = keyring.add("Ana", "guest");
  const ws = await clientOf(http.port).socket(bearer(phone.token));
  ws.send(JSON.stringify({ type: "message", content: "hi", chat_id: "same" }));
  await once(ws, "message");
  expect(agent.heard[0].caller).toMatchObject({ sender: phone.id, role: "guest" });
  const notice = { type: "notice", content: "private", chat_id: "same" };
  await expect(deliver(notice, { sender: "owner", chat: "same" })).rejects.toThrow();
  expect(await deliver(notice, { sender: phone.id, chat: "same" })).toBe(true);
});

it("keeps a cookie through a restart, until it logs out or WS_TOKEN changes", async () => {
  const before = await start();
  const [{ jar }, { jar: leaving }] = [await before.logIn(TOKEN), await before.logIn(TOKEN)];
  const { jar: phones } = await before.logIn((await before.add("Ana")).token);
  await before.runtime.stop();
  const { status, own, runtime, setToken, socket } = await start({ folder: before.folder });
  const neighbours = (await (await start()).logIn(TOKEN)).jar;
  expect(neighbours.Cookie.split("=")[0]).not.toBe(jar.Cookie.split("=")[0]);
  expect(await status("GET /api/session", { Cookie: `${neighbours.Cookie}; ${jar.Cookie}` })).toBe(200);
  expect(await status("DELETE /api/session", { ...leaving, ...own })).toBe(200);
  expect([await status("GET /api/session", leaving), await status("GET /api/session", neighbours)]).toEqual([401, 401]);
  const closed = once(await socket({ ...jar, ...own }), "close");
  setToken("a-newer-token");
  await runtime.settings.reload();
  expect((await closed)[0]).toBe(1008);
  expect([await status("GET /api/session", jar), await status("GET /api/session", phones)]).toEqual([401, 200]);
});

it("checks Origin everywhere, and Host for browsers", async () => {
  const { logIn, send, status, socket, own } = await start();
  const { jar } = await logIn(TOKEN);
  for (const Origin of ["https://other.example", "null", "http://localhost.other.example"]) {
    for (const path of ["/", "/api/session", "/healthz", "/mcp"]) {
      expect(await status(`GET ${path}`, { ...bearer(), Origin })).toBe(403);
    }
    await expect(socket({ ...bearer(), Origin })).rejects.toThrow("403");
  }
  const local = { Origin: "http://localhost:3000" };
  expect(await status("GET /api/session", { ...bearer(), ...local })).toBe(200);
  const write = (headers) => status("DELETE /api/access/nobody", { ...jar, ...headers });
  const proofs = [{}, local, { "Sec-Fetch-Site": "same-site" }, own, { "Sec-Fetch-Site": "same-origin" }];
  expect(await Promise.all(proofs.map(write))).toEqual([403, 403, 403, 404, 404]);
  await expect(socket(jar)).rejects.toThrow("403");

  for (const Host of ["[::1]:80", "192.168.1.9", "LOCALHOST:1", "home.example.", `${hostname().split(".")[0]}.local`]) {
    expect(await status("GET /api/session", { ...jar, Host })).toBe(200);
  }
  const foreign = { ...bearer(), Host: "other.example" };
  const refused = await send("GET /api/session", foreign);
  expect([refused.status, refused.json.error.message]).toEqual([403, expect.stringContaining("WS_NAMES")]);
  expect(refused.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(await status("GET /healthz", foreign)).toBe(200);
  await socket({ ...foreign, Origin: "http://other.example" });
});

it("makes an address wait after wrong tokens on any door, but not a logged-in browser or a long token", async () => {
  let aheadMs = 0;
  const clock = {
    ...fakeClock(),
    uptimeMs: () => aheadMs,
    after: (ms, run) => clearTimeout.bind(0, setTimeout(run, ms)),
  };
  const short = "a-short-one";
  const { add, logIn, send, status, socket, setToken, runtime } = await start({ clock });
  const { token: long } = await add("Ana");
  const { jar } = await logIn(long);
  setToken(short);
  await runtime.settings.reload();
  for (let n = 0; n < 2 * MISSES_FREE; n++) expect(await status("GET /api/session")).toBe(401);
  const doors = [
    (token) => status("POST /api/session", {}, { token }),
    (token) => status("POST /mcp", bearer(token)),
    (token) => socket(bearer(token)).catch(({ message }) => Number(message.slice(-3))),
  ];
  const burst = await Promise.all(Array.from({ length: 18 }, (_, n) => doors[n % 3](`mote_${n}`)));
  expect(burst.filter((code) => code === 401)).toHaveLength(MISSES_FREE);
  expect(await Promise.all(doors.map((door) => door(short)))).toEqual([429, 429, 429]);
  expect((await send("GET /metrics", bearer(`${long}x`))).headers["retry-after"]).toBe("1");
  expect(await status("GET /api/session", bearer(long))).toBe(200);
  expect([await status("GET /api/session", jar), await status("GET /healthz", bearer("wrong"))]).toEqual([200, 200]);
  aheadMs += 1000;
  expect(await status("GET /api/session", bearer(short))).toBe(200);
  aheadMs += 600_000;
  for (let n = 0; n < MISSES_FREE; n++) expect(await status("GET /metrics", bearer("stale"))).toBe(401);
  expect([await status("GET /metrics", bearer("stale")), await status("GET /metrics", bearer(short))]).toEqual([
    429, 200,
  ]);
});

it("counts a webhook's wrong secrets one by one, even when they are sent in one piece", async () => {
  const hook = async (_request, response) => {
    await null;
    response.writeHead(401).end();
  };
  const config = await testConfig({ WS_PORT: 0 });
  const http = await startHttpPort({ config, log: memoryLog(), clock: fakeClock(), hooks: () => hook });
  onTestFinished(() => http.stop());
  const line = (n) =>
    `POST /hooks/bell?secret=${n} HTTP/1.1\r\nHost: a\r\n${n === 29 ? "Connection: close\r\n" : ""}\r\n`;
  const socket = connect(http.port, "127.0.0.1");
  socket.write(Array.from({ length: 30 }, (_, n) => line(n)).join(""));
  const replies = (await socket.toArray()).join("");
  expect([replies.match(/1\.1 401/g).length, replies.match(/1\.1 429/g).length]).toEqual([10, 20]);
});

it("failure mode 14: allows few guesses however they are timed, and keeps a capped table of them", () => {
  let [nowMs, seed, guesses] = [0, 7, 0];
  const throttle = new Throttle({ uptimeMs: () => nowMs });
  while (nowMs < 600_000) {
    seed = (seed * 48271) % 2147483647;
    nowMs += seed % 2000;
    const mayGuess = throttle.waitS("a", `${seed}`) === 0;
    if (mayGuess) throttle.miss("a", `${seed}`);
    guesses += Number(mayGuess);
    if (throttle.waitS("b", "stale") === 0) throttle.miss("b", "stale");
    expect(throttle.waitS("a", "right") <= WAIT_MAX_S && throttle.waitS("b", "right") === 0).toBe(true);
  }
  expect(guesses).toBeLessThanOrEqual(MISSES_FREE + 5 + 600 / WAIT_MAX_S);
  throttle.miss("a", "one more");
  expect(throttle.waitS("a", "right")).toBe(WAIT_MAX_S);
  for (let n = 0; n < RECORDS_MAX / 2; n++) throttle.miss(`c${n}`, "wrong");
  expect(throttle.waitS("a", "right")).toBe(0);
});

it("serves only the console's own files, zipped and revalidated", async () => {
  const folder = join(tempFolder(), "console");
  mkdirSync(folder);
  for (const name of ["index.html", "notes.txt", "../secret.json"]) writeFileSync(join(folder, name), "<p>hello</p>");
  for (const path of ["/../secret.json", "/notes.txt", "//index.html"])
    expect(consoleFile(path, folder)).toBeUndefined();
  const server = createServer((...exchange) => sendFile(consoleFile("/", folder), ...exchange)).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { send, status } = clientOf(server.address().port);
  const { headers, bytes } = await send("GET /", { "Accept-Encoding": "br, gzip" });
  expect([headers["content-type"], `${gunzipSync(bytes)}`]).toEqual(["text/html; charset=utf-8", "<p>hello</p>"]);
  expect(`${(await send("GET /", { "Accept-Encoding": "gzip;q=0" })).bytes}`).toBe("<p>hello</p>");
  expect(await status("GET /", { "If-None-Match": headers.etag })).toBe(304);
});

it("makes a certificate out to addresses of both families", () => {
  const addresses = ["192.168.1.9", "::1", "fd00::a:1", "2001:db8::", "2001:db8:1:2:3:4:5:6"];
  const certificate = new X509Certificate(selfSigned(addresses).cert);
  expect(addresses.map((address) => certificate.checkIP(address))).toEqual(addresses);
});
