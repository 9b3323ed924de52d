import fc from "fast-check";
import { expect, it } from "vitest";
import { Pool } from "../../src/kernel/pool.js";
import { STREAM_BYTES_MAX, StreamBuffer } from "../../src/kernel/stream-buffer.js";

const text = fc.string({ unit: fc.constantFrom("a", " ", "é", "語", "🌙"), maxLength: 40, size: "max" });
const chunkSize = fc.integer({ min: 1, max: 9 });

function inChunks(whole, size, take) {
  const bytes = Buffer.from(whole);
  for (let at = 0; at < bytes.length; at += size) take(bytes.subarray(at, at + size));
}

it("keeps in a pool block the longest start of whole characters that fits", () => {
  const pool = new Pool(1, 32);
  const property = fc.property(text, chunkSize, (whole, size) => {
    const lease = pool.lease();
    inChunks(whole, size, (chunk) => lease.write(chunk));
    const fitting = [...whole];
    while (Buffer.byteLength(fitting.join("")) > 32) fitting.pop();
    expect([lease.text(), lease.overflowed]).toEqual([fitting.join(""), fitting.join("") !== whole]);
    lease.release();
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

it("reports an exhausted pool, and shuts a released lease out of its old block", () => {
  const pool = new Pool(1, 8);
  const old = pool.lease();
  expect(() => pool.lease()).toThrow(/POOL_BLOCKS/);
  old.release();
  old.release();
  const next = pool.lease();
  next.write("new");
  expect([old.write("old"), next.text(), pool.usage]).toEqual([false, "new", { blocks: 1, used: 1, peak: 1 }]);
});

it("finds the same lines however a stream is cut", () => {
  const property = fc.property(fc.array(text), fc.constantFrom("\n", "\r\n"), chunkSize, (lines, ending, size) => {
    const seen = [];
    const buffer = new StreamBuffer((line) => seen.push(line));
    inChunks([...lines, "last"].join(ending), size, (chunk) => buffer.push(chunk));
    buffer.end();
    expect(seen).toEqual([...lines, "last"]);
  });
  fc.assert(property, { seed: 4 });
});

it("grows a stream buffer from 1 KB to its cap, then marks the cut and goes on", () => {
  const seen = [];
  const buffer = new StreamBuffer((line, cut) => seen.push([line.length, cut]));
  const capacities = [1024, 1025, STREAM_BYTES_MAX, STREAM_BYTES_MAX + 1, 2].map((length) => {
    buffer.push(Buffer.from(`${"x".repeat(length)}\n`));
    return buffer.capacity / 1024;
  });
  expect(capacities).toEqual([1, 2, 64, 64, 64]);
  expect(seen.slice(2)).toEqual([
    [STREAM_BYTES_MAX, false],
    [STREAM_BYTES_MAX, true],
    [2, false],
  ]);
});
