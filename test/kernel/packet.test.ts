import { crc32 } from "node:zlib";
import { describe, expect, it } from "vitest";
import { decodePacket, encodePacket, inBatches, PRECISIONS } from "../../src/kernel/packet.js";
import { seeded } from "../support/seeded.js";

const one = (...values) => ({ model: "m", dimensions: values.length, rows: [Float32Array.from(values)] });

function sample(random) {
  const dimensions = 1 + Math.floor(random() * 40);
  const row = () => Float32Array.from({ length: dimensions }, () => (random() - 0.5) * 10 ** -Math.floor(random() * 8));
  return { model: `模型 ${random()}`, dimensions, rows: Array.from({ length: Math.floor(random() * 5) }, row) };
}

/** Changes a packet as its maker could, so that the checksum still holds. */
function altered(packet, change) {
  const bytes = Buffer.from(packet);
  change(bytes);
  bytes.writeUInt32LE(crc32(bytes.subarray(0, -4)), bytes.length - 4);
  return bytes;
}

const ERROR_MAX = {
  float32: () => 0,
  float16: (value) => Math.max(Math.abs(value) * 2 ** -11, 2 ** -25),
  int8: (_, row) => Math.max(...row.map(Math.abs)) / 253.9,
};

describe.each(PRECISIONS)("a packet of %s", (precision) => {
  it("gives back what went in, within half a step, from any place in a file", () => {
    const random = seeded(7).fraction;
    const all = Array.from({ length: 100 }, () => sample(random));
    const file = Buffer.concat([Buffer.of(1), ...all.map((each) => encodePacket(each, precision))]).subarray(1);
    let offset = 0;
    for (const { rows, ...head } of all) {
      const read = decodePacket(file, offset);
      expect(read).toMatchObject({ ...head, rows: { length: rows.length } });
      const isClose = (row, r) => row.every((v, n) => Math.abs(read.rows[r][n] - v) <= ERROR_MAX[precision](v, row));
      expect(rows.every(isClose)).toBe(true);
      offset = read.end;
    }
    expect(offset).toBe(file.length);
    expect([...decodePacket(encodePacket(one(0, 0), precision)).rows[0]]).toEqual([0, 0]);
  });

  it("is refused with any bit flipped, or cut at any length", () => {
    const packet = encodePacket(one(0.6, -0.8, 0), precision);
    const flipped = (bit) => packet.map((byte, n) => (n === bit >> 3 ? byte ^ (1 << (bit & 7)) : byte));
    const damaged = [
      ...Array.from({ length: packet.length * 8 }, (_, bit) => flipped(bit)),
      ...Array.from(packet, (_, length) => packet.subarray(0, length)),
    ];
    for (const bytes of damaged) expect(() => decodePacket(bytes)).toThrow(/^The packet of vectors /);
  });

  it("holds only numbers", () => {
    expect(() => encodePacket(one(Number.NaN, 1), precision)).toThrow("not a number");
    const packet = altered(encodePacket(one(0.6, 0.8), precision), (bytes) => bytes.fill(0xff, 14, 18));
    expect(() => decodePacket(packet)).toThrow("not a number");
  });
});

describe("the layout", () => {
  it("is the documented one", () => {
    const hex = Buffer.from(encodePacket(one(1, -0.5), "float16")).toString("hex");
    expect(hex.slice(0, -8)).toBe("4d4f5456 01 01 0200 01000000 01 6d 003c 00b8".replaceAll(" ", ""));
  });

  it("rounds halves as IEEE 754 does", () => {
    const values = [65504, 1 + 2 ** -11, 1 + 3 * 2 ** -11, 2 ** -24, 2 ** -25, 3 * 2 ** -25, 2 ** -14 - 2 ** -26];
    const packet = Buffer.from(encodePacket(one(...values), "float16"));
    expect(values.map((_, n) => packet.readUInt16LE(14 + 2 * n))).toEqual([0x7bff, 0x3c00, 0x3c02, 1, 0, 2, 0x400]);
  });

  it.each([
    [(bytes) => bytes.writeUInt8(2, 4), "is of version 2"],
    [(bytes) => bytes.writeUInt8(3, 5), "unknown precision"],
    [(bytes) => bytes.writeUInt16LE(0, 6), "1 to 8192 dimensions"],
    [(bytes) => bytes.writeUInt32LE(2 ** 32 - 1, 8), "rows"],
    [(bytes) => bytes.writeUInt32LE(1000, 8), "cut short"],
  ])("is checked before anything is allocated: %#", (change, reason) => {
    expect(() => decodePacket(altered(encodePacket(one(1), "int8"), change))).toThrow(reason);
  });

  it("takes no ragged rows, and no endless model id", () => {
    expect(() => encodePacket({ ...one(1), dimensions: 2 }, "int8")).toThrow("a row of 1");
    expect(() => encodePacket({ ...one(1), model: "模".repeat(86) }, "int8")).toThrow("model id");
  });
});

it("joins batches only if one model answered every text", async () => {
  const ask = async (batch) => ({ ...one(1), model: batch[0] ?? "m", rows: batch.map(() => Float32Array.of(1)) });
  expect((await inBatches(["a", "b", "a"], 2, ask)).rows).toHaveLength(3);
  expect(await inBatches([], 2, ask)).toEqual({ model: "m", dimensions: 1, rows: [] });
  await expect(inBatches(["a", "b", "c"], 2, ask)).rejects.toThrow("another model");
  await expect(inBatches(["a", "b"], 2, async () => one(1))).rejects.toThrow("1 rows for 2 texts");
});
