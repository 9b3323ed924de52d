/** Multiplies what the product has really written, so that a large data folder needs no knowledge of its formats. */
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { fileName } from "../../../src/agent/sessions.js";
import { RotatingLog } from "../../../src/kernel/storage/json-lines.js";
import { CHANNEL } from "../../../src/web/route.js";

const DAY_MS = 86_400_000;

const record = z.record(z.string(), z.unknown());
const stateSchema = z.object({ version: z.number(), data: record });
type Item = z.infer<typeof record>;

/** Gives a copy of a record that is about device `n` in place of the first. */
export type Retarget = (item: Item, n: number) => Item;

export function multiplyState(folder: string, name: string, count: number, vary: Retarget): void {
  const path = join(folder, `${name}.json`);
  const { version, data } = stateSchema.parse(JSON.parse(readFileSync(path, "utf8")));
  const [first = {}] = z.array(record).parse(data[name]);
  const items = Array.from({ length: count }, (_, n) => ({ ...vary(first, n), id: `seed${n}`, name: `Number ${n}` }));
  writeFileSync(path, JSON.stringify({ version, data: { ...data, [name]: items } }));
}

/** A day of copies of the last action. Gives the bytes of one. */
export function multiplyJournal(folder: string, count: number, bytesMax: number, vary: Retarget): number {
  const path = join(folder, "journal.jsonl");
  const [header = "", ...lines] = readFileSync(path, "utf8").trim().split("\n");
  const { format, version } = z.object({ format: z.string(), version: z.number() }).parse(JSON.parse(header));
  const action = lines.slice(-2).map((line) => record.parse(JSON.parse(line)));
  rmSync(path);
  const log = new RotatingLog(path, { name: format, version, schema: record }, bytesMax);
  for (let n = 0; n < count; n++) {
    const at = Math.round(Date.now() - DAY_MS * (1 - n / count));
    for (const line of action) log.append({ ...vary(line, n), id: `seed-${n}`, at });
  }
  log.close();
  return Buffer.byteLength(`${lines.slice(-2).join("\n")}\n`);
}

export function multiplyChats(folder: string, count: number): void {
  const chats = join(folder, "sessions", CHANNEL);
  const text = readFileSync(join(chats, readdirSync(chats)[0] ?? ""));
  for (let n = 1; n < count; n++) {
    writeFileSync(join(chats, fileName({ channel: CHANNEL, sender: "owner", role: "owner", chat: `old-${n}` })), text);
  }
}
