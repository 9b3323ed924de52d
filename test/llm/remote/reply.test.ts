import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { BadReply, Refusal } from "../../../src/llm/remote/faults.js";
import { readReply } from "../../../src/llm/remote/read-reply.js";
import { Reply } from "../../../src/llm/remote/reply.js";
import { DONE, delta } from "../../support/mock-llm.js";

const SEED = { seed: 20_300_115, numRuns: 200 };

const sse = (events) => events.map((e) => (typeof e === "string" ? e : `data: ${JSON.stringify(e)}\n\n`)).join("");
const call = (fields, name, args) => delta({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
const stop = [delta({}, "stop"), DONE];

/** Reads a body that arrives in chunks of `size` bytes. */
async function read(body, { size = 4096, history = [] } = {}) {
  const bytes = Buffer.from(Array.isArray(body) ? sse(body) : body);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
  let streamed = "";
  const reply = new Reply({ onText: (text) => (streamed += text), onProgress() {} });
  await readReply(chunks, reply, 100);
  return { ...reply.finish("issuer", history), streamed };
}

const callsIn = async (events) =>
  (await read([...events, ...stop])).message.calls.map(({ name, args }) => [name, args]);

describe("tool calls", () => {
  it.each([
    [{ on: true }, { on: true }],
    ['{"on":true}', { on: true }],
    ["", {}],
    [undefined, {}],
    ['{"on":tr', '{"on":tr'],
    [[1], "[1]"],
    [7, "7"],
    [`${'{"a":'.repeat(99)}1${"}".repeat(99)}`, `${'{"a":'.repeat(99)}1${"}".repeat(99)}`],
  ])("failure mode 2: reads arguments of any wire type (%#)", async (wire, args) => {
    expect(await callsIn([call({ id: "a" }, "f", wire)])).toEqual([["f", args]]);
  });

  it.each([[{}], [{ index: 0 }]])("failure mode 3: tells two calls apart by id, given %j", async (index) => {
    const events = [
      call({ ...index, id: "a" }, "say", '{"text":"one"}'),
      call({ ...index, id: "b" }, "say", '{"text":"t'),
      call(index, undefined, 'wo"}'),
    ];
    expect((await read([...events, ...stop])).message.calls).toEqual([
      { id: "a", name: "say", args: { text: "one" } },
      { id: "b", name: "say", args: { text: "two" } },
    ]);
  });

  it.each([
    [
      "interleaved by index",
      [call({ index: 0 }, "f", '{"n"'), call({ index: 1 }, "f", '{"n":2}'), call({ index: 0 }, "", ":1}")],
    ],
    [
      "interleaved by id",
      [call({ id: "a" }, "f", '{"n"'), call({ id: "b" }, "f", '{"n":2}'), call({ id: "a" }, null, ":1}")],
    ],
    ["with no id or index", [call({ id: "" }, "f", '{"n":1}'), call({ id: "" }, "f", '{"n":2}')]],
    ["with one id for both", [call({ id: "a" }, "f", '{"n":1}'), call({ id: "a" }, "f", '{"n":2}')]],
    [
      "with a new id for each piece",
      [call({ id: "a" }, "f", '{"n"'), call({ id: "b" }, "", ":1}"), call({ id: "c" }, "f", '{"n":2}')],
    ],
    ["each sent twice", [1, 1, 2, 2].map((n) => call({ id: `c${n}` }, "f", { n }))],
  ])("reads two calls %s", async (_how, events) => {
    expect(await callsIn(events)).toEqual([
      ["f", { n: 1 }],
      ["f", { n: 2 }],
    ]);
  });

  it("recovers any calls from any split, in each style of labelling", () => {
    const styles = [
      (n, first, name) => [{ index: n, ...(first && { id: `c${n}` }) }, first ? name : undefined],
      (n, first, name) => [{ ...(first && { id: `c${n}` }) }, first ? name : undefined],
      (n, _first, name) => [{ index: 0, id: `c${n}` }, name],
      (n, first, name) => [{ index: n }, first ? name : ""],
      (_n, first, name) => [{ index: 0 }, first ? name : null],
    ];
    const one = fc.tuple(fc.constantFrom("a", "b"), fc.dictionary(fc.constantFrom("x", "y"), fc.string()));
    const calls = fc.array(one, { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(
      calls,
      fc.constantFrom(...styles),
      fc.integer({ min: 1, max: 20 }),
      async (wanted, style, size) => {
        const events = wanted.flatMap(([name, args], n) =>
          JSON.stringify(args)
            .match(new RegExp(`.{1,${size}}`, "gs"))
            .map((piece, at) => call(...style(n, at === 0, name), piece)),
        );
        expect(await callsIn(events)).toEqual(wanted);
      },
    );
    return fc.assert(property, SEED);
  });

  it("gives each call an id that the chat has not used", async () => {
    const history = [{ role: "tool", callId: "old", name: "f", content: "" }];
    const events = [undefined, "", "old", "new", "new"].map((id, index) => call({ id, index }, "f", "{}"));
    const ids = (await read([...events, ...stop], { history })).message.calls.map(({ id }) => id);
    expect(new Set([...ids, "", "old"]).size).toBe(7);
    expect(ids[3]).toBe("new");
  });

  it.each(["", '{"level":1'])("leaves out a call that the token limit cut at %j", async (args) => {
    const reply = await read([call({ id: "a" }, "f", "{}"), call({ id: "b" }, "f", args), delta({}, "length")]);
    expect(reply).toMatchObject({ truncated: true, message: { calls: [{ id: "a" }] } });
  });
});

describe("the body of a response", () => {
  it("yields the same text however bytes are split and lines are ended", () => {
    const words = fc.array(fc.string({ unit: "grapheme" }), { maxLength: 8 });
    const framing = fc.constantFrom(
      ["data: ", "\n\n"],
      ["data:", "\r\n\r\n"],
      ["data: ", "\n"],
      [": hi\n\nevent: x\ndata: ", "\n\n"],
    );
    const property = fc.asyncProperty(
      words,
      framing,
      fc.integer({ min: 1, max: 64 }),
      async (pieces, [head, tail], size) => {
        const events = [...pieces.map((content) => delta({ content })), delta({}, "stop")];
        const reply = await read(events.map((event) => head + JSON.stringify(event) + tail).join(""), { size });
        expect([reply.streamed, reply.message.content]).toEqual([pieces.join(""), pieces.join("")]);
      },
    );
    return fc.assert(property, SEED);
  });

  it("is a failure when it stops at any byte before the reply is finished", async () => {
    const whole = sse([delta({ content: "Hi" }), call({ id: "a" }, "f", "{}"), delta({}, "stop")]).trimEnd();
    for (let end = 0; end < whole.length; end++) await expect(read(whole.slice(0, end))).rejects.toThrow(BadReply);
    expect((await read(whole)).message.content).toBe("Hi");
  });

  it("fails only in expected ways, whatever JSON it holds", () => {
    const junk = fc.jsonValue({ maxDepth: 2 });
    const fields = fc.record(
      { content: junk, reasoning_details: junk, tool_calls: fc.array(junk) },
      { requiredKeys: [] },
    );
    const event = fc.oneof(
      junk,
      fields.map((value) => delta(value)),
      junk.map((error) => ({ error })),
    );
    const property = fc.asyncProperty(fc.array(event, { maxLength: 4 }), async (events) => {
      const outcome = await read([...events, ...stop]).catch((error) => error);
      expect(
        outcome instanceof BadReply ||
          outcome instanceof Refusal ||
          ("message" in outcome && !(outcome instanceof Error)),
      ).toBe(true);
    });
    return fc.assert(property, SEED);
  });

  it("takes data that spans lines, content in parts, pings, and [DONE] with no finish reason", async () => {
    const spanning = 'data: {"choices":\ndata: [{"delta":{"content":"a"}}]}\n\n';
    const parts = delta({
      content: [
        { type: "thinking", thinking: [] },
        { type: "text", text: "b" },
      ],
    });
    expect((await read([{ choices: [] }, spanning, "data: ping\n\n", parts, DONE])).streamed).toBe("ab");
  });

  it("takes one JSON document, even with a line longer than the stream buffer", async () => {
    const content = "é".repeat(50_000);
    const tool_calls = [{ function: { name: "f", arguments: "" } }, { function: { name: "f", arguments: "" } }];
    const reply = await read(`\n\n${JSON.stringify({ choices: [{ message: { content, tool_calls } }] })}`);
    expect(reply.streamed).toBe(content);
    expect(reply.message.calls).toHaveLength(2);
  });

  it.each([
    [[delta({ content: "x".repeat(70_000) })], /event of more than 64 KB/],
    [[`: ${"x".repeat(1000)}\n`.repeat(1200)], /more than 1124 KB/],
    [[`{"a":"${"x".repeat(1_100_000)}"}`], /more than 1024 KB/],
    [[delta({ content: "a" }), "data: {oops}\n\n", ...stop], /not JSON/],
    [[`data: ${'{"a":'.repeat(9000)}1${"}".repeat(9000)}\n\n`], /too deeply/],
    [Array.from({ length: 200 }, (_, index) => call({ index }, "f", "{}")), /more than 128 calls/],
    [["<html>Sign in to the network</html>"], /OpenAI-compatible/],
    [[delta({ content: "a" }, "error"), DONE], /gave up/],
    [[delta({ content: "a" }), { error: { message: "overloaded" } }, DONE], /overloaded/],
    [['event: error\ndata: {"message":"overloaded"}\n\n'], /overloaded/],
    [['error: {"message":"overloaded"}\n\n'], /overloaded/],
    [['{"error":"overloaded"}'], /overloaded/],
  ])("is refused when it is oversized, broken or an error (%#)", (events, message) =>
    expect(read(events)).rejects.toThrow(message),
  );

  it("joins the fragments of a reasoning block and keeps them out of the text", async () => {
    const block = (fields) => delta({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }], other: 1 });
    const reply = await read([block({ text: "a" }), block({ text: "b" }), block({ signature: "s" }), ...stop]);
    const reasoning_details = [{ type: "reasoning.text", index: 0, text: "ab", signature: "s" }];
    expect(reply.message.native.fields).toEqual({ reasoning_details });
    expect(reply.streamed).toBe("");
  });

  it.each([
    [
      { prompt_tokens: 90, completion_tokens: 5 },
      { promptTokens: 90, replyTokens: 5 },
    ],
    [
      { prompt_tokens: 90, prompt_tokens_details: { cached_tokens: 80 } },
      { promptTokens: 90, evaluatedTokens: 10 },
    ],
    [
      { prompt_tokens: 10, cache_read_input_tokens: 80 },
      { promptTokens: 90, evaluatedTokens: 10 },
    ],
    [{ prompt_tokens: "many" }, {}],
  ])("reads the usage %j", async (usage, wanted) => {
    expect((await read([delta({}, "stop"), { choices: [], usage }, DONE])).usage).toEqual(wanted);
  });
});
