import { decodePacket, encodePacket, PRECISIONS, type Vectors } from "../../src/kernel/packet.js";

export const FORMS = ["JSON", ...PRECISIONS] as const;
export type Form = (typeof FORMS)[number];
export type Packed = Uint8Array | (Omit<Vectors, "rows"> & { rows: number[][] });

const DIMENSIONS = 384;

/** Seeded, of length 1, and spread about zero as an embedder's are. */
export function sampleVectors(count: number): Vectors {
  let seed = 1;
  const random = (): number => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647 - 0.5;
  };
  const rows = Array.from({ length: count }, () => {
    const row = Float32Array.from({ length: DIMENSIONS }, () => random() + random() + random());
    const length = Math.hypot(...row);
    return row.map((value) => value / length);
  });
  return { model: "sha256:0123456789abcdef", dimensions: DIMENSIONS, rows };
}

/** For JSON, the plain arrays that are then written as text. */
export function pack(vectors: Vectors, form: Form): Packed {
  return form === "JSON"
    ? { ...vectors, rows: vectors.rows.map((row) => Array.from(row)) }
    : encodePacket(vectors, form);
}

export function unpack(packed: Packed): Vectors {
  if (packed instanceof Uint8Array) return decodePacket(packed);
  return { ...packed, rows: packed.rows.map((row) => new Float32Array(row)) };
}
