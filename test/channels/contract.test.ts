import { describe, expect, it } from "vitest";
import { eventually } from "../support/broker.js";
import { serveApp, until } from "./app-harness.js";
import { scriptedBus, serveCli, serveMqtt, serveWebSocket } from "./harness.js";

const message = (content, rest) => ({ type: "message", content, ...rest });
const summary = (frames) => frames.map(({ id, code, content }) => `${id} ${code ?? content}`);

describe.each([
  ["cli", serveCli],
  ["websocket", serveWebSocket],
  ["mqtt", serveMqtt],
])("the %s channel", (name, serve) => {
  async function open(overrides) {
    const agent = await scriptedBus(overrides);
    return { agent, client: await (await serve(agent)).connect() };
  }

  it("ends each message in exactly one final frame, after any progress", async () => {
    const { client } = await open();
    for (const [id, text] of ["stream", "crash", "last"].entries()) client.say(text, { id });
    expect(summary(await client.finals(3))).toEqual(["0 stream", "1 internal", "2 last"]);
    expect(client.frames.filter(({ id }) => id === 0).at(-1).type).toBe("response");
  });

  it("echoes the ids as they were sent, and passes on who is asking", async () => {
    const { agent, client } = await open();
    const reply = { type: "response", tier: "reflex", content: "hi" };
    const named = { chat_id: "a", id: "1" };
    expect(await client.ask(message("hi", { ...named, area: "Den" }))).toEqual({ ...reply, ...named });
    expect(await client.ask(message("hi", { chat_id: 7, id: 0 }))).toEqual({ ...reply, chat_id: 7, id: 0 });
    expect(await client.ask(message("hi", { chat_id: "b" }))).toEqual({ ...reply, chat_id: "b" });
    expect(agent.heard[0].caller).toMatchObject({ channel: name, chat: "a", area: "Den" });
  });

  it("keeps a chat in order while other chats go ahead", async () => {
    const { agent, client } = await open();
    client.say("hold", { chat_id: "slow", id: 0 });
    for (let id = 1; id <= 30; id++) client.say("next", { chat_id: "slow", id });
    expect(await client.ask(message("now", { chat_id: "quick" }))).toMatchObject({ chat_id: "quick" });
    agent.release();
    const ids = (await client.finals(32)).slice(1).map(({ id }) => id);
    expect(ids).toEqual([...Array(31).keys()]);
  });

  it("cancels what runs and waits in one chat, and no other", async () => {
    const { agent, client } = await open();
    client.say("hold", { chat_id: "b", id: "other" });
    client.say("hold", { chat_id: "a", id: "running" });
    client.say("never", { chat_id: "a", id: "waiting" });
    client.send({ type: "cancel", chat_id: "a" });
    await client.finals(2);
    agent.release();
    expect(summary(await client.finals(3))).toEqual(["running cancelled", "waiting cancelled", "other hold"]);
    expect(agent.heard.map(({ text }) => text)).not.toContain("never");
  });

  it("says busy when a chat or the inbox is full, and recovers", async () => {
    const { agent, client } = await open({ CHAT_DEPTH_MAX: 1, INBOX_DEPTH_MAX: 2 });
    for (const [id, chat_id] of ["a", "a", "b", "c"].entries()) client.say("hold", { chat_id, id });
    const refusals = await client.finals(2);
    expect(summary(refusals)).toEqual(["1 busy", "3 busy"]);
    expect(refusals.map(({ content }) => /\w+_MAX/.exec(content)[0])).toEqual(["CHAT_DEPTH_MAX", "INBOX_DEPTH_MAX"]);
    agent.release();
    await client.finals(3);
    expect(await client.ask(message("again", { chat_id: "c" }))).toMatchObject({ content: "again" });
  });

  it("answers each bad frame with its code, and keeps working", async () => {
    const { agent, client } = await open();
    const bad = [
      ["bad_frame", "[1, 2]"],
      ["bad_frame", "null"],
      ["bad_frame", { type: "message" }],
      ["bad_frame", message(" ")],
      ["bad_frame", message(42)],
      ["bad_frame", { type: "shout", content: "hi" }],
      ["bad_frame", message("hi", { chat_id: {} })],
      ["too_large", message("x".repeat(70_000))],
      ["too_large", message("x".repeat(3_000_000))],
      ["too_deep", `{"type":"message","content":"hi","extra":${"[".repeat(20_000)}${"]".repeat(20_000)}}`],
    ];
    for (const [code, frame] of bad) expect(await client.ask(frame)).toMatchObject({ type: "error", code });
    expect(await client.ask(message("still here"))).toMatchObject({ content: "still here" });
    expect(client.frames).toHaveLength(bad.length + 1);
    expect(agent.heard).toHaveLength(1);
  });

  it("answers cut-off JSON and bytes that are not text, and keeps working", async () => {
    const { client } = await open();
    const type = name === "mqtt" ? "response" : "error";
    expect(await client.ask('{"type":"message","cont')).toMatchObject({ type });
    expect(await client.ask(Buffer.of(0xff, 0xfe, 0x00, 0xc3))).toMatchObject({ type });
    expect(await client.ask(message("still here"))).toMatchObject({ content: "still here" });
  });

  it("carries text in any script unchanged", async () => {
    const { client } = await open();
    const content = `打开厨房的灯 🔆 Küche\n"naïve"\u2028שלום ${"é🙂".repeat(5000)}`;
    expect(await client.ask(message(content, { chat_id: "客厅" }))).toMatchObject({ content, chat_id: "客厅" });
  });

  it("delivers a notice after its turn has ended", async () => {
    const { agent, client } = await open();
    await client.ask(message("close the blind", { chat_id: "a", id: 1 }));
    agent.heard[0].emit({ type: "notice", content: "It is stuck." });
    await eventually(() => expect(client.frames[1]).toEqual({ type: "notice", content: "It is stuck.", chat_id: "a" }));
  });
});

/** The same promises, where the two ends exchange text and not frames. */
describe.each(["telegram", "feishu", "wechat"])("the %s channel", (name) => {
  async function open(overrides) {
    const agent = await scriptedBus(overrides);
    const app = await serveApp(name, agent, { allow: ["7:owner", "8", "9"] });
    return { agent, app, say: (text, from) => app.mock.deliver({ text, from }) };
  }

  it("ends each message in exactly one reply, and passes on who is asking", async () => {
    const { agent, app, say } = await open();
    for (const text of ["stream", "crash", "last"]) say(text, "8");
    expect(await app.texts(3)).toEqual(["stream", expect.stringContaining("bug"), "last"]);
    expect(agent.heard[0].caller).toMatchObject({ channel: name, sender: "8", chat: "8", role: "member" });
  });

  it("keeps a chat in order while other chats go ahead", async () => {
    const { agent, app, say } = await open();
    for (const text of ["hold", "1", "2", "3"]) say(text);
    expect(await app.ask({ text: "now", from: "8" })).toBe("now");
    agent.release();
    expect(await app.texts(5)).toEqual(["now", "hold", "1", "2", "3"]);
  });

  it("cancels what runs and waits in one chat, and no other", async () => {
    const { agent, app, say } = await open();
    say("hold", "8");
    for (const text of ["hold", "never", "/cancel"]) say(text);
    await app.texts(3);
    agent.release();
    expect(await app.texts(4)).toEqual(["Cancelled.", "Cancelled.", "Cancelled.", "hold"]);
    expect(agent.heard.map(({ text }) => text)).not.toContain("never");
  });

  it("says busy when a chat or the inbox is full, and recovers", async () => {
    const { agent, app, say } = await open({ CHAT_DEPTH_MAX: 1, INBOX_DEPTH_MAX: 2 });
    for (const [n, from] of ["7", "7", "8", "9"].entries()) {
      say("hold", from);
      await until(() => agent.heard.length + app.mock.sent.length > n);
    }
    expect((await app.texts(2)).map((text) => /\w+_MAX/.exec(text)[0])).toEqual(["CHAT_DEPTH_MAX", "INBOX_DEPTH_MAX"]);
    agent.release();
    await app.texts(3);
    expect(await app.ask({ text: "again", from: "9" })).toBe("again");
  });

  it("answers what it cannot take, takes a frame for text, and keeps working", async () => {
    const { agent, app } = await open();
    expect(await app.ask({})).toMatch(/only text/);
    expect(await app.ask("x".repeat(70_000))).toMatch(/FRAME_MAX_KB/);
    app.mock.deliver({ text: "junk", extra: { from: 5, from_user_id: {}, chat_id: [] } });
    const frame = '{"type":"cancel","message_id":12345678901234567890}';
    expect(await app.ask(frame)).toBe(frame);
    expect(agent.heard).toHaveLength(1);
  });

  it("carries text in any script unchanged, however long", async () => {
    const { app, say } = await open();
    const text = `打开厨房的灯 🔆 Küche\n"naïve"\u2028שלום ${"é🙂".repeat(3000)}`;
    say(text);
    const pieces = await app.texts(3);
    expect(pieces.join("")).toBe(text);
    expect(pieces.every((piece) => piece.isWellFormed() && piece.length <= 4096)).toBe(true);
  });

  it("delivers a notice after its turn has ended", async () => {
    const { agent, app } = await open();
    await app.ask("close the blind");
    agent.heard[0].emit({ type: "notice", content: "It is stuck." });
    expect(await app.texts(2)).toEqual(["close the blind", "It is stuck."]);
  });
});
