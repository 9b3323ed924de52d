import { describe, expect, it, onTestFinished, vi } from "vitest";
import cliChannel from "../../channels/cli.js";
import { Client } from "../../src/cli/client.js";
import { createRuntime } from "../../src/index.js";
import { Bus } from "../../src/kernel/bus.js";
import { ControlSocket } from "../../src/kernel/net/control-socket.js";
import { Agenda } from "../../src/tasks/agenda.js";
import { serveWebSocket, TOKEN } from "../channels/harness.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { eventually, memoryStatus } from "../support/broker.js";

const config = await testConfig({ WS_PORT: 0, WS_TOKEN: TOKEN });
const owner = (channel, chat) => ({ channel, sender: "owner", chat });
const contents = (frames) => frames.map(({ content }) => content);

/** A bus whose agent echoes at once. */
function startBus() {
  const [clock, log, heard] = [fakeClock(), memoryLog(), []];
  const handle = async (inbound) => heard.push(inbound) && { type: "response", tier: "reflex", content: inbound.text };
  const bus = new Bus({ config, clock, log, redact: String, admit() {}, handle });
  const offer = (channel, chat_id, send = () => {}, sender = "owner") =>
    bus
      .inbox(channel)
      .offer(JSON.stringify({ type: "message", content: "hi", chat_id }), { sender, role: "member", send });
  async function run(channel, parts) {
    const running = await channel.start({
      config,
      log,
      status: memoryStatus(),
      inbox: bus.inbox(channel.name),
      ...parts,
    });
    onTestFinished(() => running.stop());
  }
  return { bus, clock, config, log, heard, offer, run };
}

describe("a notice", () => {
  it("that comes after the stop and cannot be stored leaves no timer to hold the process", async () => {
    const { bus, clock, log } = startBus();
    const warn = vi.fn();
    const agenda = new Agenda({ bus, clock, config, log, folder: `${tempFolder()}/gone`, redact: String, warn });
    await agenda.stop();
    await (await agenda.outbox()).tell(owner("x", "a"), "Tea.");
    expect(warn).toHaveBeenCalledWith("notices.json", expect.stringContaining("will not survive"));
    const after = vi.spyOn(clock, "after");
    await clock.advance(60_000);
    expect(after).not.toHaveBeenCalled();
  });

  it("takes its channel's courier to a chat that has never spoken, and taps see it", async () => {
    const { bus } = startBus();
    const [carried, tapped] = [[], []];
    bus.inbox("x").onNotice(async (frame, to) => carried.push([frame, to]) > 0);
    bus.tap((event) => tapped.push(event));
    expect(await bus.notify(owner("x", "a"), "Tea.")).toBe(true);
    const frame = { type: "notice", content: "Tea.", chat_id: "a" };
    expect(carried).toEqual([[frame, owner("x", "a")]]);
    expect(tapped).toMatchObject([{ direction: "out", caller: owner("x", "a"), frame }]);
  });

  it("is not delivered by a courier that declines, throws or hangs, nor after the close", async () => {
    const { bus, clock } = startBus();
    const via = (courier) => {
      bus.inbox("x").onNotice(courier);
      return bus.notify(owner("x", "a"), "Tea.");
    };
    const hang = () => new Promise(() => {});
    expect(await via(async () => false)).toBe(false);
    expect(await via(() => expect.fail("broken"))).toBe(false);
    const stuck = Array.from({ length: 256 }, () => via(hang));
    expect(await via(async () => true)).toBe(false);
    await clock.advance(60_000);
    expect(new Set(await Promise.all(stuck))).toEqual(new Set([false]));
    expect(await via(async () => true)).toBe(true);
    const last = via(hang);
    await bus.close();
    expect([await last, await via(async () => true)]).toEqual([false, false]);
  });

  it("falls back to the origin of that sender's last message, among a channel's latest chats", async () => {
    const { bus, offer } = startBus();
    const got = [];
    const as = (name) => (frame) => void (frame.type === "notice" && got.push([name, frame.chat_id]));
    offer("x", 7, as("first"));
    offer("x", 7, as("last"));
    offer("x", 7, as("stranger"), "stranger");
    offer("y", "a", as("other channel"));
    offer("x", "gone", () => Promise.reject(new Error("gone")));
    const notify = (channel, chat) => bus.notify(owner(channel, chat), "Tea.");
    expect([await notify("x", "7"), await notify("x", "gone"), await notify("x", "new")]).toEqual([true, false, false]);
    for (let n = 0; n < 1024; n++) offer("x", `flood${n}`);
    expect([await notify("x", "7"), await notify("y", "a")]).toEqual([false, true]);
    expect(got).toEqual([
      ["last", 7],
      ["other channel", "a"],
    ]);
  });
});

describe("on WebSocket", () => {
  it("reaches every socket that has been in the chat, and no other", async () => {
    const agent = startBus();
    const { connect } = await serveWebSocket(agent);
    const [bridge, second, other] = [await connect(), await connect(), await connect()];
    for (const [client, chat_id] of [
      [bridge, "a"],
      [bridge, "b"],
      [second, "a"],
      [other, "c"],
    ]) {
      await client.ask({ type: "message", content: "hi", chat_id });
    }
    expect(await agent.bus.notify(owner("websocket", "a"), "Tea.")).toBe(true);
    expect(await agent.bus.notify(owner("websocket", "d"), "Lost.")).toBe(false);
    for (const client of [bridge, second, other]) await client.ask({ type: "message", content: "end" });
    expect([bridge, second, other].map(({ frames }) => contents(frames).join())).toEqual([
      "hi,hi,Tea.,end",
      "hi,Tea.,end",
      "hi,end",
    ]);
  });

  it("can be kept for a client that reconnects, and then comes ahead of its reply", async () => {
    const agent = startBus();
    const { connect } = await serveWebSocket(agent);
    const client = await connect();
    expect(await agent.bus.notify(owner("websocket", "a"), "Tea.")).toBe(false);
    agent.bus.onChat(() => expect.fail("a broken listener"));
    const stop = agent.bus.onChat((chat) => agent.bus.notify(chat, "Tea."));
    await client.ask({ type: "message", content: "one", chat_id: "a" });
    stop();
    await client.ask({ type: "message", content: "two" });
    expect(contents(client.frames)).toEqual(["Tea.", "one", "two"]);
  });
});

describe("on the command line", () => {
  async function serve() {
    const [agent, folder, socket] = [startBus(), tempFolder(), new ControlSocket()];
    await socket.claim(folder);
    onTestFinished(() => socket.close());
    await agent.run(cliChannel, { socket });
    socket.serve((_line, _cut, peer) => peer.send({ type: "result", value: null }));
    async function connect() {
      const client = Object.assign(await Client.expect(folder), { frames: [] });
      client.onFrame = (frame) => client.frames.push(frame);
      onTestFinished(() => client.close());
      return client;
    }
    return { ...agent, connect };
  }

  it("reaches a chat that has been opened and has said nothing", async () => {
    const { bus, connect } = await serve();
    const [client, opened] = [await connect(), []];
    bus.onChat((chat) => opened.push(chat));
    expect(await bus.notify(owner("cli", "chat"), "Early.")).toBe(false);
    await client.listen({ chat_id: "chat" });
    expect(opened).toEqual([owner("cli", "chat")]);
    expect(await bus.notify(owner("cli", "chat"), "Tea.")).toBe(true);
    await eventually(() => expect(contents(client.frames)).toEqual(["Tea."]));
  });

  it("goes to an open chat once the command that asked has left", async () => {
    const { bus, heard, connect } = await serve();
    const [asker, chat] = [await connect(), await connect()];
    await asker.ask("hi", { chat_id: "cli" });
    asker.close();
    expect(await bus.notify(owner("cli", "cli"), "Lost.")).toBe(false);
    await chat.listen({ chat_id: "cli" });
    heard[0].emit({ type: "notice", content: "It is stuck." });
    await eventually(() => expect(contents(chat.frames)).toEqual(["It is stuck."]));
  });
});

it("goes to the onFrame of a chat's last ask in the package API", async () => {
  const settings = {
    BOARD: "generic",
    LLM_LOCAL_MODEL: "none",
    WS: false,
    LOG_LEVEL: "error",
    MEMORY_BUDGET_MB: 65536,
  };
  const spy = vi.spyOn(Bus.prototype, "inbox");
  const mote = await createRuntime({ home: tempFolder(), settings });
  const [bus] = spy.mock.contexts;
  spy.mockRestore();
  onTestFinished(() => mote.stop());
  await mote.start();
  const [first, last] = [[], []];
  for (const frames of [first, last]) await mote.ask("/help", { onFrame: (frame) => frames.push(frame) });
  expect(await bus.notify(owner("api", "api"), "Tea.")).toBe(true);
  await mote.ask("/help");
  expect(await bus.notify(owner("api", "api"), "Lost.")).toBe(false);
  expect([contents(first), contents(last)]).toEqual([[], ["Tea."]]);
});
