import { messageOf } from "../../../kernel/errors.js";
import type { Caller } from "../../../kernel/trust.js";
import type { ToolResult } from "../../../toolbox/tool.js";
import type { Task } from "../task.js";

export const ACTS = { effect: "act", role: "member", speaks: true } as const;

export type Result = ToolResult | string;

export const failed = (text: string): ToolResult => ({ outcome: "failed", text });
export const whoIs = ({ cause }: Caller): string => cause ?? "a person";

/** The tasks are steered side by side, so that none runs on while another is waited for. */
export async function forEach(find: () => Task[], work: (task: Task) => Result | Promise<Result>): Promise<ToolResult> {
  let tasks: Task[];
  try {
    tasks = find();
  } catch (error) {
    return failed(messageOf(error));
  }
  const results = (await Promise.all(tasks.map(work))).map((each) =>
    typeof each === "string" ? { text: each } : each,
  );
  const text = results.map((each) => each.text).join("\n") || "There is no task that this applies to.";
  const untrusted = results.some((each: ToolResult) => each.untrusted) || undefined;
  return results.some((each) => "outcome" in each) ? { ...failed(text), untrusted } : { text, untrusted };
}
