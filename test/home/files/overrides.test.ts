import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { watchOverrides } from "../../../src/home/overrides-file.js";
import { readOverrides } from "../../../src/home/overrides-format.js";
import { MoteError } from "../../../src/kernel/errors.js";
import { memoryLog, tempFolder } from "../../support/basics.js";
import { pollClock } from "./poll-clock.js";

const RISKY = '{ "Relay": { "risky": true } }';
const risky = [{ device: "Relay", line: 1, risky: true }];

async function watch(text, folder = tempFolder()) {
  const path = join(folder, "overrides.json");
  if (text !== undefined) writeFileSync(path, text);
  const seen = { folder, path, clock: pollClock(), history: [], problem: undefined };
  const apply = (overrides) => seen.history.push(overrides);
  const warn = (problem) => Object.assign(seen, { problem });
  const { stop } = await watchOverrides({ folder, clock: seen.clock, log: memoryLog(), warn, apply });
  onTestFinished(stop);
  return Object.assign(seen, { stop });
}

describe("the overrides format", () => {
  it("reads every key, with the line of each device", async () => {
    const text = `{ "version": 1, /* a { "b":
      */ "Freezer Plug": { "in_all": false }, // "x": {
      "7": { "hidden": false, "stale_after_s": 60 },
      "switch.relay_1": { "name": "Garage Door", "aliases": ["Gate"], "area": "Garage", "risky": true, },
    }`;
    expect(await readOverrides(text, "f")).toEqual([
      { device: "Freezer Plug", line: 2, inAll: false },
      { device: "7", line: 3, hidden: false, staleAfterS: 60 },
      { device: "switch.relay_1", line: 4, name: "Garage Door", aliases: ["Gate"], area: "Garage", risky: true },
    ]);
  });

  it("forgives what has one meaning", async () => {
    const text = '{ " Desk\u00a0 Lamp ": { " Room": "Den ", "ALIAS": "Reader", "inAll": "No", "staleAfterS": "90" } }';
    expect(await readOverrides(text, "f")).toEqual([
      { device: "Desk Lamp", line: 1, area: "Den", aliases: ["Reader"], inAll: false, staleAfterS: 90 },
    ]);
  });

  it.each([
    ['"A": {\n"riksy": true }', /^f:3: "A": "riksy" is not a key. The nearest is "risky"/],
    ['"A": {\n"risky": "maybe" }', /^f:3: .*true or false/],
    ['"A": {\n"risky": null }', /^f:3: .*true or false/],
    ['"A": {\n"name": " " }', /^f:3: .*"name" must be text/],
    ['"A": {\n"aliases": "a, b" }', /^f:3: .*a list/],
    ['"A": {\n"stale_after_s": "1h" }', /^f:3: .*seconds/],
    ['"A": { "area": "x",\n"Room": "y" }', /^f:3: .*"area" is set twice/],
    ['"A": {},\n"A": {}', /^f:3:.*set twice/],
    ['"A": {},\n"a ": {}', /^f:3: .*on line 2 too/],
    ['"A": {}\n"B": {}', /^f:3:.*comma expected/],
    ['"A": true', /^f:2: .*in braces/],
    ['"version": 2', /^f: .*Upgrade Mote/],
  ])("names the line and the cause in %j", async (body, message) => {
    for (const end of ["\n", "\r\n", "\r"]) {
      await expect(readOverrides(`{\n${body}\n}`.replaceAll("\n", end), "f")).rejects.toThrow(message);
    }
  });

  it("reads any damaged text, or names a line", async () => {
    const text = '{\n"A": { "risky": true, "aliases": ["b"] },\n"C": { "name": "d" }\n}';
    const damage = fc.tuple(fc.nat(text.length), fc.nat(9), fc.oneof(fc.string(), fc.json()));
    const property = fc.asyncProperty(damage, async ([at, cut, junk]) => {
      const result = await readOverrides(text.slice(0, at) + junk + text.slice(at + cut), "f").catch((error) => error);
      if (Array.isArray(result)) return;
      expect(result).toBeInstanceOf(MoteError);
      expect(result.message).toMatch(/^f:(\d+:| expected a JSON object)/);
    });
    await fc.assert(property, { seed: 4, numRuns: 500 });
  });
});

describe("the watched overrides file", () => {
  it("follows creation, saving by rename and deletion, each within two seconds", async () => {
    const seen = await watch();
    expect(readdirSync(seen.folder)).toEqual([]);
    writeFileSync(seen.path, Buffer.from(`\uFEFF${RISKY}`, "utf16le"));
    await seen.clock.advance(2000);
    writeFileSync(`${seen.path}~`, RISKY.replace("Relay", "Pumps"));
    renameSync(`${seen.path}~`, seen.path);
    await seen.clock.advance(2000);
    rmSync(seen.path);
    await seen.clock.advance(2000);
    expect(seen.history).toEqual([[], risky, [{ ...risky[0], device: "Pumps" }], []]);
    expect(readdirSync(seen.folder)).toEqual([]);
  });

  it("writes nothing while the file is unchanged, across a restart too", async () => {
    const { folder, stop } = await watch(RISKY);
    const stamps = () => readdirSync(folder).map((name) => statSync(join(folder, name)).ctimeMs);
    const before = stamps();
    stop();
    const seen = await watch(undefined, folder);
    await seen.clock.advance(60_000);
    expect([stamps(), seen.history]).toEqual([before, [risky]]);
  });

  it.each(['{\n"Relay": { "risky" true } }', "", " \n", "\0\0\0\0"])(
    "keeps the last good version over %j, across a restart too",
    async (text) => {
      const first = await watch(RISKY);
      writeFileSync(first.path, text);
      await first.clock.advance(5000);
      first.stop();
      const second = await watch(undefined, first.folder);
      for (const { history, problem } of [first, second]) {
        expect(history).toEqual([risky]);
        expect(problem).toMatch(/overrides\.json:\d.*The last good version stays in use/);
      }
      writeFileSync(first.path, "{}");
      await second.clock.advance(2000);
      expect([second.history.at(-1), second.problem]).toEqual([[], undefined]);
    },
  );

  it("drops nothing while an editor has moved the file away", async () => {
    const seen = await watch(RISKY);
    rmSync(seen.path);
    await seen.clock.advance(1100);
    writeFileSync(seen.path, RISKY);
    await seen.clock.advance(3000);
    expect(seen.history).toEqual([risky, risky]);
  });

  it("says when there is no good version to fall back on, and takes a new empty file calmly", async () => {
    expect((await watch("{ oops")).problem).toMatch(/:1:.*None of the file is in use/);
    expect((await watch("")).problem).toBeUndefined();
  });

  it("uses the file when its copy cannot be kept, and says so", async () => {
    const folder = tempFolder();
    mkdirSync(join(folder, "overrides.json.good"));
    const seen = await watch(RISKY, folder);
    expect(seen.history).toEqual([risky]);
    expect(seen.problem).toMatch(/is in use, but its last good copy/);
  });
});
