import fc from "fast-check";
import { expect, it } from "vitest";
import { streamTo } from "../../src/agent/stream.js";
import { parseTextCalls } from "../../src/agent/text-calls.js";
import { Truth } from "../../src/agent/truth.js";
import { choose } from "../../src/understand/choice.js";
import { readIntent } from "../../src/understand/prose/intent.js";
import { reflex } from "../../src/understand/reflex.js";
import { plainHome } from "../understand/support.js";

const home = plainHome();
const PIECES = [
  "{",
  "}",
  '"',
  "[",
  "```",
  " ",
  "\n",
  "<think>",
  "<tool_call>",
  '{"name":"device_set",',
  "please ",
  "a",
];
PIECES.push("and ", "hall lamp ", "is now ", "i just ", "turn ", "on ", ", ", "? ", "\0", "\ud83d", "ﷺ", "1", "\\");

function readEveryWay(text) {
  reflex(text.slice(0, 300), { home, languages: ["en", "de", "es", "zh"] });
  choose(text, { devices: home.devices, wish: { verb: "on" } }, { home });
  const intent = readIntent(text, { home });
  const truth = new Truth({ actions: [], session: { entries: [] } }, intent, home);
  const stream = streamTo(() => {}, truth);
  for (let at = 0; at < text.length; at += 64) stream(text.slice(at, at + 64));
  expect(truth.compose(text).text.length).toBeLessThan(text.length + 2000);
  expect(parseTextCalls(text, ["device_set"]).text).not.toMatch(/<tool_call>|\0/);
}

// Work that grew with the square of 64 KB would run into the test's time limit.
it("reads 64 KB of any one thing", () => {
  for (const piece of PIECES) readEveryWay(piece.repeat(65536 / Buffer.byteLength(piece)));
});

it("reads any mixture", () => {
  const piece = fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: "binary", maxLength: 3 }));
  const mixture = fc.array(piece, { maxLength: 12, minLength: 1 }).map((pieces) => pieces.join(""));
  fc.assert(fc.property(mixture, readEveryWay), { seed: 9, numRuns: 300 });
  const long = mixture.map((text) => "".padEnd(65536, text));
  fc.assert(fc.property(long, readEveryWay), { seed: 10, numRuns: 8 });
});

it("streams a long reply whole and without its thoughts, however it is cut", () => {
  const story = "The river rose. It fell again!\n\n".repeat(600);
  const text = `<think>Hm. Rivers.\n</think>\n${story}<think>More? No. </think>The end. <tool_call>{"a": "b. c"}`;
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 90 }), (size) => {
      let streamed = "";
      const stream = streamTo(({ content }) => (streamed += content), { judge: () => () => true });
      for (let at = 0; at < text.length; at += size) stream(text.slice(at, at + size));
      expect(streamed).toBe(`${story}The end. `);
    }),
    { seed: 1, numRuns: 10 },
  );
});
