import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { decode, TARGETS } from "../../../src/llm/store/convert/quantize.js";
import { Sha256 } from "../../../src/llm/store/convert/sha256.js";
import { sha256 } from "./mock-hub.js";
import { dequantize, halfToFloat } from "./read-gguf.js";

function encode(type, start) {
  const values = new Float32Array(32);
  values.set(start);
  const output = Buffer.alloc(32 * TARGETS[type].bytesPerValue);
  TARGETS[type].encode(values, output);
  return output;
}

describe("Sha256", () => {
  it("equals Node's wherever the input is cut, with its state saved and restored at each cut", () => {
    const holds = (chunks) => {
      let hash = new Sha256();
      for (const chunk of chunks) {
        hash.update(chunk);
        hash = new Sha256(JSON.parse(JSON.stringify(hash.state)));
      }
      expect(hash.digest()).toBe(sha256(Buffer.concat(chunks)));
    };
    const chunk = fc.uint8Array({ maxLength: 200, size: "max" });
    fc.assert(fc.property(fc.array(chunk, { maxLength: 5 }), holds), { seed: 2, numRuns: 400 });
    for (let length = 0; length <= 130; length++) holds([Buffer.alloc(length, length)]);
  });
});

describe("quantizers", () => {
  it.each([
    ["Q8_0", 0.6 / 127],
    ["Q4_0", 1.01 / 8],
  ])("%s comes back within its step", (type, share) => {
    const block = fc.float32Array({ minLength: 32, maxLength: 32, min: -100, max: 100, noNaN: true });
    const holds = (values) => {
      const limit = Math.max(...values.map(Math.abs)) * share + 2 ** -17;
      expect(dequantize(type, encode(type, values)).every((value, i) => Math.abs(value - values[i]) <= limit)).toBe(
        true,
      );
    };
    fc.assert(fc.property(block, holds), { seed: 3, numRuns: 300 });
  });

  it("rounds ties away from zero in Q8_0", () => {
    const output = encode("Q8_0", [127, 0.5, -0.5, 2.5, -2.5, 0.49999997, -127]);
    expect(dequantize("Q8_0", output).slice(0, 7)).toEqual([127, 1, -1, 3, -3, 0, -127]);
  });

  it("reads every finite float16, and rounds a scale to the nearest one, ties to even", () => {
    const all = Uint16Array.from({ length: 0x7c00 }, (_, bits) => bits);
    const values = new Float32Array(all.length);
    decode("F16", new Uint8Array(all.buffer), values);
    const scaleOf = (value) => encode("Q4_0", [-8 * value]).readUInt16LE();
    const wrong = all.subarray(1, -1).filter((bits) => {
      const halfway = (values[bits] + values[bits + 1]) / 2;
      return (
        values[bits] !== halfToFloat(bits) || scaleOf(values[bits]) !== bits || scaleOf(halfway) !== bits + (bits & 1)
      );
    });
    expect([...wrong]).toEqual([]);
  });

  it.each(["F32", "Q8_0", "Q4_0"])("%s refuses weights that are not finite", (type) => {
    for (const bad of [Number.NaN, -Infinity]) expect(() => encode(type, [1, bad, 2])).toThrow("not a number");
  });
});
