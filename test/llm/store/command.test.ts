import { existsSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { applyChanges } from "../../../src/cli/commands/config.js";
import model from "../../../src/cli/commands/model.js";
import { tempFolder } from "../../support/basics.js";
import { mockHub } from "./mock-hub.js";
import { fakeGguf } from "./tiny-repo.js";

vi.mock("../../../src/cli/commands/config.js", () => ({ applyChanges: vi.fn() }));

async function setUp(overrides = {}) {
  const hub = await mockHub({ "me/ready/m.gguf": fakeGguf(), "me/ready/e.gguf": fakeGguf() });
  const settings = { BOARD: "generic", MODEL_DIR: tempFolder(), MODEL_HUB_URL: hub.url, ...overrides };
  const inputs = { folder: tempFolder(), env: {}, overrides: settings };
  return async (args, flags = {}) => {
    const spies = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, "write").mockReturnValue(true));
    try {
      expect(await model({ args, flags, inputs })).toBe(0);
      const [stdout, stderr] = spies.map(({ mock }) => mock.calls.map(([text]) => text).join(""));
      return { stdout, stderr };
    } finally {
      for (const spy of spies) spy.mockRestore();
    }
  };
}

describe("mote model", () => {
  it("pulls the models in use, lists them and removes one", async () => {
    const name = "hf:me/ready/m.gguf";
    const run = await setUp({
      LLM_LOCAL_MODEL: name,
      INTERPRETER_MODEL: "none",
      EMBEDDING_MODEL: "hf:me/ready/e.gguf",
    });
    const { stdout, stderr } = await run(["pull"]);
    expect(existsSync(stdout.trim())).toBe(true);
    expect(stderr).toContain(`${name}: 100% of 1 MB`);
    expect((await run(["list"])).stdout).toMatch(/^\* hf:me\/ready\/m\.gguf +downloaded/m);
    expect((await run(["list"])).stdout).toMatch(/^\* hf:me\/ready\/e\.gguf +downloaded/m);
    await run(["rm", name]);
    const listed = JSON.parse((await run(["list"], { json: true })).stdout);
    expect(listed.at(-1)).toMatchObject({ name, active: true, present: false });
  });

  it("saves only a model that can exist, and warns when it will not fit", async () => {
    const run = await setUp({ MEMORY_BUDGET_MB: "512" });
    await expect(run(["use", "smollm2-17b"])).rejects.toThrow("the closest is smollm2-1.7b");
    await expect(run(["use", "minilm-l6"])).rejects.toThrow("minilm-l6 is an encoder");
    await expect(run(["use", "./no-such.gguf"])).rejects.toMatchObject({ code: "setting" });
    expect((await run(["use", "smollm2-1.7b"])).stderr).toContain("MEMORY_BUDGET_MB is 512");
    expect(applyChanges).toHaveBeenCalledExactlyOnceWith(expect.anything(), { LLM_LOCAL_MODEL: "smollm2-1.7b" });
  });

  it("still lists when LLM_LOCAL_MODEL is misspelt", async () => {
    const { stdout, stderr } = await (await setUp({ LLM_LOCAL_MODEL: "smolm" }))(["list"]);
    expect(stdout).toContain("smollm2-360m");
    expect(stderr).toContain('Unknown model "smolm"');
  });
});
