/** The interpreter's head, step for step as `Head` in train/model.py. */
import { readFile } from "node:fs/promises";
import type { Scores } from "../../helpers.js";
import { valuesIn } from "../../store/convert/gguf.js";
import { decode } from "../../store/convert/quantize.js";
import { parseHeader } from "../../store/convert/safetensors.js";

interface EmbeddedCandidate {
  vector: Float32Array;
  features: number[];
}

interface Head {
  /** All vectors have length 1. `tuned` is the sentence with the adapter, and `base` is the sentence without. */
  score(tuned: Float32Array, base: Float32Array, candidates: readonly EmbeddedCandidate[]): Scores;
}

type Vector = Float32Array;
type Tensors = ReadonlyMap<string, Vector>;

const LENGTH_BYTES = 8;

export async function loadHead(path: string): Promise<Head> {
  const file = await readFile(path);
  const header = file.subarray(LENGTH_BYTES, LENGTH_BYTES + (file.length < LENGTH_BYTES ? 0 : file.readUInt32LE()));
  const tensors = new Map<string, Vector>();
  for (const { name, type, shape, start, end } of parseHeader(header, { name: path, size: file.length })) {
    const values = new Float32Array(valuesIn(shape));
    decode(type, new Uint8Array(file.subarray(start, end)), values);
    tensors.set(name, values);
  }
  return { score: (tuned, base, candidates) => score(tensors, tuned, base, candidates) };
}

function score(tensors: Tensors, tuned: Vector, base: Vector, candidates: readonly EmbeddedCandidate[]): Scores {
  const layer = (name: string, ...parts: Vector[]): Vector => linear(tensors, name, join(parts));
  const sentence = widen(tuned);
  const gist = relu(layer("gist", sentence));
  const verdicts = (pooled: Vector): number[] => [...layer("overall", gist, relu(layer("summary", gist, pooled)))];
  if (candidates.length === 0) return { overall: verdicts(new Float32Array(gist.length)), each: [] };

  const nearest = Math.max(0, ...candidates.map(({ vector }) => dot(vector, 0, base)));
  const query = layer("query", sentence);
  const rows = candidates.map(({ vector, features }) => {
    const near = dot(vector, 0, base);
    const clues = new Float32Array([dot(vector, 0, tuned), near, near - nearest, ...features]);
    const key = layer("key", widen(vector));
    const match = key.map((value, n) => value * (query[n] as number));
    return { clues, own: layer("own1", key, match, clues) };
  });
  const shared1 = layer("shared1", gist, peak(rows.map(({ clues }) => clues)));
  const first = rows.map(({ own }) => relu(add(own, shared1)));
  const shared2 = layer("shared2", gist, peak(first));
  const second = first.map((row) => relu(add(layer("own2", row), shared2)));
  const act = layer("act", gist);
  return { overall: verdicts(peak(second)), each: second.map((row) => [...add(layer("each", row), act)]) };
}

function linear(tensors: Tensors, name: string, input: Vector): Vector {
  const [weight, bias] = [tensors.get(`${name}.weight`), tensors.get(`${name}.bias`)];
  if (!weight || !bias || weight.length !== bias.length * input.length) {
    throw new Error(
      `the interpreter's head was trained for other inputs (at "${name}"). Reinstall Mote, or train it again`,
    );
  }
  return bias.map((value, row) => value + dot(weight, row * input.length, input));
}

function dot(matrix: Vector, start: number, input: Vector): number {
  let sum = 0;
  for (let i = 0; i < input.length; i++) sum += (matrix[start + i] as number) * (input[i] as number);
  return sum;
}

function join(parts: Vector[]): Vector {
  const joined = new Float32Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

/** The greatest value of each column, or zero. This is how a candidate sees its rivals. */
function peak(rows: Vector[]): Vector {
  return relu(rows.reduce((best, row) => best.map((value, n) => Math.max(value, row[n] as number))));
}

/** Scales a unit vector so that its values are about 1 in size. */
function widen(unit: Vector): Vector {
  const scale = Math.sqrt(unit.length);
  return unit.map((value) => value * scale);
}

function add(a: Vector, b: Vector): Vector {
  return a.map((value, n) => value + (b[n] as number));
}

function relu(values: Vector): Vector {
  return values.map((value) => Math.max(0, value));
}
