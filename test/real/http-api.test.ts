import { once } from "node:events";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { get, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import * as z from "zod/mini";
import { isAtLeast } from "../../src/kernel/trust.js";
import { ROUTES } from "../../src/web/routes/index.js";
import { EventStream } from "../../src/web/routes/wire.js";
import { startApi, TOKEN } from "../support/api.js";
import { tempFolder } from "../support/basics.js";
import { mockLlm } from "../support/mock-llm.js";

const lineOf = ({ method, path }) => `${method} ${path.replace(/{\w+}/g, "x")}`;
const remote = ({ url }) => ({ LLM_REMOTE_URL: url, LLM_REMOTE_MODEL: "mock" });

test("the OpenAPI document is valid, and has every route", async () => {
  const { owner } = await startApi();
  const document = await owner.ok("GET /api/openapi.json");
  expect(await new Validator().validate(document)).toEqual({ valid: true });
  expect(await (await owner.raw("GET /openapi.json")).json()).toEqual(document);
  const operations = ROUTES.map(({ method, path }) => document.paths[path][method.toLowerCase()]);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(ROUTES.length);
  const { parameters, requestBody } = document.paths["/api/devices/{id}"].post;
  expect(parameters).toMatchObject([{ name: "id", in: "path", required: true }]);
  expect(requestBody.content["application/json"].schema.required).toEqual(["action"]);
  const cookie = (await owner.request("POST /api/session", { token: TOKEN })).headers.get("set-cookie");
  expect(cookie.split("=")[0]).toBe(document.components.securitySchemes.cookie.name);
});

test("one device can be read, and HEAD works wherever its reply would end", async () => {
  const { owner, stranger, add } = await startApi();
  const { id } = add("light", "Lamp");
  expect([await owner.ok(`GET /api/devices/${id}`)]).toEqual(await owner.ok("GET /api/devices"));
  const lines = ["GET /api/devices/none", "HEAD /metrics", "HEAD /api/devices", "HEAD /api/events"];
  const replies = await Promise.all([...lines.map((line) => owner.raw(line)), stranger.raw("GET /openapi.json")]);
  expect(replies.map(({ status }) => status)).toEqual([404, 200, 200, 405, 401]);
});

test("a client that offers h2c, or sends no Host, is served like any other", async () => {
  const { url, runtime } = await startApi();
  const Authorization = `Bearer ${TOKEN}`;
  const headers = { Authorization, "Content-Type": "application/json", Connection: "Upgrade", Upgrade: "h2c" };
  const body = JSON.stringify({ messages: [{ role: "user", content: "/help" }] });
  for (const pauseMs of [0, 30]) {
    const asked = request(`${url}/v1/chat/completions`, { method: "POST", headers });
    asked.write(body.slice(0, 9));
    if (pauseMs) await sleep(pauseMs);
    const [response] = await once(asked.end(body.slice(9)), "response");
    expect(JSON.parse(Buffer.concat(await response.toArray())).choices[0].message.content).toContain("/undo");
  }
  const socket = connect(runtime.http.port, "127.0.0.1");
  socket.write(`GET /api/session HTTP/1.0\r\nAuthorization: ${Authorization}\r\n\r\n`);
  expect((await socket.toArray()).join("")).toMatch(/^HTTP\/1.1 200/);
});

test("a guest can crowd out neither the owner's chats nor the owner's sockets", async () => {
  const { owner, url } = await startApi({ SESSIONS_MAX: 8, WS_CLIENTS_MAX: 4 });
  const { token } = await owner.ok("POST /api/access", { name: "Gil", role: "guest" });
  const as = (token) => ({ headers: { Authorization: `Bearer ${token}` } });
  await owner.say("what time is it", "mine");
  for (let n = 0; n < 12; n++) {
    for (const content of ["what time is it", "/new"])
      await owner.ok("POST /api/chat", { content, chat_id: n }, as(token));
  }
  expect(await owner.ok("GET /api/chats")).toMatchObject([{ id: "mine" }]);
  const opened = [];
  for (const each of [token, token, token, token, TOKEN, TOKEN]) {
    const ws = new WebSocket(url.replace("http", "ws"), as(each));
    onTestFinished(() => ws.terminate());
    opened.push(await once(ws, "open").then(Boolean, () => false));
  }
  expect(opened).toEqual([true, true, true, false, true, false]);
});

test("every route refuses a request with no token, and one with too low a role", async () => {
  const { stranger, phone } = await startApi();
  const phones = { guest: await phone("guest"), member: await phone("member") };
  for (const route of ROUTES) {
    const line = lineOf(route);
    expect((await stranger.raw(line)).status, line).toBe(line === "POST /api/session" ? 400 : 401);
    if (/settings|turns|journal|nodes|status|access/.test(line)) expect(route.role, line).toBe("owner");
    for (const [role, client] of Object.entries(phones).filter(([role]) => !isAtLeast(role, route.role))) {
      expect((await client.request(line)).status, `${line} as ${role}`).toBe(403);
    }
  }
});

test("bad requests get a fitting status, and none is a bug", async () => {
  const { owner, log } = await startApi({ RULES: false });
  const text = { headers: { "Content-Type": "text/plain" } };
  for (const [status, words, ...request] of [
    [404, "openapi.json", "GET /api/nothing"],
    [404, "No device", "POST /api/devices/%zz", { action: "on" }],
    [404, "closest", "POST /api/tools/get_curent_time", {}],
    [404, "no recent action", "POST /api/journal/x/undo"],
    [405, "Use POST", "GET /api/chat"],
    [400, "not a JSON object", "POST /api/chat", "{"],
    [400, "content", "POST /api/chat", { content: " " }],
    [400, "chat_id", "POST /api/chat", { content: "hi", chat_id: "a/b" }],
    [400, "deep", "POST /api/chat", `{"a":${"[".repeat(9000)}${"]".repeat(9000)}}`],
    [400, "limit", "GET /api/turns?limit=0"],
    [400, "WAV", "POST /api/transcribe", "noise", { headers: { "Content-Type": "audio/wav" } }],
    [413, "128 KB", "POST /api/chat", { content: "x".repeat(2e6) }],
    [413, "FRAME_MAX_KB", "POST /api/chat", { content: "x".repeat(1e5) }],
    [415, "Content-Type", "POST /api/chat", "hi", text],
    [503, "RULES is off", "GET /api/rules"],
    [503, "HUB", "POST /api/nodes/code"],
  ]) {
    const { status: got, body } = await owner.request(...request);
    expect([got, body.error.message], request[0]).toEqual([status, expect.stringContaining(words)]);
  }
  let seed = 11;
  const pick = (from) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return from[seed % from.length];
  };
  const junk = [null, "", "\ud800", "__proto__", -1, 1e308, true, [], [[]], {}, { toString: 1 }];
  for (const route of ROUTES.filter(
    ({ method, input, path }) => method[0] === "P" && input && path.startsWith("/api"),
  )) {
    const names = Object.keys(z.toJSONSchema(route.input, { io: "input" }).properties ?? {});
    for (let n = 0; n < 12; n++) {
      const body = Object.fromEntries(names.filter(() => pick([0, 1, 1])).map((name) => [name, pick(junk)]));
      expect((await owner.request(lineOf(route), body)).status, JSON.stringify(body)).not.toBe(500);
    }
  }
  expect(log.join("")).not.toMatch(/^(error|warn): http/m);
});

test("a chat asks, is read back with its calls and question, and is nobody else's", async () => {
  const { owner, phone, add } = await startApi();
  const [door, member, id] = [add("lock", "Front Door"), await phone("member"), crypto.randomUUID()];
  expect(await owner.say("unlock the front door", id)).toMatchObject({ expects: "approval", chat_id: id });
  expect((await owner.ok(`GET /api/chats/${id}`)).question).toMatchObject({ expects: "approval" });
  expect([await member.ok("GET /api/chats"), (await member.ok(`GET /api/chats/${id}`)).messages]).toEqual([[], []]);
  await member.request("POST /api/chat", { content: "yes", chat_id: id });
  await member.ok(`DELETE /api/chats/${id}`);
  expect(door.sent).toEqual([]);

  expect((await owner.say("yes", id)).actions).toEqual([{ tool: "device_set", outcome: "confirmed" }]);
  const { messages, question } = await owner.ok(`GET /api/chats/${id}`);
  expect([messages.flatMap(({ calls = [] }) => calls).at(-1).name, question]).toEqual(["device_set", undefined]);
  expect(await owner.ok("GET /api/chats")).toMatchObject([{ id, title: "unlock the front door", turns: 1 }]);
  expect((await owner.ok("GET /api/turns"))[0]).toMatchObject({ text: "yes", channel: "http" });
  await owner.ok(`DELETE /api/chats/${id}`);
  expect(await owner.ok("GET /api/chats")).toEqual([]);
  await owner.say("is the front door locked?", id);
  expect(await owner.ok("GET /api/chats")).toMatchObject([{ id, title: "is the front door locked?" }]);
});

test("a streamed turn ends in one final frame, outlives its client, and can be cancelled", async () => {
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const llm = await mockLlm(async (_, n) => (n === 1 ? held : ["Cats purr. Dogs bark.", "", "hang"][n]));
  const { owner } = await startApi(remote(llm));
  const ask = (content) => owner.stream("POST /api/chat", { content, chat_id: "a" });
  const asked = (count) => vi.waitFor(() => expect(llm.requests).toHaveLength(count), { timeout: 5000 });

  const whole = await ask("tell me about pets");
  await whole.ended;
  expect(whole.events.map(({ data }) => data.type).join(" ")).toMatch(/^(status )*(delta )+response$/);

  const [feed, left] = [await owner.stream(), await ask("tell me about birds")];
  await asked(2);
  left.close();
  expect((await owner.ok("GET /api/chats/a")).isRunning).toBe(true);
  expect((await owner.request("DELETE /api/chats/a")).status).toBe(409);
  release("Birds sing.");
  await feed.has("notice", { content: "Birds sing.", chat_id: "a" });
  expect((await owner.ok("GET /api/chats/a")).messages.at(-1).content).toBe("Birds sing.");

  const stuck = await ask("tell me about fish");
  await asked(3);
  await owner.ok("POST /api/chats/a/cancel");
  await stuck.ended;
  expect(stuck.events.at(-1).data).toMatchObject({ type: "error", code: "cancelled" });
});

test("devices and tools go through the guard as the visitor", async () => {
  const folder = tempFolder();
  const rules = [{ tool: "device_get", device: "Safe", channel: "http", decision: "deny" }];
  await writeFile(join(folder, "policy.json"), JSON.stringify({ rules }));
  const { owner, phone, add } = await startApi({}, { folder });
  const [guest, member] = [await phone("guest"), await phone("member")];
  add("light", "Lamp", { id: "shed/lamp 1+", area: "Shed", verbs: ["on", "off", "set", "color"] });
  const door = add("lock", "Door");
  add("binary_sensor", "Safe");
  const [lamp, lock, ...rest] = await guest.ok("GET /api/devices");
  expect([lamp.values, lamp.area, lock.risky, rest]).toEqual([{ value: "off" }, "Shed", true, []]);
  expect(lamp.controls.slice(2)).toMatchObject([
    { range: { high: 100, unit: "%" } },
    { options: expect.arrayContaining(["red"]) },
  ]);
  const dim = await member.ok(`POST /api/devices/${encodeURIComponent(lamp.id)}`, { action: "set", value: 40 });
  expect(dim.outcome).toBe("confirmed");

  const unlock = (client, approve) => client.ok(`POST /api/devices/${door.id}`, { action: "unlock", approve });
  const { needsApprovalTo } = await unlock(owner);
  expect([(await unlock(member, needsApprovalTo)).outcome, door.sent]).toEqual(["refused", []]);
  expect((await unlock(owner, needsApprovalTo)).outcome).toBe("confirmed");

  const names = (await guest.ok("GET /api/tools")).map(({ name }) => name);
  expect([names.includes("device_get"), names.includes("read_file")]).toEqual([true, false]);
  expect((await member.request("POST /api/tools/read_file", { args: { path: "a" } })).status).toBe(403);
  expect((await guest.ok("POST /api/tools/get_current_time")).outcome).toBe("done");
});

test("a member sees only their own jobs, notes and tasks, and an owner's phone has the owner's notes", async () => {
  const { owner, phone, add, runtime, folder } = await startApi({ HUB: true });
  const [ann, bob, boss] = [await phone("member", "Ann"), await phone("member", "Bob"), await phone("owner")];
  add("light", "Lamp");
  add("binary_sensor", "Gate", { deviceClass: "door" });
  const feeds = [await ann.stream(), await bob.stream()];
  for (const [client, word] of [
    [ann, "tulips"],
    [boss, "roses"],
  ]) {
    await client.say("set a timer for 10 minutes");
    await client.ok("POST /api/tools/memory_remember", { args: { text: `I grow ${word}` } });
    await client.say(`when I say ${word} time, turn on the lamp`);
  }
  await boss.say("when the gate opens, turn on the lamp");
  await boss.say("yes");
  const plan = [
    { id: "a", do: "turn on the lamp" },
    { id: "b", say: "Done", needs: ["a"] },
  ];
  await ann.ok("POST /api/tools/task_submit", { args: { goal: "light", agent_config: { plan } } });
  await feeds[0].has("task", { id: "t1", status: "completed" });
  const seenBy = async ({ ok }) => [
    ...(await Promise.all(["jobs", "rules", "tasks"].map(async (list) => (await ok(`GET /api/${list}`)).length))),
    (await ok("GET /api/memory/notes")).notes.length,
    (await ok("GET /api/memory/notes?query=roses")).notes.length,
    (await ok("GET /api/memory/experience")).lessons.length,
  ];
  expect(await Promise.all([owner, ann, bob].map(seenBy))).toEqual([
    [2, 1, 1, 2, 1, 2],
    [1, 0, 1, 1, 0, 1],
    [0, 0, 0, 0, 0, 0],
  ]);
  expect([feeds[1].of("task"), feeds[0].of("turn"), feeds[0].of("journal")]).toEqual([[], [], []]);
  expect((await bob.request("GET /api/tasks/t1")).status).toBe(404);
  expect((await ann.ok("GET /api/tasks/t1")).steps).toMatchObject([{ state: "confirmed" }, { needs: ["a"] }]);
  expect((await owner.ok("GET /api/memory/notes?query=roses")).notes[0].namespace).toBe("owner");

  const manual = join(folder, "kettle.md");
  await writeFile(manual, "# Kettle\n\nDescale the kettle with vinegar every month.");
  await (await runtime.memory.knowledge()).add([manual], { signal: new AbortController().signal, onStatus() {} });
  expect(await ann.ok("GET /api/memory/knowledge")).toMatchObject([{ passages: 1 }]);
  expect((await ann.ok("GET /api/memory/knowledge?query=descale+kettle"))[0].text).toContain("vinegar");
  expect((await owner.ok("POST /api/nodes/code")).lastsS).toBeGreaterThan(0);
  expect((await owner.ok("GET /api/nodes")).nodes).toEqual([]);
  expect((await owner.request("POST /api/nodes/nobody/approve")).status).toBe(404);
  expect((await owner.ok("GET /api/status")).ready).toBe(true);
});

test("a timer that rings with nobody there is kept for that visitor's next stream", async () => {
  const { owner, phone, folder } = await startApi();
  // No stream has ever been open, as with a script or an OpenAI client.
  const member = await phone("member");
  await member.say("set a timer for 1 second", "kitchen");
  await vi.waitFor(() => expect(readFileSync(join(folder, "notices.json"), "utf8")).toContain("timer"), {
    timeout: 9000,
  });
  const [others, feed] = [await owner.stream(), await member.stream()];
  await feed.has("notice", { chat_id: "kitchen" });
  expect([feed.of("notice").length, others.of("notice")]).toEqual([1, []]);
  await owner.ok(`DELETE /api/access/${member.id}`);
  await feed.ended;
});

test("a flood of readings is coalesced and holds up no lamp, and streams are bounded and leave nothing behind", async () => {
  const { owner, add, runtime } = await startApi();
  const sensors = Array.from({ length: 100 }, (_, n) => add("sensor", `Probe ${n}`));
  const observe = vi.spyOn(runtime.home, "observe");
  const listeners = () => runtime.tracer.listeners.size + runtime.parts.journal.listeners.size;
  const idle = listeners();
  const lamp = add("light", "Lamp");
  const feed = await owner.stream();
  for (let n = 0; n < 10_000; n++) sensors[n % 100].report({ value: String(n) });
  lamp.report({ value: "on" });
  await feed.has("device", { name: "Probe 99", values: { value: "9999" } });
  expect([feed.of("device").length, feed.of("device")[0].name]).toEqual([101, "Lamp"]);
  await owner.say("turn off the lamp");
  add("switch", "Pump");
  await Promise.all([
    feed.has("devices", {}),
    feed.has("turn", { result: "reflex" }),
    feed.has("journal", { outcome: "confirmed" }),
  ]);

  const more = await Promise.all(Array.from({ length: 16 }, () => owner.stream()));
  expect(more.filter(({ status }) => status === 429)).toHaveLength(1);
  for (const { close } of [feed, ...more]) close();
  await vi.waitFor(() => expect(listeners()).toBe(idle));
  // Taking an observer away says whether it was still there.
  expect(observe.mock.results.map(({ value: stop }) => stop())).toEqual(Array(16).fill(false));
});

test("settings are validated, saved and applied, and secrets never come back", async () => {
  const { owner, runtime, folder } = await startApi();
  const put = (name, value) => owner.request(`PUT /api/settings/${name}`, { value });
  const saved = () => readFileSync(join(folder, "config.json"), "utf8");
  expect((await put("tool-rate-max", "7")).body).toMatchObject({ value: 7, default: 10, needsRestart: false });
  expect([runtime.config.TOOL_RATE_MAX, JSON.parse(saved())]).toMatchObject([7, { TOOL_RATE_MAX: 7 }]);
  expect((await put("LLM_REMOTE_KEY", "sk-tangerine")).body).toMatchObject({ secret: true, isSet: true });
  const { body: url } = await put("MQTT_URL", "mqtt://me:tangerine2@127.0.0.1:1");
  expect(url).toMatchObject({ value: "mqtt://me:********@127.0.0.1:1", needsRestart: true });
  expect((await put("WS_PORT", 1234)).body).toMatchObject({ value: 0, overridden: true });

  const before = saved();
  const bad = [
    ["MQTT_URL", url.value],
    ["TOOL_RATE_MAX", -1],
    ["APPROVAL", "maybe"],
    ["NO_SUCH", 1],
  ];
  expect(await Promise.all(bad.map(async (write) => (await put(...write)).status))).toEqual([400, 400, 400, 404]);
  expect(saved()).toBe(before);
  await owner.request("POST /api/chat", { content: "my key is sk-tangerine", chat_id: "a" });
  for (const path of ["settings", "status", "turns", "chats", "chats/a"]) {
    expect(JSON.stringify(await owner.ok(`GET /api/${path}`)), path).not.toMatch(new RegExp(`tangerine|${TOKEN}`));
  }
  expect(await owner.ok("DELETE /api/settings/TOOL_RATE_MAX")).toMatchObject({ value: 10, source: "default" });
});

test("a stream that is not read holds back device changes, and is cut off rather than left to grow", async () => {
  const { url, runtime, add } = await startApi();
  const probe = add("sensor", "Probe");
  const sent = vi.spyOn(EventStream.prototype, "send");
  const request = get(`${url}/api/events`, { headers: { Authorization: `Bearer ${TOKEN}` } });
  onTestFinished(() => [request.destroy(), sent.mockRestore()]);
  (await once(request, "response"))[0].pause().on("error", () => {});
  const notify = () => runtime.bus.notify({ channel: "http", sender: "owner", chat: "a" }, "x".repeat(70_000));
  await notify();
  const [stream] = sent.mock.contexts;
  do await Promise.all([notify(), sleep(1)]);
  while (!stream.isBehind || (await sleep(20).then(() => !stream.isBehind)));
  probe.report({ value: "1" });
  await sleep(300);
  expect(sent.mock.calls.filter(([, event]) => event === "device")).toEqual([]);
  let taken = 0;
  while (taken < 100 && (await notify())) taken++;
  expect(taken).toBeLessThan(10);
});
