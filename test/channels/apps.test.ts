import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Joiner, readFrame } from "../../channels/apps/feishu-wire.js";
import { split } from "../../channels/apps/split.js";
import { Pairing } from "../../src/kernel/chats/pairing.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { feishuFrame } from "./app-mocks.js";

describe("pairing", () => {
  async function make(settings) {
    const config = Object.assign(await testConfig(), settings);
    const base = { config, clock: fakeClock(), log: memoryLog(), folder: tempFolder() };
    return { ...base, base, pairing: new Pairing(base) };
  }
  const person = (id) => ({ app: "telegram", id: String(id), name: "" });

  it("lets a code expire, and bounds the guesses of one sender and of all", async () => {
    const { pairing, clock } = await make();
    const late = pairing.newCode("member").code;
    await clock.advance(600_000);
    expect(pairing.redeem(person(1), late)).toBe(false);
    const { code } = pairing.newCode("member");
    for (let n = 0; n < 5; n++) pairing.redeem(person(1), "AAAA-AAAA");
    expect(pairing.redeem(person(1), code)).toBe(false);
    for (let id = 2; id <= 100; id++) pairing.redeem(person(id), "AAAA-AAAA");
    expect(pairing.redeem(person(500), code)).toBe(false);
    expect(pairing.redeem(person(1), `/start ${pairing.newCode("guest").code}`)).toBe(true);
    for (let id = 2; id < 100; id++) pairing.knock(person(id));
    expect(pairing.list()).toHaveLength(17);
  });

  it("admits nobody by a bad item, and keeps a listed sender revoked across a restart", async () => {
    const { pairing, base } = await make({ TELEGRAM_ALLOW: ["1:admin", "@ann", "*", "2:Owner", "3"] });
    const roles = (of) => ["1", "@ann", "2", "3"].map((id) => of.roleOf("telegram", id));
    expect(roles(pairing)).toEqual([undefined, undefined, "owner", "member"]);
    expect([pairing.problems("telegram").length, pairing.roleOf("wechat", "2")]).toEqual([3, undefined]);
    pairing.revoke("2");
    expect(roles(new Pairing(base))).toEqual([undefined, undefined, undefined, "member"]);
    expect(() => pairing.revoke("telegram:4")).toThrow(/no one sender/);
  });

  it("refuses the file of a newer Mote, and leaves it alone", async () => {
    const { base, folder } = await make();
    writeFileSync(join(folder, "chats.json"), '{"version":2,"data":[]}');
    expect(() => new Pairing(base)).toThrow(/Upgrade Mote/);
    expect(readFileSync(join(folder, "chats.json"), "utf8")).toBe('{"version":2,"data":[]}');
  });
});

it("splits at the best boundary, loses nothing and breaks no character", () => {
  expect(split("One two.\n\nThree. Four five six", 16)).toEqual(["One two.\n\n", "Three. Four ", "five six"]);
  const characters = fc.array(fc.constantFrom("a", " ", "\n", "。", "e\u0301", "👍🏽", "👨‍👩‍👧", "🇩🇪", "𠮷"), {
    size: "medium",
  });
  const keepsThem = fc.property(characters, fc.integer({ min: 10, max: 40 }), (all, charsMax) => {
    const pieces = split(all.join(""), charsMax);
    const ends = (parts) => parts.map((_, n) => parts.slice(0, n + 1).join("").length);
    expect(pieces.join("")).toBe(all.join(""));
    expect(pieces.every(({ length }) => length <= charsMax)).toBe(true);
    expect(ends(all)).toEqual(expect.arrayContaining(ends(pieces)));
  });
  fc.assert(keepsThem, { seed: 11, numRuns: 60 });
});

it("survives any bytes from Feishu, and joins its parts in any order", () => {
  const survives = fc.property(fc.uint8Array(), (bytes) => void readFrame(Buffer.from(bytes)));
  const joins = fc.property(fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 }), (order) => {
    const joiner = new Joiner();
    const wholes = order.map((seq) => joiner.add(readFrame(feishuFrame({ sum: 4, seq }, "abcd"[seq])))?.toString());
    expect(wholes).toEqual([undefined, undefined, undefined, "abcd"]);
  });
  for (const property of [survives, joins]) fc.assert(property, { seed: 11, numRuns: 40 });
});
