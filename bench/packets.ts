/**
 * Vectors as a packet of each precision and as JSON: their size, the time to encode and decode them, and the time to
 * get them from a child process, over its socket and as a file in shared memory. `--most N` sets the largest count.
 */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { printTable } from "../src/cli/command.js";
import type { Vectors } from "../src/kernel/packet.js";
import { packagePath } from "../src/kernel/paths.js";
import type { Order } from "./harness/packet-child.js";
import { FORMS, type Form, pack, sampleVectors, unpack } from "./harness/packet-forms.js";

const most = Number(parseArgs({ options: { most: { type: "string", default: "10000" } } }).values.most);
/** The model process sends 1 to 8 at a time. */
const COUNTS = [1, 8, 64, most];
const COSINE_MIN = 0.999;

type Way = () => Vectors | Promise<Vectors>;

const child = (serialization: "json" | "advanced"): ChildProcess =>
  fork(packagePath("bench/harness/packet-child.ts"), [String(Math.max(...COUNTS))], { serialization });
const children = { text: child("json"), bytes: child("advanced") };
const folder = mkdtempSync("/dev/shm/mote-bench-");

async function fromChild(order: Order): Promise<Vectors> {
  const sender = children[order.form === "JSON" ? "text" : "bytes"];
  sender.send(order);
  const [message] = await once(sender, "message");
  if (!order.file) return unpack(message);
  const bytes = readFileSync(order.file);
  rmSync(order.file);
  return unpack(bytes);
}

function encode(vectors: Vectors, form: Form): Uint8Array | string {
  const packed = pack(vectors, form);
  return packed instanceof Uint8Array ? packed : JSON.stringify(packed);
}

function worstCosine(sent: Vectors, got: Vectors): number {
  const cosines = sent.rows.map((row, r) => {
    const other = got.rows[r] ?? [];
    return row.reduce((sum, value, n) => sum + value * (other[n] ?? 0), 0) / Math.hypot(...other);
  });
  return cosines.reduce((a, b) => Math.min(a, b));
}

/** Medians. The ways take turns, so that a busy moment falls on all alike, and the first round only checks them. */
async function time(sent: Vectors, ways: Way[]): Promise<string[]> {
  for (const way of ways) if (!(worstCosine(sent, await way()) >= COSINE_MIN)) throw new Error("The vectors changed.");
  const rounds = sent.rows.length > 1000 ? 3 : sent.rows.length > 8 ? 31 : 301;
  const timed = ways.map((way) => ({ way, times: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { way, times } of timed) {
      const startedMs = performance.now();
      await way();
      times.push(performance.now() - startedMs);
    }
  }
  return timed.map(({ times }) => String(Number(times.sort((a, b) => a - b)[rounds >> 1]?.toPrecision(3))));
}

async function measure(count: number, form: Form): Promise<string[]> {
  const vectors = sampleVectors(count);
  const inProcess = (): Vectors => {
    const encoded = encode(vectors, form);
    return unpack(typeof encoded === "string" ? JSON.parse(encoded) : encoded);
  };
  const ways: Way[] = [inProcess, () => fromChild({ form, count })];
  if (form !== "JSON") ways.push(() => fromChild({ form, count, file: join(folder, "packet") }));
  const [coding = "", socket = "", shared = "-"] = await time(vectors, ways);
  const cosine = worstCosine(vectors, inProcess()).toFixed(6);
  return [String(count), form, String(encode(vectors, form).length), coding, socket, shared, cosine];
}

try {
  const rows = [["vectors", "form", "bytes", "encode+decode ms", "by socket ms", "by /dev/shm ms", "worst cosine"]];
  for (const count of COUNTS) for (const form of FORMS) rows.push(await measure(count, form));
  printTable(rows);
} finally {
  for (const each of Object.values(children)) each.kill();
  rmSync(folder, { recursive: true });
}
