/** The cap of every file and folder that the soak can leave in the data folder. */
import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import type { Config } from "../../../src/kernel/config/symbols.gen.js";
import { Counts } from "../load/doors.js";

const KB = 1024;
/** The senders who may have notes, the owner and the shared folder. */
const NAMESPACES_MAX = 66;

interface Cap {
  paths: RegExp;
  /** What is counted, in one file or with `isShared` in all of them together. */
  measure(path: string): number;
  isShared?: boolean;
  max: number;
}

const stateSchema = z.object({ data: z.union([z.array(z.unknown()), z.record(z.string(), z.unknown())]) });

const bytes = (path: string): number => statSync(path).size;
/** A log is rotated once it has reached its size, so its last line may lie past that. */
const bytesBeforeLastLine = (path: string): number => readFileSync(path).lastIndexOf("\n", -2);
const lines = (start: string) => (path: string) =>
  readFileSync(path, "utf8")
    .split("\n")
    .filter((line) => line.startsWith(start)).length;
const entries = (path: string): number =>
  Object.values(stateSchema.parse(JSON.parse(readFileSync(path, "utf8"))).data).flat().length;

const capsOf = (config: Config): Record<string, Cap> => ({
  journal: { paths: /^journal\.jsonl(\.1)?$/, measure: bytesBeforeLastLine, max: config.JOURNAL_MAX_KB * KB },
  trace: { paths: /^trace\.jsonl(\.1)?$/, measure: bytesBeforeLastLine, max: config.TRACE_MAX_KB * KB },
  session: { paths: /^sessions\/\w+\/.+\.jsonl$/, measure: bytes, max: config.SESSION_MAX_KB * KB },
  jobs: { paths: /^jobs\.json(\.bak)?$/, measure: entries, max: config.SCHEDULE_MAX },
  notices: { paths: /^notices\.json(\.bak)?$/, measure: entries, max: config.NOTICES_MAX },
  notes: { paths: /^memory\/.+\.md$/, measure: lines("- "), isShared: true, max: config.NOTES_MAX },
  "replaced notes": { paths: /^memory\/replaced\.jsonl$/, measure: lines('{"by"'), max: 1000 },
  vectors: { paths: /^index\/\w+\.vectors$/, measure: bytes, max: (2 * config.NOTES_MAX + 1024) * KB },
  "fixed state": { paths: /^(identity|access|usage)\.json(\.bak)?$|^mote\.sock$/, measure: bytes, max: 64 * KB },
});

/** Each cap's greatest use so far. */
export class Caps {
  readonly #peaks = new Map<string, number>();

  constructor(
    private readonly folder: string,
    private readonly config: Config,
    private readonly fault: (what: string) => void,
  ) {}

  /** To be called while no turn is running. A file with no cap is a fault, since nobody has bounded it. */
  check(): void {
    const { folder, config } = this;
    const caps = Object.entries(capsOf(config));
    const [shared, filesIn] = [new Map<string, number>(), new Counts()];
    for (const path of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
      const stats = statSync(join(folder, path), { throwIfNoEntry: false });
      // A timer that ends may be replacing a file just now.
      if (!stats || /^(jobs|notices|usage)\..*tmp$/.test(path)) continue;
      filesIn.add(dirname(path));
      if (stats.isDirectory()) continue;
      const [name = "", cap] = caps.find(([, { paths }]) => paths.test(path)) ?? [];
      if (!cap) this.fault(`${path} has no known cap`);
      else {
        shared.set(name, cap.measure(join(folder, path)) + (cap.isShared ? (shared.get(name) ?? 0) : 0));
        this.#hold(name, path, shared.get(name) ?? 0, cap.max);
      }
    }
    for (const [path, count] of filesIn) {
      if (path.startsWith("sessions/")) this.#hold("chats of a channel", path, count, config.SESSIONS_MAX);
      if (path.startsWith("memory")) this.#hold("folders of notes", path, count, NAMESPACES_MAX + 1);
    }
  }

  toString(): string {
    return [...this.#peaks].map(([name, share]) => `${name} ${Math.round(100 * share)}%`).join(", ");
  }

  #hold(name: string, path: string, used: number, max: number): void {
    this.#peaks.set(name, Math.max(this.#peaks.get(name) ?? 0, used / max));
    if (used > max) this.fault(`${path} is past its cap (${name}): ${used} of ${max}`);
  }
}
