/** Vectors of length 1, and the model that made them. Those of two models are never compared. */
export interface Vectors {
  model: string;
  dimensions: number;
  rows: Float32Array[];
}

export type Precision = "float32" | "float16" | "int8";

export function encodePacket(_vectors: Vectors, _precision: Precision): Uint8Array {
  throw new Error("PLACEHOLDER");
}

/** Reads the packet that starts at `offset`. Throws `invalid` if it is cut short or its checksum is wrong. */
export function decodePacket(_bytes: Uint8Array, _offset = 0): Vectors & { end: number } {
  throw new Error("PLACEHOLDER");
}
