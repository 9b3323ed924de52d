import { AsyncLocalStorage } from "node:async_hooks";
import { on } from "node:events";
import * as z from "zod/mini";
import { abortable } from "../../kernel/clock.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { MoteError } from "../../kernel/errors.js";
import { packagePath } from "../../kernel/paths.js";
import { startProgram } from "../../kernel/program.js";
import { clip } from "../../kernel/text.js";
import { check } from "../../kernel/zod.js";
import type { ToolContext, ToolResult } from "../tool.js";
import type { Answer, Call, Ending, Job, Limits } from "./protocol.js";

/** Each is a Node process. */
const AT_ONCE_MAX = 2;
/** V8's optimising compiler would add 10 to 30 MB to a process that lives for a moment. */
const WORKER = [process.execPath, "--liftoff-only", packagePath("dist", "sandbox-worker.js")] as const;

const messageSchema = z.union([
  z.object({ call: z.object({ name: z.string(), json: z.string() }) }),
  z.object({ ending: z.object({ isOk: z.boolean(), text: z.string(), printed: z.string() }) }),
]);

const running = new Set<Promise<unknown>>();
/** Set below a job's call. A job started there must not wait for the place that its caller holds. */
const nested = new AsyncLocalStorage<true>();

/** Runs a job in a process of its own, which is gone when this settles. */
export async function runJob(
  job: Job,
  config: Config,
  signal: AbortSignal,
  perform: (call: Call) => Promise<Answer>,
): Promise<Ending> {
  const limits: Limits = {
    cpuMs: config.SANDBOX_CPU_MS,
    memoryMb: config.SANDBOX_MEMORY_MB,
    outputKb: config.TOOL_OUTPUT_MAX_KB,
    argumentsKb: config.TOOL_INPUT_MAX_KB,
  };
  const { child, kill } = await startProgram(WORKER, { stdio: ["ignore", "ignore", "ignore", "ipc"] });
  // A send fails only when the process has died, which the end of the loop reports.
  const send = (message: object): void => void child.send(message, () => {});
  try {
    send({ job, limits });
    for await (const [raw] of on(child, "message", { signal, close: ["close"] })) {
      const message = check(messageSchema, raw, "internal", "The sandbox sent a wrong message");
      if ("ending" in message) return message.ending;
      send(await abortable(perform(message.call), signal));
    }
    const how = child.signalCode ?? `status ${child.exitCode}`;
    throw new MoteError("unavailable", `The sandbox process ended early (${how}). Is the board short of memory?`);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    kill();
  }
}

async function inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  if (nested.getStore()) return work();
  while (running.size >= AT_ONCE_MAX) await abortable(Promise.race(running), signal);
  const result = work();
  const over: Promise<void> = Promise.allSettled([result]).then(() => {
    running.delete(over);
    // While it is on, every promise in the process pays for it.
    if (running.size === 0) nested.disable();
  });
  running.add(over);
  return result;
}

/** Runs a job as a tool's work. All that it can reach is `context.call`. */
export async function runAsTool(job: Job, context: ToolContext): Promise<ToolResult> {
  const { config, signal } = context;
  const made = new Set<string>();
  const perform = async ({ name, json }: Call): Promise<Answer> => {
    const { outcome, text } = await nested.run(true, () => context.call(name, json));
    if (outcome !== "refused") made.add(name);
    return { isOk: outcome !== "refused" && outcome !== "failed" && outcome !== "unknown", text };
  };
  const { isOk, text, printed } = await inTurn(signal, () => runJob(job, config, signal, perform));
  if (isOk) return { text: `${printed}${text}`.trimEnd() || "It ran, and gave no result." };
  const lines = [
    text,
    made.size > 0 && `By then it had called: ${[...made].join(", ")}.`,
    printed && `It printed:\n${clip(printed.trimEnd(), 1000)}`,
  ];
  return { outcome: "failed", text: lines.filter(Boolean).join("\n") };
}

export function runCode(code: string, context: ToolContext): Promise<ToolResult> {
  // Models fence their code out of habit.
  const source = code.match(/^\s*```\w*\n(.*)```\s*$/s)?.[1] ?? code;
  return runAsTool({ mode: "code", source, file: "code" }, context);
}
