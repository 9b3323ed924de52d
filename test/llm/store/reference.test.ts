import { basename, dirname } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MoteError } from "../../../src/kernel/errors.js";
import { parseReference, referenceOfFile } from "../../../src/llm/store/reference.js";

const parse = (text) => parseReference(text, "/models");

describe("model references", () => {
  it.each([
    ["smollm2-360m", "smollm2-360m", "/models/smollm2-360m.gguf", ["gguf", "safetensors"]],
    ["hf:me/repo/q4/m.gguf", "hf:me/repo/q4/m.gguf", "/models/hf+me+repo+q4+m.gguf", ["gguf"]],
    ["hf:me/repo", "hf:me/repo:Q8_0", "/models/hf+me+repo@Q8_0.gguf", ["safetensors"]],
    [" hf://me/repo:q4_0 ", "hf:me/repo:Q4_0", "/models/hf+me+repo@Q4_0.gguf", ["safetensors"]],
    ["/opt/my model.gguf", "/opt/my model.gguf", "/opt/my model.gguf", []],
    ["own.gguf", "/models/own.gguf", "/models/own.gguf", []],
    ["none", "none", "", []],
  ])("understands %s", (text, name, path, kinds) => {
    expect(parse(text)).toMatchObject({ name, path, sources: kinds.map((kind) => ({ kind })) });
  });

  it.each([
    ["smolm2-360", "the closest is smollm2-360m"],
    ["nnoe", "the closest is none"],
    ["hf:me", "hf:owner/repo"],
    ["hf:me/repo/../../../x.gguf", "hf:owner/repo"],
    ["hf:me/repo/%2e%2e/x.gguf", "hf:owner/repo"],
    ["hf:me/repo/README.md", "hf:owner/repo"],
    ["hf:me/repo:Q4_K_M", ":Q8_0 or :Q4_0"],
    ["hf:me/repo/m-00001-of-00002.gguf", "split"],
    ["https://example.org/m.gguf", "cannot be a URL"],
  ])("refuses %s", (text, message) => {
    expect(() => parse(text)).toThrow(
      expect.objectContaining({ code: "setting", message: expect.stringContaining(message) }),
    );
  });

  it("keeps every hf: URI directly inside the folder, under a name that leads back to it", () => {
    const part = fc.oneof(fc.constantFrom("a", "b.gguf", "..", ".", "", "a+b", "a@Q8_0.gguf", "\\"), fc.string());
    const suffix = fc.constantFrom("", ":Q4_0", "/m.gguf");
    let accepted = 0;
    const holds = (parts, end) => {
      let parsed: ReturnType<typeof parse>;
      try {
        parsed = parse(`hf:me/${parts.join("/")}${end}`);
      } catch (error) {
        return void expect(error).toBeInstanceOf(MoteError);
      }
      accepted++;
      expect(dirname(parsed.path)).toBe("/models");
      expect(referenceOfFile(basename(parsed.path), "/models")).toBe(parsed.name);
    };
    fc.assert(fc.property(fc.array(part, { maxLength: 3 }), suffix, holds), { seed: 1, numRuns: 1500 });
    expect(accepted).toBeGreaterThan(30);
  });
});
