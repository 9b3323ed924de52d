import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { callOf, orderIn } from "../../src/memory/words/orders.js";
import { calling, scriptedLocal, set, startHome } from "../agent/support.js";
import { LATER_ORDERS, ORDERS } from "./words-cases.js";

const LANGUAGES = ["en", "de", "es", "zh"];
const MANUAL = "# Kettle\n\n## Descaling\n\nBoil half a litre of white vinegar, and rinse twice.\n";

function reading(sentence) {
  const order = orderIn(sentence, LANGUAGES);
  const { name, args } = (order && callOf(order)) ?? {};
  if (!name) return "-";
  const verb = name === "knowledge_search" ? "manual" : name.replace("memory_", "");
  return args.all ? "clear" : `${verb} ${args.text ?? args.query ?? ""}`.trim();
}

async function shelve({ folder, runtime }) {
  writeFileSync(join(folder, "kettle.md"), MANUAL);
  await (await runtime.memory.knowledge()).add([join(folder, "kettle.md")], {
    signal: new AbortController().signal,
    onStatus() {},
  });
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
    let seed = 7;
    const next = (below) => {
      seed = (seed * 48271) % 2147483647;
      return seed % below;
    };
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
    await shelve(mote);
    expect(await mote.text("how do I descale the kettle?")).toMatch(/vinegar.*kettle\.md.*Descaling/);
    expect((await mote.say("how do I descale the iron?")).content).not.toContain("vinegar");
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

  it("serves no cached answer that a note would change", async () => {
    const mote = await startHome(() => "Hm.");
    const complete = vi.spyOn(mote.runtime.models, "complete");
    await mote.say("what is a quokka?", { chat: "a" });
    await mote.call("memory_remember", { text: "A quokka is our mascot" });
    await mote.say("what is a quokka?", { chat: "b" });
    expect(complete.mock.calls.map(([, { cacheKey }]) => typeof cacheKey)).toEqual(["string", "undefined"]);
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

  it("cites a passage that the answer rests on, and takes it for text from outside", async () => {
    const unlock = calling(set("Front Door", "unlock"));
    const mote = await startHome(["Boil white vinegar in it, then rinse.", unlock, ""], { APPROVAL: "never" });
    await shelve(mote);
    expect(await mote.text("how do I descale the kettle?")).toMatch(/rinse\. \(kettle\.md, .*Descaling\)$/);
    expect(lastOf(mote).messages.at(-1).content).toMatch(/cite its file and section.*vinegar/);
    expect((await mote.say("unlock the front door")).expects).toBe("approval");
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
