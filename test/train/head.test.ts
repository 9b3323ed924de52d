import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { loadHead } from "../../src/llm/local/engine/head.js";
import cases from "./head.json" with { type: "json" };

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const near = (logits) => logits.map((logit) => expect.closeTo(logit, 5));

function score(head, { tuned, base, candidates }) {
  const embedded = candidates.map(({ vector, features }) => ({ vector: new Float32Array(vector), features }));
  return head.score(new Float32Array(tuned), new Float32Array(base), embedded);
}

it.each(cases)("agrees with PyTorch on $candidates.length candidates", async (each) => {
  const { overall, each: rows } = each.scores;
  expect(score(await loadHead(pathOf("head.safetensors")), each)).toEqual({
    overall: near(overall),
    each: rows.map(near),
  });
});

it("refuses features that it was not trained on", async () => {
  const head = await loadHead(pathOf("head.safetensors"));
  const candidates = cases[1].candidates.map(({ vector }) => ({ vector, features: [1] }));
  expect(() => score(head, { ...cases[1], candidates })).toThrow("trained for other inputs");
});

it("refuses a file that is no head", async () => {
  await expect(loadHead(pathOf("head.json"))).rejects.toThrow("not a safetensors file");
});
