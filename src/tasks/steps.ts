import * as z from "zod/mini";
import { DEVICE_GET, DEVICE_SET } from "../home/select.js";
import { abortable } from "../kernel/clock.js";
import { MoteError } from "../kernel/errors.js";
import { isFinal, type Outcome, type OutFrame } from "../kernel/frames.js";
import { isRecord } from "../kernel/json.js";
import { clip } from "../kernel/text.js";
import type { Proposal } from "../toolbox/action.js";
import type { Actor } from "../toolbox/tool.js";
import type { Step } from "../understand/later/forms.js";
import type { Author, TaskParts } from "./parts.js";

/** A step that has been judged, and is bound to the devices that it meant then. */
export const keptStepSchema = z.union([
  z.object({ say: z.string() }),
  z.object({ ask: z.string() }),
  z.object({
    tool: z.string(),
    args: z.unknown(),
    summary: z.string(),
    devices: z.array(z.string()),
    risky: z.boolean(),
    /** An owner said yes to it when it was made. */
    approved: z.boolean(),
  }),
]);
export type KeptStep = z.infer<typeof keptStepSchema>;

export interface StepResult {
  step: KeptStep;
  outcome: Outcome;
  text: string;
}

interface Occasion {
  author: Author;
  /** What the journal gives as the reason, such as `the rule "Porch"`. */
  cause: string;
  signal: AbortSignal;
  /** It ends a "for". */
  isEnding?: boolean;
}

/** For `Tool.needs`. */
export function toolsOf(steps: readonly Step[] = []): string[] {
  return steps.flatMap((step) => ("tool" in step ? step.tool : []));
}

/** If so, the call that keeps them must have `wants: "approval"`: that yes is the one that `approved` records. */
export function needApproval(steps: readonly KeptStep[]): boolean {
  return steps.some((step) => "tool" in step && step.approved);
}

function boundArgs({ tool, input, devices = [] }: Proposal, args: unknown): unknown {
  if (![DEVICE_SET, DEVICE_GET].includes(tool.name) || !isRecord(input)) return args;
  const { area: _area, kind: _kind, ...order } = input;
  return { ...order, name: devices };
}

/** Judges steps as if they were taken now, so that what could never work is refused while someone is there to hear it. */
export function keepSteps(steps: readonly Step[], caller: Actor, { toolbox }: Pick<TaskParts, "toolbox">): KeptStep[] {
  return steps.map((step) => {
    // Neither scope nor taint is stored, so only what can be judged now may be left for later.
    if ("ask" in step && (caller.scope || caller.isTainted))
      throw new MoteError("refused", "Refused: name the tool to call later.");
    if (!("tool" in step)) return step;
    const { tool, args = {} } = step;
    const proposal = toolbox.foresee({ name: tool, args }, caller);
    const { summary, devices = [], risky = false } = proposal;
    return {
      tool,
      args: boundArgs(proposal, args),
      summary,
      devices,
      risky,
      approved: toolbox.wantsApproval(proposal),
    };
  });
}

/** Takes one step, once. It never rejects. The caller tells the chat what it sees fit. */
export async function takeStep(step: KeptStep, occasion: Occasion, parts: TaskParts): Promise<StepResult> {
  if ("say" in step) return { step, outcome: "done", text: step.say };
  const { author, cause, signal, isEnding } = occasion;
  const notify = (content: string): void => void parts.tell(author, content);
  if ("ask" in step) {
    if (await parts.isRevoked(author)) return { step, outcome: "refused", text: "Its author has been revoked." };
    const caller = { ...author, sender: `${author.sender} later`, chat: cause, cause };
    return { step, ...(await askUnattended(step.ask, caller, { bus: parts.bus, notify, signal })) };
  }
  const { outcome, text } = await parts.toolbox.perform(
    { name: step.tool, args: step.args },
    {
      caller: { ...author, cause, scope: await parts.scopeOf(author.channel) },
      signal,
      isEnding,
      isApproved: () => step.approved,
      notify,
    },
  );
  return { step, outcome, text };
}

/** A turn that nobody attends, so nobody can approve. A chat of its own keeps it from anyone's open question. */
export function askUnattended(
  content: string,
  { channel, chat, area, sender, role, cause }: Actor,
  { bus, notify, signal }: Pick<TaskParts, "bus"> & { notify(text: string): void; signal?: AbortSignal },
): Promise<Omit<StepResult, "step">> {
  const turn = new Promise<Omit<StepResult, "step">>((resolve) => {
    const send = (frame: OutFrame): void => {
      if (frame.type === "notice") notify(frame.content);
      if (!isFinal(frame)) return;
      if (frame.type === "error") resolve({ outcome: "failed", text: frame.content });
      else if (!frame.expects) resolve({ outcome: "done", text: frame.content });
      else resolve({ outcome: "refused", text: `Nobody was there to answer: ${frame.content.replace(/\?$/, ".")}` });
    };
    // Interrupted, so that its words are never taken as the answer to what the last such turn asked.
    const origin = { sender, role, defaultChat: chat, cause, send, thread: "broken" } as const;
    bus.inbox(channel).offer(JSON.stringify({ type: "message", content, area }), origin);
  });
  if (!signal) return turn;
  return abortable(turn, signal).catch(() => ({
    outcome: "unknown",
    text: `Stopped before "${clip(content, 80)}" was answered, so its outcome is unknown.`,
  }));
}
