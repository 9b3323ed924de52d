import * as z from "zod/mini";
import type { Cancel, Clock } from "../kernel/clock.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import { OUTCOMES } from "../kernel/frames.js";
import type { Lease, Pool } from "../kernel/pool.js";
import { utf8Head } from "../kernel/text.js";
import type { Tool, ToolContext, ToolResult } from "./tool.js";

/** How long a tool that was told to stop has to say what it knows. */
const GRACE_MS = 250;
/** Lets a tool that filled its block add a line about how to get the rest. */
const FOOTER_BYTES = 512;

const resultSchema = z.object({
  text: z.string(),
  outcome: z.optional(z.enum(OUTCOMES.filter((outcome) => outcome !== "refused"))),
  untrusted: z.optional(z.boolean()),
  undo: z.optional(z.array(z.object({ name: z.string(), args: z.unknown() }))),
});

/** A tool that answers with rubbish has run all the same, so it cannot be said to have failed to act. */
function resultOf({ name, effect }: Tool, returned: unknown): ToolResult {
  if (typeof returned === "string" || returned === undefined) return { text: returned ?? "" };
  const text = `${name} ran, but returned neither text nor { text, outcome }, so its result is unknown.`;
  return resultSchema.safeParse(returned).data ?? { outcome: effect === "read" ? "failed" : "unknown", text };
}

function bounded(text: string, bytesMax: number): string {
  const bytes = Buffer.byteLength(text);
  if (bytes <= bytesMax + FOOTER_BYTES) return text;
  const head = utf8Head(Buffer.from(text.slice(0, bytesMax)), bytesMax);
  return `${head}\n[cut: ${head.length} of ${bytes} bytes shown (TOOL_OUTPUT_MAX_KB)]`;
}

/** Runs a tool that has passed the guard. It never throws, and it returns on time even if the tool does not. */
export async function execute(
  tool: Tool,
  input: unknown,
  context: Omit<ToolContext, "output">,
  { clock, pool }: { clock: Clock; pool: Pool },
): Promise<ToolResult> {
  const seconds = context.config.TOOL_TIMEOUT_S;
  const stop = new AbortController();
  const timers: Cancel[] = [];
  let lease: Lease | undefined;
  let giveUp: (reason: unknown) => void;
  const halt = (reason: unknown): void => {
    stop.abort(reason);
    timers.push(clock.after(GRACE_MS, () => giveUp(reason)));
  };
  const onCancel = (): void => halt(context.signal.reason);
  const onTimeout = (): void => halt(new MoteError("timeout", `It ran for more than ${seconds} s (TOOL_TIMEOUT_S).`));
  timers.push(clock.after(seconds * 1000, onTimeout));
  context.signal.addEventListener("abort", onCancel);
  try {
    context.signal.throwIfAborted();
    const returned = await new Promise<unknown>((resolve, reject) => {
      giveUp = reject;
      const output = (): Lease => (lease ??= pool.lease());
      Promise.resolve(tool.run(input, { ...context, signal: stop.signal, output })).then(resolve, reject);
    });
    const { text, ...rest } = resultOf(tool, returned);
    return { ...rest, text: bounded(text, pool.blockBytes) };
  } catch (error) {
    const cause = bounded(messageOf(error), pool.blockBytes);
    if (!stop.signal.aborted || tool.effect === "read")
      return { outcome: "failed", text: `${tool.name} failed: ${cause}` };
    return { outcome: "unknown", text: `${tool.name} was stopped, so its outcome is unknown. ${cause}` };
  } finally {
    context.signal.removeEventListener("abort", onCancel);
    for (const cancel of timers) cancel();
    lease?.release();
  }
}
