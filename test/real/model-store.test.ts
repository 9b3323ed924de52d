import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { createDispatcher } from "../../src/kernel/net/http-client.js";
import { CATALOGUE } from "../../src/llm/store/catalogue.js";
import { fetchModel } from "../../src/llm/store/fetch-model.js";
import { Hub } from "../../src/llm/store/hub.js";
import { ModelStore } from "../../src/llm/store/store.js";
import { readGguf } from "../llm/store/read-gguf.js";
import { memoryLog, testConfig } from "../support/basics.js";

const run = promisify(execFile);
const source = CATALOGUE.find(({ name }) => name === "smollm2-135m").sources.at(-1);

const PROSE =
  "The kitchen is the room in a house where food is prepared. Most kitchens have a sink with hot and cold water, " +
  "a stove for cooking, and a refrigerator to keep food fresh. In the morning, the family sits down at the table to " +
  "eat breakfast together before the children go to school. In the evening, when it gets dark outside, somebody " +
  "turns on the light and starts to make dinner. After the meal, they wash the dishes and put them back in the " +
  "cupboard. Paris is the capital of France, and it is also the largest city in the country. It lies on the river " +
  "Seine, and millions of people from all over the world visit it every year to see its museums and monuments.";

describe("SmolLM2-135M, converted from the hub's safetensors", () => {
  const models = {};
  let folder = "";

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "mote-test-"));
    const config = await testConfig({ MODEL_DIR: folder });
    const store = new ModelStore({ config, log: memoryLog() });

    // The Q8_0 is stopped part of the way, so every check below is also a check of resuming.
    const { progress } = store.pull(`hf:${source.repo}`);
    await vi.waitFor(() => expect(progress.bytes).toBeGreaterThan(70e6), 600_000);
    await store.close();
    models.Q8_0 = await store.pull(`hf:${source.repo}`).done;
    models.Q4_0 = await store.pull(`hf:${source.repo}:Q4_0`).done;

    // No reference asks for F32, but the converter writes it, and llama-quantize needs it as its input.
    models.F32 = join(folder, "f32.gguf");
    const clock = systemClock;
    const hub = new Hub({ url: config.MODEL_HUB_URL, dispatcher: createDispatcher(""), clock, silenceMs: 60_000 });
    const wanted = { name: "f32", path: models.F32, sources: [{ ...source, quantization: "F32" }] };
    await fetchModel(wanted, { hub, clock, progress: { bytes: 0, totalBytes: 0 }, note() {} });
  });

  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  it.each(["Q8_0", "Q4_0"])("has in %s the very bytes that llama-quantize gives", async (type) => {
    const path = join(folder, "reference.gguf");
    await run("llama-quantize", ["--allow-requantize", "--token-embedding-type", "q8_0", models.F32, path, type, "1"]);
    const [ours, theirs] = [readGguf(models[type]).tensors, readGguf(path).tensors];
    expect(Object.values(theirs).filter((tensor) => tensor.type === type).length).toBeGreaterThanOrEqual(210);
    expect(Object.keys(theirs).filter((name) => !ours[name].bytes.equals(theirs[name].bytes))).toEqual([]);
  });

  it("splits text as Hugging Face's tokenizers library does", async () => {
    const text = "<|im_start|>user\nIt's 21.5°C in the Küche,  isn't it? 厨房 💡 2030<|im_end|>";
    const { stdout } = await run("llama-tokenize", ["-m", models.Q8_0, "--ids", "--log-disable", "-p", text]);
    expect(JSON.parse(stdout)).toEqual([
      1, 4093, 198, 1589, 506, 216, 34, 33, 30, 37, 4742, 51, 281, 260, 659, 7170, 2916, 28, 216, 3247, 982, 357, 47,
      13223, 232, 118, 19805, 140, 15107, 236, 111, 216, 34, 32, 35, 32, 2,
    ]);
  });

  it.each([
    ["Q8_0", 7.5],
    ["Q4_0", 9],
  ])("predicts plain English in %s", async (type, perplexityMax) => {
    const path = join(folder, "prose.txt");
    writeFileSync(path, PROSE);
    const { stdout, stderr } = await run("llama-perplexity", [
      "-m",
      models[type],
      "-f",
      path,
      "-c",
      "64",
      "-b",
      "64",
      "-t",
      "1",
    ]);
    expect(Number(/PPL = ([\d.]+)/.exec(stdout + stderr)?.[1])).toBeLessThan(perplexityMax);
  });
});
