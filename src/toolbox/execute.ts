import * as z from "zod/mini";
import type { Cancel, Clock } from "../kernel/clock.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import { OUTCOMES } from "../kernel/frames.js";
import type { Lease, Pool } from "../kernel/pool.js";
import type { Tool, ToolCall, ToolContext, ToolResult } from "./tool.js";

/** How long a tool that was told to stop has to say what it knows. */
const GRACE_MS = 250;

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

interface Surroundings extends Omit<ToolContext, "output" | "call"> {
  call(call: ToolCall, signal: AbortSignal): ReturnType<ToolContext["call"]>;
}

/** Runs a tool that has passed the guard. It never throws, and it returns on time even if the tool does not. */
export async function execute(
  tool: Tool,
  input: unknown,
  context: Surroundings,
  { clock, pool }: { clock: Clock; pool: Pool },
): Promise<ToolResult> {
  const limit = tool.thinks ? "TURN_TIMEOUT_S" : "TOOL_TIMEOUT_S";
  const seconds = context.config[limit];
  const stop = new AbortController();
  const timers: Cancel[] = [];
  let lease: Lease | undefined;
  let giveUp: (reason: unknown) => void;
  const halt = (reason: unknown): void => {
    stop.abort(reason);
    timers.push(clock.after(GRACE_MS, () => giveUp(reason)));
  };
  const onCancel = (): void => halt(context.signal.reason);
  const onTimeout = (): void => halt(new MoteError("timeout", `It ran for more than ${seconds} s (${limit}).`));
  timers.push(clock.after(seconds * 1000, onTimeout));
  context.signal.addEventListener("abort", onCancel);
  try {
    context.signal.throwIfAborted();
    const returned = await new Promise<unknown>((resolve, reject) => {
      giveUp = reject;
      const output = (): Lease => (lease ??= pool.lease());
      const call: ToolContext["call"] = (name, args) => context.call({ name, args }, stop.signal);
      Promise.resolve(tool.run(input, { ...context, signal: stop.signal, output, call })).then(resolve, reject);
    });
    return resultOf(tool, returned);
  } catch (error) {
    const cause = messageOf(error);
    if (!stop.signal.aborted || tool.effect === "read")
      return { outcome: "failed", text: `${tool.name} failed: ${cause}` };
    return { outcome: "unknown", text: `${tool.name} was stopped, so its outcome is unknown. ${cause}` };
  } finally {
    context.signal.removeEventListener("abort", onCancel);
    for (const cancel of timers) cancel();
    lease?.release();
  }
}
