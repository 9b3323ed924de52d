import { readFileSync } from "node:fs";

const TYPES = { 0: ["F32", 128], 2: ["Q4_0", 18], 8: ["Q8_0", 34] };

export function halfToFloat(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

export function dequantize(type, bytes) {
  if (type === "F32") return [...new Float32Array(Uint8Array.from(bytes).buffer)];
  const values = [];
  for (let at = 0; at < bytes.length; at += type === "Q8_0" ? 34 : 18) {
    const scale = halfToFloat(bytes.readUInt16LE(at));
    const step = (i) =>
      type === "Q8_0" ? bytes.readInt8(at + 2 + i) : ((bytes[at + 2 + (i % 16)] >> (i < 16 ? 0 : 4)) & 15) - 8;
    for (let i = 0; i < 32; i++) values.push(scale * step(i));
  }
  return values;
}

/** A reader that shares no code with the writer. */
export function readGguf(path) {
  const file = readFileSync(path);
  let at = 8;
  const take = (count) => {
    at += count;
    return file.subarray(at - count, at);
  };
  const u32 = () => take(4).readUInt32LE();
  const u64 = () => Number(take(8).readBigUInt64LE());
  const string = () => take(u64()).toString();
  const array = (read) => Array.from({ length: u64() }, read);
  const readers = { 4: u32, 5: () => take(4).readInt32LE(), 6: () => take(4).readFloatLE(), 8: string };
  Object.assign(readers, { 7: () => take(1)[0] === 1, 9: () => array(readers[u32()]) });
  const tensorCount = u64();
  const metadata = Object.fromEntries(array(() => [string(), readers[u32()]()]));
  const infos = Array.from({ length: tensorCount }, () => {
    return [string(), Array.from({ length: u32() }, u64).reverse(), TYPES[u32()], u64()];
  });
  const data = file.subarray(Math.ceil(at / 32) * 32);
  const tensors = infos.map(([name, shape, [type, blockBytes], offset]) => {
    const bytes = data.subarray(offset, offset + (shape[0] * (shape[1] ?? 1) * blockBytes) / 32);
    return [name, { shape, type, bytes }];
  });
  return { metadata, tensors: Object.fromEntries(tensors) };
}
