import { existsSync, mkdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { Index, RELEVANCE_MIN } from "../../src/memory/search/index.js";
import { digest } from "../../src/memory/search/keywords.js";
import { STRANGERS } from "../../src/memory/search/relevance.js";
import { termsOf } from "../../src/memory/search/terms.js";
import { fakeClock, memoryLog, tempFolder } from "../support/basics.js";

const { signal } = new AbortController();
const DIMENSIONS = 60;
const KEY = "The spare key is under the flowerpot";
const CAR = "The car is serviced in May";
const NOTES = [KEY, CAR, "The wifi password is tulip"];
const many = (count) => Array.from({ length: count }, (_, n) => `Parcel ${n} went to shelf ${n % 7}`);

/** The same for texts about one subject, and unrelated for any others. */
function vectorOf(text, model) {
  let state = crc32(model + (/\bcar\b|vehicle/.test(text) ? "car" : text));
  const row = Float32Array.from({ length: DIMENSIONS }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 31 - 1;
  });
  const length = Math.hypot(...row);
  return row.map((value) => value / length);
}

function open({ folder = tempFolder(), model = "one", precision = "int8", groups = { a: NOTES } } = {}) {
  const state = { model, folder, clock: fakeClock(), asked: [], warnings: [], before: () => {}, vectorOf };
  const embed = async (texts, options) => {
    await state.before(texts, options);
    if (!state.model) return undefined;
    state.asked.push(...texts);
    return { model: state.model, dimensions: DIMENSIONS, rows: texts.map((text) => state.vectorOf(text, state.model)) };
  };
  const held = new Map();
  const index = new Index("notes", (group) => held.get(group) ?? [], {
    config: { VECTOR_PRECISION: precision },
    clock: state.clock,
    log: memoryLog(),
    folder,
    embed,
    warn: (_, problem) => void (problem && state.warnings.push(problem)),
  });
  onTestFinished(() => index.stop());
  const set = (group, texts) => {
    held.set(group, texts);
    index.set(group, texts);
  };
  for (const [group, texts] of Object.entries(groups)) set(group, texts);
  const find = async (query, options) =>
    (await index.search(query, { count: 5, signal, ...options }))
      .filter(({ relevance }) => relevance >= RELEVANCE_MIN)
      .map(({ group, position }) => held.get(group)[position]);
  const embedded = () => state.asked.filter((text) => [...held.values()].flat().includes(text));
  return Object.assign(state, { index, set, find, embedded, path: join(folder, "index/notes.vectors") });
}

async function settled(options) {
  const opened = open(options);
  await opened.index.settle(signal);
  return opened;
}

describe("telling words", () => {
  it.each([
    ["Where are the KEYS?", "key"],
    ["Anna's allergies", "anna allergic"],
    ["watering roses", "watered rose"],
    ["Wi-Fi", "wifi"],
    ["HEPA-13", "hepa13"],
    ["Ｅ２４", "e24"],
    ["2,4", "2.4"],
    ["Wo ist der Schlüssel?", "schluessel"],
    ["Die Katzen hat er", "Katze"],
    ["Straße", "strasse"],
    ["¿Dónde están las llaves del jardín?", "llave jardin"],
    ["我的护照在哪里？", "护照"],
  ])("%s are those of %s", (text, same) => {
    expect(termsOf(text)).toEqual(termsOf(same));
    expect(termsOf(text)).not.toEqual([]);
  });

  it("keeps English nouns that are stop words elsewhere", () => {
    expect(termsOf("My son left his hat in the bin")).toEqual(["son", "left", "hat", "bin"]);
  });

  it("are the same after any change of a group as if it were new", () => {
    const texts = fc.array(fc.oneof(fc.constantFrom(...NOTES, "", "护照"), fc.string({ unit: "binary" })));
    const check = (before, after) => void expect(digest(after, digest(before))).toEqual(digest(after));
    fc.assert(fc.property(texts, texts, check), { seed: 10, numRuns: 50 });
  });
});

describe("keywords alone", () => {
  const more = [
    "Error E24 means a blocked drain",
    "Error E25 means no water",
    "Use a HEPA-13 filter",
    "护照放在书房抽屉里",
  ];

  it.each([0, 1000])("tell what bears on a query from what does not, among %i others", async (count) => {
    const { find, folder } = open({ model: null, groups: { a: NOTES, b: many(count), c: more } });
    expect(await find("where are the spare keys?")).toEqual([KEY]);
    expect((await find("what is error e24"))[0]).toBe(more[0]);
    expect((await find("hepa 13"))[0]).toBe(more[2]);
    expect(await find("我的护照在哪里？")).toEqual([more[3]]);
    for (const query of [
      "what is the capital of Peru?",
      "who wrote the key scene of Hamlet?",
      "what is it?",
      "",
      "书包多重",
    ])
      expect(await find(query)).toEqual([]);
    expect(existsSync(join(folder, "index"))).toBe(false);
  });

  it("are not swayed by groups that the caller may not see", async () => {
    const search = ({ index }) => index.search("spare key box", { count: 5, signal, within: (group) => group === "a" });
    const hits = await search(open({ model: null, groups: { b: ["spare key", "a spare box"], a: NOTES } }));
    expect(hits).toEqual(await search(open({ model: null })));
    expect(hits).toMatchObject([{ group: "a", position: 0, coverage: expect.closeTo(2 / 3) }]);
  });

  it("do not give one person's fact for another's", async () => {
    const { find } = open({ model: null, groups: { a: [...NOTES, "Ann's shoe size is 38"] } });
    expect(await find("What's Bob's shoe size?")).toEqual([]);
    expect(await find("What's Ann's shoe size?")).toEqual(["Ann's shoe size is 38"]);
  });

  it("follow a group as it changes and goes", async () => {
    const { find, set } = open({ model: null });
    set("a", [CAR, "The spare key is with Bob"]);
    expect(await find("spare key")).toEqual(["The spare key is with Bob"]);
    set("a", []);
    expect(await find("spare key")).toEqual([]);
  });
});

describe("vectors", () => {
  it.each(["int8", "float16", "float32"])("find by meaning in %s, and outlast a restart", async (precision) => {
    const groups = { a: NOTES, b: many(200) };
    const first = await settled({ precision, groups });
    expect(first.embedded()).toHaveLength(203);
    const second = open({ precision, folder: first.folder, groups: { b: groups.b } });
    await second.index.settle(signal);
    second.set("a", NOTES);
    expect((await second.find("vehicle"))[0]).toBe(CAR);
    expect(await second.find("vehicle", { by: "keywords" })).toEqual([]);
    expect(second.embedded()).toEqual([]);
  });

  it("come by themselves, in the background, and only for what is new", async () => {
    const mote = await settled();
    const before = readFileSync(mote.path);
    const urgencies = [];
    mote.before = (_, { isBackground }) => urgencies.push(isBackground);
    mote.asked.length = 0;
    mote.set("a", [...NOTES, "new", "new"]);
    await mote.clock.advance(5000);
    expect([mote.asked, urgencies]).toEqual([["new"], [true]]);
    expect(readFileSync(mote.path).subarray(0, before.length)).toEqual(before);
    expect(statSync(mote.path).size).toBeGreaterThan(before.length);
  });

  it("keep a search waiting only briefly, and what was made before a stop is kept", async () => {
    const groups = { a: [...NOTES, ...many(100)] };
    const first = open({ groups });
    first.before = () => new Promise((resolve) => first.clock.after(300, resolve));
    const found = first.find("spare key");
    await first.clock.advance(1400);
    expect((await found)[0]).toBe(KEY);
    first.index.stop();
    const made = first.embedded().length;
    expect(made).toBe(24);
    expect((await settled({ folder: first.folder, groups })).embedded()).toHaveLength(103 - made);
  });

  it("report their progress, and a stop ends the wait for them", async () => {
    const mote = open({ groups: { a: many(20) } });
    const steps = [];
    await mote.index.settle(signal, (...step) => steps.push(step.join("/")));
    expect(steps).toEqual(["8/20", "16/20", "20/20"]);
    mote.before = () => new Promise(() => {});
    const waiting = mote.index.settle(signal);
    mote.index.stop();
    await expect(waiting).resolves.toBeUndefined();
  });

  it.each([{ model: "two" }, { precision: "float16" }])("are made again after a change to %o", async (change) => {
    const mote = open({ folder: (await settled()).folder, ...change });
    expect((await mote.find("vehicle"))[0]).toBe(CAR);
    expect(mote.embedded().sort()).toEqual(NOTES.toSorted());
    expect((await settled({ folder: mote.folder, ...change })).embedded()).toEqual([]);
  });

  it("are never of two models, even if the model changes during a search", async () => {
    const mote = open();
    mote.before = (texts) => {
      if (texts.includes(KEY)) mote.model = "two";
    };
    const hits = await mote.index.search("spare key", { count: 5, signal });
    expect(hits).toEqual([{ group: "a", position: 0, relevance: expect.any(Number), coverage: 1 }]);
    expect((await mote.find("vehicle"))[0]).toBe(CAR);
  });

  it("are rebuilt whatever happens to their file", async () => {
    const { path, folder } = await settled();
    const sound = readFileSync(path);
    const place = fc.nat(sound.length - 1);
    const check = async (at, isCut) => {
      writeFileSync(path, isCut ? sound.subarray(0, at) : sound.with(at, sound[at] ^ 0x40));
      const mote = open({ folder });
      expect((await mote.find("vehicle"))[0]).toBe(CAR);
      expect(mote.embedded()).not.toEqual([]);
      expect((await settled({ folder })).embedded()).toEqual([]);
    };
    await fc.assert(fc.asyncProperty(place, fc.boolean(), check), { seed: 10, numRuns: 12 });
    writeFileSync(path, sound);
    truncateSync(path, sound.length - 1);
    expect((await settled({ folder })).embedded()).toHaveLength(1);
  });

  it.each([
    ["is of a newer format", (path) => writeFileSync(path, "mote-vectors 2 later"), /format 2/],
    ["cannot be written", (path) => mkdirSync(path), /Cannot/],
  ])("stay in memory if their file %s", async (_, spoil, warning) => {
    const mote = open();
    mkdirSync(dirname(mote.path));
    spoil(mote.path);
    const { size, mtimeMs } = statSync(mote.path);
    expect((await mote.find("vehicle"))[0]).toBe(CAR);
    mote.index.purge();
    expect(mote.warnings[0]).toMatch(warning);
    expect(statSync(mote.path)).toMatchObject({ size, mtimeMs });
  });

  it.each([
    ["is missing", (mote) => Object.assign(mote, { model: null })],
    ["fails", (mote) => Object.assign(mote, { before: () => Promise.reject(new Error("no room")) })],
    ["hangs", (mote) => Object.assign(mote, { before: () => new Promise(() => {}) })],
  ])("give way to keywords while the embedder %s, and come back", async (_, spoil) => {
    const mote = await settled();
    spoil(mote);
    const found = mote.find("spare key");
    await mote.clock.advance(5000);
    expect(await found).toEqual([KEY]);
    expect(await mote.find("vehicle")).toEqual([]);
    Object.assign(mote, { model: "one", before: () => {} });
    await mote.clock.advance(30_000);
    expect((await mote.find("vehicle"))[0]).toBe(CAR);
  });

  it("serve the next search if the model was only slow to load, but not if it stays slow", async () => {
    const mote = open({ folder: (await settled()).folder });
    mote.before = () => new Promise((resolve) => mote.clock.after(9000, resolve));
    for (const count of [1, 2, 2]) {
      const found = mote.find("vehicle");
      await mote.clock.advance(10_000);
      expect(await found).toEqual([]);
      expect(mote.asked.filter((text) => text === "vehicle")).toHaveLength(count);
    }
  });

  it("do not count in a language whose texts all look alike to the model", async () => {
    const mote = open({ groups: { a: ["护照放在书房", "周二倒垃圾"] } });
    mote.vectorOf = (text, model) => vectorOf(/[一-龥]/.test(text) ? "unknown" : text, model);
    expect(await mote.find("护照在哪")).toEqual(["护照放在书房"]);
    expect(mote.asked).toEqual(expect.arrayContaining(STRANGERS.zh));
  });

  it("leave the disk with a purge, even one that is on its way", async () => {
    const mote = await settled();
    const alone = readFileSync((await settled({ groups: { a: [KEY] } })).path);
    mote.before = (texts) => {
      if (!texts.includes("secret")) return;
      mote.set("a", [KEY]);
      mote.index.purge();
    };
    mote.set("a", [...NOTES, "secret"]);
    await mote.index.settle(signal);
    expect(readFileSync(mote.path)).toEqual(alone);
    mote.set("a", []);
    mote.index.purge();
    expect(existsSync(mote.path)).toBe(false);
  });

  it("do not pile up for texts that have gone", async () => {
    const mote = await settled({ groups: { a: many(1100) } });
    mote.set("a", NOTES);
    await mote.index.settle(signal);
    expect(statSync(mote.path).size).toBe(statSync((await settled()).path).size);
  });
});
