import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import * as z from "zod/mini";
import { promptTokens } from "../../src/llm/tokens.js";
import { argumentOf } from "../../src/understand/errands/arguments.js";
import { readErrands } from "../../src/understand/errands/errands.js";
import { startMote } from "../support/mote.js";
import { firstChoice, scriptedLocal, startHome } from "./support.js";

const LOCAL = { LLM_LOCAL_MODEL: "smollm2-360m", INTERPRETER_MODEL: "none", EMBEDDING_MODEL: "none" };

/** A home whose general model is scripted, and whose errands are read by their words alone. */
async function withLocal(settings = {}, options = {}) {
  const mote = await startHome(undefined, { ...LOCAL, ...settings }, options);
  const local = scriptedLocal(firstChoice);
  vi.spyOn(mote.runtime.models, "complete").mockImplementation(async (build) => ({
    ...(await local.complete(build(local.profile()))),
    profile: local.profile(),
  }));
  const held = (path) => readFileSync(join(mote.folder, "workspace", path), "utf8");
  return { ...mote, local, held };
}

describe("an errand", () => {
  it("is carried out through the guard, with no general model", async () => {
    const { text, say, held, local } = await withLocal();
    expect(await say("save salt and pepper to shop.txt")).toMatchObject({
      tier: "local",
      actions: [{ outcome: "done" }],
    });
    await text('append "turn off the porch light" to shop.txt');
    expect(held("shop.txt")).toBe("salt and pepper\nturn off the porch light\n");
    expect(await text("write nothing much to shop.txt")).toMatch(/^Shall I overwrite "shop.txt"/);
    expect(await text("read shop.txt", { role: "member" })).toContain("A member may not use read_file");
    expect(await text("what is 6 times 7?")).toBe("6 times 7 = 42");
    await text("save that to answer.txt");
    expect(held("answer.txt")).toBe("6 times 7 = 42");
    expect(local.requests).toEqual([]);
  });

  it.each([
    ["don't save hello to a.txt", /nothing was changed|Noted/i],
    ["save hello to a.txt in ten minutes", /^I will create "a.txt" .* in 10 minutes/],
    ["save hello to a.txt if it rains", /nothing was changed/i],
    ["save this to a.txt", /did not catch the content/],
  ])("is held back by its own words: %s", async (request, reply) => {
    const { text, held } = await withLocal();
    expect(await text(request)).toMatch(reply);
    expect(() => held("a.txt")).toThrow("ENOENT");
  });

  it("can share a sentence with another, and with a device", async () => {
    const { text, sent } = await withLocal();
    expect(await text("turn on the porch light and tell me how much memory is free and what is 2 plus 2")).toMatch(
      /^Turned on the Porch Light\..*[MG]B.* = 4$/s,
    );
    expect(sent()).toEqual(["porch on"]);
  });

  it("makes the readings of a skill that it names", async () => {
    const { text, frames } = await withLocal();
    await text("system health");
    expect(frames.map(({ tool }) => tool)).toEqual(expect.arrayContaining(["get_cpu", "get_memory", "get_disk"]));
  });

  it("gives /daily now, and schedules nothing", async () => {
    const { text, frames } = await withLocal();
    await text("/daily");
    expect(new Set(frames.flatMap(({ tool }) => tool ?? []))).toEqual(
      new Set(["get_current_time", "get_weather", "news_search"]),
    );
  });

  it("only reads on a board with no model", async () => {
    const { say } = await startMote();
    expect(await say("how much disk space is left?")).toMatchObject({
      tier: "reflex",
      content: expect.stringContaining("free"),
    });
    expect(await say("save hello to a.txt")).toMatchObject({ type: "error", code: "unavailable" });
  });

  it("says that MPD lacks a model, and not that the home lacks a device", async () => {
    const { say } = await startMote({ MPD_URL: "mpd://127.0.0.1:1" });
    expect(await say("pause the music")).toMatchObject({ type: "error", code: "unavailable" });
    expect(await say("turn off the tv")).toMatchObject({ content: expect.stringContaining("nothing was changed") });
  });

  it("is left to a remote model, and is one closed call when that fails", async () => {
    const { text, held, local } = await withLocal({ LLM_REMOTE_URL: "http://127.0.0.1:1" });
    await text("save hello there to a.txt");
    expect(local.requests).toMatchObject([{ toolChoice: "required", tools: [{ name: "write_file" }] }]);
    expect(held("a.txt")).toBe("hello there");
  });

  it("has arguments that are words of the request, whatever the text", async () => {
    const tools = await (await startMote()).runtime.registry.described();
    const words = fc.constantFrom(
      ..."save run to in a.txt *.md \" ' 12 and , ? the weather https://example.com 开 é \n".split(" "),
    );
    const holds = async (parts) => {
      const request = parts.join(" ");
      const errands = await readErrands(request, { tools, skills: [] });
      return errands.every(
        ({ copied, probability }) => probability <= 1.0001 && copied.every((each) => request.includes(each)),
      );
    };
    await fc.assert(fc.asyncProperty(fc.array(words, { maxLength: 14 }), holds), { seed: 6, numRuns: 200 });
  });

  it.each([
    ["position_ms", "1:30", 90_000],
    ["position_ms", "2 minutes and 5 seconds", 125_000],
    ["position_ms", "45s", 45_000],
    ["position_ms", "a minute", 60_000],
    ["position_ms", "the chorus", undefined],
    ["volume", "forty five", 45],
    ["glob", "markdown", "*.md"],
    ["url", "example.com/a", "https://example.com/a"],
    ["content", '"that"', "that"],
  ])("reads %s from %s", (slot, words, value) => expect(argumentOf({ given: {} }, slot, words)).toBe(value));
});

describe("a small model's prompt", () => {
  const THINGS = "tide invoice parcel ticket recipe stock flight order contact calendar".split(" ");
  const added = (count) =>
    Array.from({ length: count }, (_, n) => ({
      name: `${["get", "list"][Math.floor(n / 10) % 2]}${n < 20 ? "" : n}_${THINGS[n % 10]}`,
      description: `Look up a ${THINGS[n % 10]} by its number.`,
      input: z.object({ id: z.string() }),
      effect: "read",
      run: () => "",
    }));

  it.each([
    ["how long can a horse run?", []],
    ["how much time does rice need?", []],
    ["get the parcel 4411", ["get_parcel"]],
    ["write a poem about rain and save it in rain.txt", ["write_file"]],
    ["I love reading about the history of writing", []],
    ["delegate the weeding plan", ["delegate"]],
  ])("for %j holds only %j, among 20 tools or 200", async (request, names) => {
    const sizes = [];
    for (const count of [20, 200]) {
      const { text, local } = await withLocal({}, { tools: added(count) });
      await text(request);
      expect(local.requests[0].tools.map(({ name }) => name)).toEqual(names);
      sizes.push(promptTokens(local.requests[0]));
    }
    expect(sizes[1] / sizes[0]).toBeLessThan(1.1);
  });
});
