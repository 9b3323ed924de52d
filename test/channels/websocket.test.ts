import { once } from "node:events";
import { expect, it, onTestFinished, vi } from "vitest";
import { eventually } from "../support/broker.js";
import { scriptedBus, serveWebSocket, TOKEN } from "./harness.js";

const hi = { type: "message", content: "hi" };

async function open(overrides) {
  const agent = await scriptedBus(overrides);
  return { agent, ...(await serveWebSocket(agent)) };
}

function fakeIntervals() {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
}

it("admits the token's holder as the owner on any path, and nobody else", async () => {
  const { agent, connect } = await open();
  await (await connect({ path: "/any/path?x=1" })).ask(hi);
  expect(agent.heard[0].caller).toMatchObject({ sender: "owner", role: "owner" });
  await expect(connect({ token: "wrong" })).rejects.toThrow("401");
});

it("gives each socket a chat of its own, across restarts too, until it names one", async () => {
  const [before, after] = [await open(), await open()];
  const clients = [await before.connect(), await before.connect(), await after.connect()];
  const chats = await Promise.all(clients.map(async (client) => (await client.ask(hi)).chat_id));
  expect(new Set(chats).size).toBe(3);
  expect((await clients[0].ask(hi)).chat_id).toBe(chats[0]);
  await clients[0].ask({ ...hi, chat_id: "watch" });
  expect((await clients[0].ask(hi)).chat_id).toBe("watch");
  expect(clients[1].frames).toHaveLength(1);
});

it("hands a notice to the socket that has its chat now", async () => {
  const { agent, connect } = await open();
  const [first, second] = [await connect(), await connect()];
  await first.ask({ ...hi, chat_id: "watch" });
  first.ws.close();
  await first.closed;
  await second.ask({ ...hi, chat_id: "watch" });
  agent.heard[0].emit({ type: "notice", content: "Time is up." });
  await eventually(() => expect(second.frames[1]).toMatchObject({ type: "notice" }));
});

it("turns clients away past WS_CLIENTS_MAX, even when they come at once", async () => {
  const { connect } = await open({ WS_CLIENTS_MAX: 2 });
  const attempts = await Promise.allSettled([connect(), connect(), connect(), connect()]);
  expect(attempts.filter(({ reason }) => reason?.message.includes("503"))).toHaveLength(2);
  attempts.find(({ value }) => value).value.ws.close();
  await eventually(connect);
});

it("drops a peer that answers no ping, and keeps one that does", async () => {
  fakeIntervals();
  const { connect } = await open();
  const [alive, dead] = [await connect(), await connect({ autoPong: false })];
  vi.advanceTimersByTime(30_000);
  await once(alive.ws, "ping");
  alive.ws.ping();
  await once(alive.ws, "pong");
  vi.advanceTimersByTime(30_000);
  expect(await dead.closed).toBe(1006);
  expect(await alive.ask(hi)).toMatchObject({ content: "hi" });
});

it("cuts off a peer that does not read, and serves the others", async () => {
  const { agent, connect } = await open();
  const deaf = await connect();
  await deaf.ask(hi);
  deaf.ws.pause();
  for (let n = 0; n < 300; n++) agent.heard[0].emit({ type: "notice", content: "x".repeat(100_000) });
  expect(agent.log.lines).toEqual([expect.stringContaining("does not read")]);
  expect(await (await connect()).ask(hi)).toMatchObject({ content: "hi" });
});

it("closes sockets when WS_TOKEN changes, and runs nothing more from them", async () => {
  fakeIntervals();
  const { agent, connect } = await open();
  const [talking, idle] = [await connect(), await connect()];
  agent.config.WS_TOKEN = "another-token";
  talking.send(hi);
  expect(await talking.closed).toBe(1008);
  vi.advanceTimersByTime(1000);
  expect(await idle.closed).toBe(1008);
  expect(agent.heard).toEqual([]);
  await expect(connect({ token: TOKEN })).rejects.toThrow("401");
  expect(await (await connect()).ask(hi)).toMatchObject({ content: "hi" });
});

it("addresses the error for an oversized frame, and still sends one past the hard cap", async () => {
  const client = await (await open()).connect();
  const error = { type: "error", code: "too_large", chat_id: "a" };
  expect(await client.ask({ ...hi, content: "x".repeat(1e6), chat_id: "a", id: 1 })).toMatchObject({ ...error, id: 1 });
  expect(await client.ask("x".repeat(9e6))).toMatchObject(error);
  expect(await client.closed).toBe(1009);
});

it("reads binary frames, and text frames that are not UTF-8", async () => {
  const client = await (await open()).connect();
  client.ws.send(Buffer.from(JSON.stringify(hi)), { binary: true });
  client.ws.send(Buffer.from('{"type":"message","content":"caf\xe9"}', "latin1"), { binary: false });
  expect((await client.finals(2)).map(({ content }) => content)).toEqual(["hi", "caf\ufffd"]);
});

it("says goodbye when it stops, without waiting for a peer that is stuck", async () => {
  const { connect, running } = await open();
  const [polite, stuck] = [await connect(), await connect()];
  stuck.ws.pause();
  await running.stop();
  expect(await polite.closed).toBe(1001);
});

it("reads one large frame at a time, and small ones beside it", async () => {
  const { connect } = await open();
  const [slow, next, small] = [await connect(), await connect(), await connect()];
  await new Promise((sent) => slow.ws.send("x".repeat(400_000), { fin: false }, sent));
  for (let n = 0; n < 10; n++) await small.ask(hi);
  const waiting = next.ask({ ...hi, content: "x".repeat(600_000), id: "late" });
  for (let n = 0; n < 20; n++) await small.ask(hi);
  expect(next.frames).toEqual([]);
  slow.ws.terminate();
  expect(await waiting).toMatchObject({ code: "too_large", id: "late" });
  expect(await next.ask(hi)).toMatchObject({ content: "hi" });
});
