import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { callOf, orderIn } from "../../src/memory/words/orders.js";
import { calling, scriptedLocal, set, startHome } from "../agent/support.js";
import { seeded } from "../support/seeded.js";
import { LATER_ORDERS, ORDERS } from "./words-cases.js";

const LANGUAGES = ["en", "de", "es", "zh"];

function reading(sentence) {
  const order = orderIn(sentence, LANGUAGES);
  const { name, args } = (order && callOf(order)) ?? {};
  if (!name) return "-";
  const verb = name === "knowledge_search" ? "manual" : name.replace("memory_", "");
  return args.all ? "clear" : `${verb} ${args.text ?? args.query ?? ""}`.trim();
}

const remember = (text) => ({ name: "memory_remember", args: { text } });
const lastOf = ({ llm }) => llm.requests.at(-1);
const offered = (mote) => lastOf(mote).tools.map((tool) => tool.function.name);

describe("by reflex", () => {
  it("reads what a sentence asks of memory", () => {
    const cases = [...ORDERS, ...LATER_ORDERS];
    expect(cases.map(([sentence]) => [sentence, reading(sentence)])).toEqual(cases);
  });

  it("keeps any words of a note as they were said", () => {
    const words = [
      "Turn",
      "OFF",
      "the",
      "lamp,",
      "is",
      "-18",
      "P@ss!",
      "größer",
      "钥匙",
      "😀",
      "forget",
      "it's",
      "6:30",
    ];
    const next = seeded(7).below;
    for (let n = 0; n < 100; n++) {
      const text = `x ${Array.from({ length: 1 + next(90) }, () => words[next(words.length)]).join(" ")} x`;
      expect(reading(`Please remember that ${text}`)).toBe(`remember ${text}`);
    }
  });

  it("notes, answers and forgets, and carries out no note", async () => {
    const mote = await startHome();
    const embed = vi.spyOn(mote.runtime.memory.parts, "embed");
    for (const note of ["I turn on the relay at 6", "the spare key is in the shed", "Anna's birthday is on 3 May"])
      expect(await mote.text(`remember that ${note}`)).toContain(note);
    expect((await mote.say("close the blinds and remember that I unlock the front door")).actions).toHaveLength(2);
    expect(mote.sent()).toEqual(["blinds close"]);
    await mote.say("/note the relay is on");
    expect(await mote.text("Where did I put the spare key?")).toMatch(/^Your note \(\d{4}-.*in the shed"$/);
    expect(embed).not.toHaveBeenCalled();
    for (const miss of ["where is the car key?", "when is my birthday", "where is the shed", "is the relay on?"])
      expect((await mote.say(miss)).content).not.toContain("Your note");
    expect((await mote.say("where is the spare key", { role: "guest" })).content).not.toContain("shed");
    await mote.say("remember that bin day is Tuesday");
    await mote.say("remember that bin day is Friday");
    await mote.say("forget that");
    expect(await mote.text("when is bin day")).toContain("Tuesday");
    await mote.say("forget that");
    expect(await mote.text("/memory bin day")).not.toContain("Tuesday");
  });

  it("offers a doubtful note only as the closest, and takes a correction", async () => {
    const { say, text } = await startHome();
    for (const note of [
      "my favourite colour is teal",
      "the dog is called Rex",
      "the alarm code is 7731",
      "I parked on level 3",
    ])
      await say(`remember that ${note}`);
    const asked = {
      "what is my favorite color?": /^Your note.*teal/,
      "what's the dog's name": /^Your note.*Rex/,
      "do you know the alarm code": /^Your note.*7731/,
      "which colour do I like?": /^I found no sure answer.*teal/,
      "do you remember my bank code": /^I found no sure answer.*\n.*7731/,
      "what is my bank code": /^I found nothing/,
      "actually, the alarm code is 8842": /^Noted.*replaces.*7731/,
      "actually, the gate code is 1": /no model/,
      "the alarm code is useless now": /no model/,
      "the alarm code is 9953 now": /^Noted.*replaces.*8842/,
      "the alarm code is now 1?": /no model/,
      "forget where I parked": /^Forgot/,
    };
    for (const [said, reply] of Object.entries(asked)) expect(await text(said), said).toMatch(reply);
  });

  it("leaves to reminders and devices what is theirs", async () => {
    const mote = await startHome();
    expect((await mote.say("remember to call mum at 6")).actions).toEqual([{ tool: "schedule_add", outcome: "done" }]);
    await mote.say("don't forget to turn on the relay at 7");
    expect(await mote.text("what is scheduled")).toMatch(/Relay/);
    expect(await mote.text("forget that")).toMatch(/nothing was changed/i);
    mote.add("todo", "Groceries");
    for (const said of ["note down milk", "note that we need milk", "put down the blinds", "jot down hi as a.txt"])
      expect((await mote.say(said)).content).not.toMatch(/Noted/);
    expect(await mote.text("list my notes")).toBe("I have no notes.");
  });

  it("keeps a node's notes on the node, and leaves to its hub what it lacks", async () => {
    const { runtime, say } = await startHome();
    await say("remember that the gate code is 4417");
    const scene = { home: runtime.home, hasHub: true };
    const heard = {
      scene,
      caller: { channel: "test", sender: "owner", chat: "test", role: "owner" },
      signal: new AbortController().signal,
    };
    const said = ["note that tea is at 4", "do you remember the gate code", "do you remember my shoe size"];
    const plans = await Promise.all(said.map((text) => runtime.memory.read({ ...heard, text })));
    expect(plans.map(({ lacks }) => lacks)).toEqual([undefined, undefined, "device"]);
  });

  it("names the setting while notes are off", async () => {
    const mote = await startHome(undefined, { NOTES: false });
    for (const said of ["remember that I turn on the relay", "/note hello"])
      expect(await mote.text(said)).toMatch(/NOTES/);
    expect(mote.sent()).toEqual([]);
  });
});

describe("with a model", () => {
  it("adds a relevant note after an unchanged prefix, once, and within the budget", async () => {
    const mote = await startHome(() => "Hm.", { RECALL_TOKENS_MAX: 60 });
    const ask = async (words) => {
      await mote.say(words, { chat: `chat${mote.llm.requests.length}` });
      const { messages, tools } = lastOf(mote);
      return { prefix: JSON.stringify([messages[0], tools]), end: messages.at(-1).content };
    };
    mkdirSync(join(mote.folder, "memory"));
    writeFileSync(join(mote.folder, "memory/MEMORY.md"), "# Memory\n\n- A quokka lives in the garden.\n");
    const before = await ask("what is a quokka?");
    expect([before.prefix, before.end].map((text) => text.includes("garden"))).toEqual([true, false]);
    for (const text of ["A quokka is our mascot", `Quokka ${"lore ".repeat(99)}`, "Tea is at 4"])
      await mote.call("memory_remember", { text });
    const after = await ask("what is a quokka?");
    expect(after.prefix).toBe(before.prefix);
    expect(after.end).toMatch(/"A quokka is our mascot" \(\d{4}-/);
    expect(after.end).not.toMatch(/lore|Tea/);
    expect(offered(mote).filter((name) => /^(memory|knowledge|experience)_/.test(name))).toEqual([]);
  });

  it("reads hand-written files into the prompt in any encoding, and a long MEMORY.md by recall alone", async () => {
    const mote = await startHome(() => "Hm.");
    for (const folder of ["config", "memory"]) mkdirSync(join(mote.folder, folder), { recursive: true });
    writeFileSync(join(mote.folder, "config/SOUL.md"), Buffer.from("You are Ren\xe9e.\r\nBe brief.\r\n", "latin1"));
    const boxes = Array.from({ length: 150 }, (_, n) => `- box ${n} has cables\n`).join("");
    writeFileSync(join(mote.folder, "memory/MEMORY.md"), `${boxes}- A quokka is our mascot\n`);
    await mote.say("what is a quokka?");
    const { messages } = lastOf(mote);
    expect(messages[0].content).toContain("You are Renée.\nBe brief.");
    expect(messages.at(-1).content).toContain("our mascot");
    expect(JSON.stringify(messages)).not.toContain("cables");
  });

  it("serves no cached answer that a note would change", async () => {
    const mote = await startHome(() => "Hm.");
    const complete = vi.spyOn(mote.runtime.models, "complete");
    await mote.say("what is a quokka?", { chat: "a" });
    await mote.call("memory_remember", { text: "A quokka is our mascot" });
    await mote.say("what is a quokka?", { chat: "b" });
    expect(complete.mock.calls.map(([, { cacheKey }]) => typeof cacheKey)).toEqual(["string", "undefined"]);
  });

  it("has a forgotten note neither in the cache nor in a summary", async () => {
    const mote = await startHome(() => "Maybe otter9.", { REFLEX: true });
    const ask = (chat) => mote.say("what is a quokka?", { chat });
    for (const chat of ["a", "b"]) await ask(chat);
    expect(mote.llm.requests).toHaveLength(1);
    await mote.say("remember that the wifi password is otter9");
    for (const sum of [1, 2, 3, 4]) await mote.say(`what is ${sum} plus 1`);
    expect(await mote.text("/compact")).not.toContain("nothing");
    await mote.say("tell me a joke");
    expect(JSON.stringify(lastOf(mote))).toMatch(/The user said[^\]]*otter9/);
    expect(await mote.text("forget the wifi password", { chat: "c" })).toMatch(/^Forgot/);
    await mote.say("tell me another joke");
    expect(JSON.stringify(lastOf(mote))).not.toMatch(/otter9/);
    const { length } = mote.llm.requests;
    await ask("d");
    expect(mote.llm.requests).toHaveLength(length + 1);
  });

  it("withholds a promise to remember that no call bears out", async () => {
    const promise = "I'll remember that.";
    const script = [promise, promise, calling(remember("I don't eat meat"), set("Relay", "on")), promise];
    const mote = await startHome([...script, calling(remember("I don't eat fish")), promise]);
    expect(await mote.text("the cat is called Tom")).not.toContain(promise);
    expect(offered(mote)).toContain("memory_remember");
    const { actions } = await mote.say("remember that I don't eat meat, and turn on the relay at night");
    expect(actions.map(({ outcome }) => outcome)).toEqual(["done", "refused"]);
    expect(await mote.text("I don't eat fish")).toContain(promise);
  });

  it("shows a small model two notes at most, and no tool for them", async () => {
    const local = scriptedLocal(() => "Hm.");
    const mote = await startHome(undefined, { REFLEX: false });
    vi.spyOn(mote.runtime.models, "complete").mockImplementation(async (build) => {
      return { ...(await local.complete(build(local.profile()))), profile: local.profile() };
    });
    for (const thing of ["olives", "jazz", "hiking", "chess"])
      await mote.call("memory_remember", { text: `Anna likes ${thing}` });
    await mote.say("suggest what Anna likes");
    expect(local.requests[0].messages.at(-1).content.match(/"Anna likes/g)).toHaveLength(2);
    expect(local.requests[0].tools).toEqual([]);
  });
});
