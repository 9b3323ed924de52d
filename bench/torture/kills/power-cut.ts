import * as fs from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { parseJson } from "../../../src/kernel/json.js";
import type { Random } from "../../../train/random.js";

const recordSchema = z.union([
  z.object({ inode: z.number(), size: z.number() }),
  z.object({ folder: z.string(), names: z.record(z.string(), z.number()) }),
]);

/** Takes from a data folder what a power cut may: whatever the probe has not seen synced. */
export class PowerCut {
  readonly counts = { cuts: 0, tails: 0, names: 0 };
  readonly #sizes = new Map<number, number>();
  readonly #listings = new Map<string, Record<string, number>>();

  constructor(
    private readonly home: string,
    readonly records: string,
    private readonly random: Random,
  ) {
    fs.mkdirSync(records);
  }

  strike(): void {
    for (const line of fs.readFileSync(join(this.records, "syncs"), { encoding: "utf8", flag: "a+" }).split("\n")) {
      const record = recordSchema.safeParse(parseJson(line)).data;
      if (!record) continue;
      if ("folder" in record) this.#listings.set(record.folder, record.names);
      // Syncs of one file may end in any order. A size of 0 begins a new file.
      else this.#sizes.set(record.inode, record.size && Math.max(record.size, this.#sizes.get(record.inode) ?? 0));
    }
    this.#damage(this.home);
    fs.rmSync(this.records, { recursive: true });
    fs.mkdirSync(this.records);
    this.#settle(this.home);
    this.counts.cuts++;
  }

  #damage(folder: string): void {
    if (this.random.chance(0.8)) this.#restoreNames(folder);
    for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) this.#damage(join(folder, entry.name));
      else if (entry.isFile()) this.#tear(join(folder, entry.name));
    }
  }

  /** Drafts are left lying about, as they may be. */
  #restoreNames(folder: string): void {
    const listed = this.#listings.get(folder) ?? {};
    for (const name of new Set([...fs.readdirSync(folder), ...Object.keys(listed)])) {
      const path = join(folder, name);
      if (/\.(tmp|sock)$/.test(name) || fs.statSync(path, { throwIfNoEntry: false })?.ino === listed[name]) continue;
      const copy = join(this.records, `${encodeURIComponent(path)}-${listed[name]}`);
      if (listed[name] !== undefined && !fs.existsSync(copy)) continue;
      fs.rmSync(path, { recursive: true, force: true });
      if (listed[name] !== undefined) {
        fs.copyFileSync(copy, path);
        this.#settle(path);
      }
      this.counts.names++;
    }
  }

  /** Cuts it off somewhere after its last sync, or leaves zeros from there on. */
  #tear(path: string): void {
    const { ino, size } = fs.statSync(path);
    const synced = this.#sizes.get(ino) ?? 0;
    if (synced >= size) return;
    fs.truncateSync(path, synced + Math.floor(Math.max(0, this.random.next() * 2 - 1) * (size - synced)));
    if (this.random.chance(0.5)) fs.truncateSync(path, size);
    this.counts.tails++;
  }

  /** What the board finds when it boots is on the disk. */
  #settle(path: string): number {
    const stats = fs.statSync(path);
    if (!stats.isDirectory()) this.#sizes.set(stats.ino, stats.size);
    else {
      const names = fs.readdirSync(path).map((name) => [name, this.#settle(join(path, name))]);
      this.#listings.set(path, Object.fromEntries(names));
    }
    return stats.ino;
  }
}
