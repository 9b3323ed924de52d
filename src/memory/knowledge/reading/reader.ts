import { on } from "node:events";
import * as z from "zod/mini";
import type { Clock } from "../../../kernel/clock.js";
import { MB } from "../../../kernel/memory-guard.js";
import { treeRss } from "../../../kernel/memory-probe.js";
import { packagePath } from "../../../kernel/paths.js";
import { type Program, startProgram } from "../../../kernel/program.js";
import { check } from "../../../kernel/zod.js";
import { type Extract, extractSchema } from "../shelf.js";

const MINUTES_MAX = 10;
const MEMORY_MB_MAX = 384;
const WATCH_MS = 100;
const FLAGS = ["--disallow-code-generation-from-strings", "--max-old-space-size=256", "--max-semi-space-size=2"];

const reportSchema = z.union([
  extractSchema,
  z.object({ page: z.number(), pages: z.number() }),
  z.object({ problem: z.string(), code: z.optional(z.string()) }),
]);
export type Report = z.infer<typeof reportSchema>;

/** One worker reads document after document, and a new one takes over when it has been ended. */
export class Reader {
  #worker: Program | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  async read(path: string, passagesMax: number, onPage: (page: number, pages: number) => void): Promise<Extract> {
    const { clock, signal } = this;
    this.#worker ??= await startProgram([process.execPath, ...FLAGS, packagePath("dist", "knowledge-worker.js")], {
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    const { child, kill } = this.#worker;
    const deadline = clock.uptimeMs() + MINUTES_MAX * 60_000;
    const isLate = (): boolean => clock.uptimeMs() > deadline;
    // The heap's limit does not count what a compressed stream unpacks to.
    const watch = (): void => {
      if (isLate() || treeRss(child.pid ?? 0) > MEMORY_MB_MAX * MB) kill();
      else stopWatching = clock.after(WATCH_MS, watch);
    };
    let stopWatching = clock.after(WATCH_MS, watch);
    try {
      child.send({ path, passagesMax }, (error) => error && kill());
      for await (const [raw] of child.connected ? on(child, "message", { signal, close: ["close"] }) : []) {
        const report = check(reportSchema, raw, "internal", "The reader sent a wrong message");
        if ("passages" in report) return report;
        if ("problem" in report) throw Object.assign(new Error(report.problem), { code: report.code });
        onPage(report.page, report.pages);
      }
    } finally {
      stopWatching();
    }
    this.stop();
    const cause = isLate() ? `took over ${MINUTES_MAX} minutes` : `ran out of memory (${MEMORY_MB_MAX} MB at most)`;
    throw new Error(`reading it ${cause}. Split it into smaller files`);
  }

  stop(): void {
    this.#worker?.kill();
    this.#worker = undefined;
  }
}
