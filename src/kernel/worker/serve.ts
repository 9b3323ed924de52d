import { writeFile } from "node:fs/promises";
import { commandSchema, type Fault, type Job, type Report } from "./protocol.js";

function report(message: Report): void {
  // A send fails only when the parent is gone, and `disconnect` deals with that.
  process.send?.(message, undefined, undefined, () => {});
}

/** `process.exit` would wait for native work that may never end. */
function die(): void {
  process.kill(process.pid, "SIGKILL");
}

/** Makes this process the worker of a `Supervisor`, for as long as that lives. */
export function serve(
  handle: (operation: string, input: unknown, job: Job) => Promise<unknown>,
  faultOf: (error: unknown) => Fault,
): void {
  const running = new Map<number, AbortController>();
  process.on("message", async (message) => {
    const command = commandSchema.parse(message);
    const { id } = command;
    if (command.type === "cancel") return running.get(id)?.abort();
    const abort = new AbortController();
    const job: Job = { signal: abort.signal, progress: (text = "") => report({ type: "progress", id, text }) };
    running.set(id, abort);
    try {
      report({ type: "done", id, output: await handle(command.operation, command.input, job) });
    } catch (error) {
      const isCancel = job.signal.aborted && error === job.signal.reason;
      report({ type: "failed", id, ...(isCancel ? { kind: "rejected", message: "Cancelled." } : faultOf(error)) });
    } finally {
      running.delete(id);
    }
  });
  // Ctrl-C cancels a turn. It must not cost a reload.
  process.on("SIGINT", () => {});
  process.on("disconnect", die);
  if (!process.connected) die();

  // If memory runs out between two looks of the guard, Linux should take this process and leave the service.
  writeFile("/proc/self/oom_score_adj", "1000").catch(() => {});
}
