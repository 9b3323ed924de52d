import fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as z from "zod/mini";
import { ThreadGauge } from "../../../src/llm/local/engine/threads.js";
import { numberChoices } from "../../../src/llm/local/number-grammar.js";
import { buildPrompt } from "../../../src/llm/local/prompt.js";
import { ReplyReader } from "../../../src/llm/local/reply-reader.js";
import { writeJson } from "../../../src/llm/local/schema-grammar.js";
import { ACCEPTED, REFUSED, RICH } from "./schemas.js";
import { CASES, deviceSet } from "./trial-cases.js";

const seeded = { seed: 45, numRuns: 300 };

/** GBNF is a regular expression once its rules are written out, here to a fixed depth of recursion. */
function matcher(gbnf) {
  const rules = new Map(gbnf.split("\n").map((line) => line.split(/ ::= (.*)/s)));
  const expand = (name, anyLeft) => {
    if (name === "any" && anyLeft-- === 0) return "[]";
    expect(rules.has(name), `rule ${name}`).toBe(true);
    const body = rules
      .get(name)
      .replace(/"((?:\\.|[^"\\])*)"|(\[(?:\\.|[^\]])*\]|\{[\d,]+\})|([a-z]\w*)| /g, (_, text, kept, rule) => {
        if (text !== undefined) return `(?:${text.replace(/[.*+?^${}()|[\]]/g, "\\$&")})`;
        return kept ?? (rule ? expand(rule, anyLeft) : "");
      });
    return `(?:${body})`;
  };
  return new RegExp(`^${expand("root", 3)}$`, "s");
}

const request = (more) => ({
  messages: [{ role: "user", content: "hi" }],
  tools: [],
  toolChoice: "auto",
  replyTokensMax: 9,
  ...more,
});
const toolOf = (parameters, name = "t") => ({ name, description: "", parameters });
const grammarOf = (more) => matcher(buildPrompt(request(more), 2048).grammar);

describe("the grammar", () => {
  it("accepts arguments that fit the schema and refuses the rest", () => {
    const grammar = grammarOf({ tools: [toolOf(z.toJSONSchema(RICH))] });
    expect(ACCEPTED.filter((args) => !RICH.safeParse(args).success || !grammar.test(`@t ${writeJson(args)}`))).toEqual(
      [],
    );
    expect(REFUSED.filter((args) => RICH.safeParse(args).success || grammar.test(`@t ${writeJson(args)}`))).toEqual([]);
  });

  it("allows an answer only where no call is required, and a call only to a tool on offer", () => {
    const tools = [toolOf({ properties: {} }, "a"), toolOf({ properties: {} }, "b")];
    const allowed = (more) => {
      const { grammar, opening } = buildPrompt(request(more), 2048);
      const replies = ["@a {}", "@b {}", "@c {}", "Mail a@b.\nBye", ""];
      return replies.filter((reply) => reply.startsWith(opening) && matcher(grammar).test(reply.slice(opening.length)));
    };
    expect(allowed({ tools })).toEqual(["@a {}", "@b {}", "Mail a@b.\nBye"]);
    expect(allowed({ tools, toolChoice: "required" })).toEqual(["@a {}", "@b {}"]);
    expect(allowed({ tools: tools.slice(1), toolChoice: "required" })).toEqual(["@b {}"]);
    expect(allowed({})).toEqual(["Mail a@b.\nBye"]);
  });

  it("matches exactly the numbers within bounds", () => {
    const hundredths = fc.integer({ min: -150_000, max: 150_000 });
    const property = fc.property(
      hundredths,
      hundredths,
      fc.boolean(),
      fc.boolean(),
      hundredths,
      (a, b, integer, open, other) => {
        const [low, high] = [Math.min(a, b), Math.max(a, b)];
        const bounds = open
          ? { exclusiveMinimum: low / 100, exclusiveMaximum: high / 100 }
          : { minimum: low / 100, maximum: high / 100 };
        const grammar = matcher(`root ::= ${["[]", ...numberChoices(bounds, integer)].join(" | ")}`);
        for (const near of [low, high, other, 0].flatMap((n) => [
          n - 1,
          n,
          n + 1,
          n - (n % 100),
          n - (n % 100) + 100,
        ])) {
          const inside = open ? near > low && near < high : near >= low && near <= high;
          expect(grammar.test(String(near / 100))).toBe(inside && (!integer || near % 100 === 0));
        }
      },
    );
    fc.assert(property, seeded);
  });

  it("loosens what it does not know, and survives any schema", () => {
    const odd = {
      properties: { a: { $ref: "#" }, b: { type: "string", pattern: "^x", maxLength: 1e6 }, c: { enum: [] } },
    };
    expect(grammarOf({ tools: [toolOf(odd)] }).test('@t {"a": [1], "b": "y", "c": 2}')).toBe(true);
    const keyword = fc.constantFrom(
      "type",
      "enum",
      "const",
      "anyOf",
      "items",
      "properties",
      "required",
      "minimum",
      "maxItems",
    );
    const { schema } = fc.letrec((tie) => ({
      schema: fc.dictionary(
        keyword,
        fc.oneof(
          { maxDepth: 3 },
          fc.constantFrom("object", "array", "integer"),
          fc.jsonValue({ maxDepth: 1 }),
          tie("schema"),
        ),
        { maxKeys: 3 },
      ),
    }));
    const property = fc.property(schema, (a) => grammarOf({ tools: [toolOf({ properties: { a } })] }).test("@t {}"));
    fc.assert(property, { ...seeded, numRuns: 100 });
  });

  it("writes JSON that reads back the same", () => {
    fc.assert(
      fc.property(fc.jsonValue(), (value) => JSON.stringify(JSON.parse(writeJson(value))) === JSON.stringify(value)),
      seeded,
    );
  });
});

describe("the prompt", () => {
  const system = { role: "system", content: "Be brief." };

  it("failure mode 11: changes only in its last turns when the tools and the note change", () => {
    const turnsWith = (tools, note) =>
      buildPrompt(request({ messages: [system, { role: "user", content: `go\n\n[${note}]` }], tools }), 2048).turns;
    const [plain, equipped] = [turnsWith([], "Time: 1"), turnsWith([deviceSet(["Fan"])], "Time: 2")];
    expect(plain[0]).toEqual({ role: "system", text: "Be brief." });
    expect(equipped.slice(0, -2)).toEqual(plain.slice(0, -2));
    expect(equipped.at(-2).text).toMatch(
      /^\[Time: 2\]\n\nTool: @device_set \{name: "Fan", action: "on"\|.*value\?: number\}.*\n\ngo$/,
    );
  });

  it("shows earlier calls as the model writes them, and leaves the examples out of a small context", () => {
    const messages = [
      system,
      { role: "user", content: "go" },
      { role: "assistant", content: "", calls: [{ id: "1", name: "t", args: { a: [1, 2] } }] },
      { role: "tool", callId: "1", name: "t", content: "fine" },
    ];
    const texts = buildPrompt(request({ messages }), 512).turns.map(({ text }) => text);
    expect(texts).toEqual(["Be brief.", "go", '@t {"a": [1, 2]}', expect.stringMatching(/^Result: fine/), ""]);
  });

  it("holds no sentence of the trial", () => {
    const text = JSON.stringify(buildPrompt(request(), 2048).turns).toLowerCase();
    const sentences = Object.values(CASES)
      .flat()
      .map(({ content }) => content.split("\n")[0].toLowerCase());
    expect(sentences.filter((sentence) => text.includes(sentence))).toEqual([]);
  });
});

it("reads a reply the same however it is cut", () => {
  const property = fc.property(
    fc.array(fc.string({ unit: fc.constantFrom(..."a @\n{") })),
    fc.boolean(),
    (chunks, isCall) => {
      const deltas = [];
      const reader = new ReplyReader([toolOf({})], "", (delta) => deltas.push(delta));
      for (const chunk of [...(isCall ? [" ", "@", "t", " "] : ["A"]), ...chunks]) reader.push(chunk);
      const { content, calls } = reader.finish();
      expect(content).toBe(isCall ? "" : `A${chunks.join("")}`.trimEnd());
      expect(deltas.join("")).toBe(content);
      expect(calls?.[0].args).toBe(isCall ? chunks.join("") : undefined);
    },
  );
  fc.assert(property, seeded);
});

it("counts as free only the cores that others leave alone", () => {
  const reading = { atMs: 0, spareMs: 0, coresMax: 4 };
  const gauge = new ThreadGauge(() => ({ ...reading }));
  const after = (spareCores, coresMax = 4) => {
    Object.assign(reading, { atMs: reading.atMs + 1000, spareMs: reading.spareMs + spareCores * 1000, coresMax });
    return gauge.freeCores(reading.atMs);
  };
  expect([after(3.9), after(3.2), after(0.1), after(4, 2.5)]).toEqual([4, 3, 1, 2]);
});
