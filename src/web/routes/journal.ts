import { statSync } from "node:fs";
import * as z from "zod/mini";
import { DEVICE_SET } from "../../home/select.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import type { Outcome } from "../../kernel/frames.js";
import { isRecord } from "../../kernel/json.js";
import { clip, listOf } from "../../kernel/text.js";
import { BLANK } from "../../memory/notes/scrub.js";
import type { Runtime } from "../../runtime.js";
import { differ, stateMark } from "../../tasks/planned/marks.js";
import type { Recorded } from "../../toolbox/journal.js";
import type { ToolCall } from "../../toolbox/tool.js";
import { callerOf, type Exchange, type Route, route } from "../route.js";
import { approve, call } from "./devices.js";
import { latest } from "./listings.js";
import { type Ending, endingSchema, type JournalEntry, journalEntrySchema } from "./schemas.js";

const READ_BYTES = 512 * 1024;
const WORST_FIRST: Outcome[] = ["unknown", "failed", "refused", "unconfirmed", "started", "confirmed", "done"];

type Step = ToolCall & { left?: unknown; undoes: string };

const undoing = new Set<string>();

const mayHaveActed = ({ end }: Recorded): boolean =>
  end?.outcome !== "refused" && (end?.outcome !== "failed" || Boolean(end.undo?.length));
const targetOf = ({ undoes }: Recorded): string | undefined => undoes?.split("/")[0];

/** The journal as it is now, and what can still be taken back. */
class Past {
  readonly actions: Recorded[];
  /** A call whose outcome is unknown counts, since it must not be repeated. */
  readonly #made: Set<string | undefined>;

  constructor(private readonly runtime: Runtime) {
    this.actions = runtime.parts.journal.read(READ_BYTES);
    this.#made = new Set(this.actions.filter(mayHaveActed).map(({ undoes }) => undoes));
  }

  stepsLeft({ id, end }: Recorded): Step[] {
    const steps = (end?.undo ?? []).map((step, n) => ({ ...step, undoes: `${id}/${n}` }));
    return steps.filter(({ undoes }) => !this.#made.has(undoes)).reverse();
  }

  obstacle(action: Recorded): string | undefined {
    const { end } = action;
    if (!end) return "it is still running";
    if (!mayHaveActed(action) || end.undo?.length === 0) return "it changed nothing";
    if (!end.undo) return end.outcome === "unknown" ? "its outcome is unknown" : "no way back was recorded";
    if (JSON.stringify(end.undo).includes(BLANK)) return "some of its words have been forgotten";
    const steps = this.stepsLeft(action);
    return steps.length > 0
      ? steps.map((step) => this.#change(action, step)).find(Boolean)
      : "it has been undone already";
  }

  view(action: Recorded): JournalEntry {
    const { event, sensitive, end, ...entry } = action;
    const whyNoUndo = this.obstacle(action);
    const ending = end && { outcome: end.outcome, text: end.text, ms: end.at - action.at };
    const isUndone = Boolean(end?.undo?.length) && this.stepsLeft(action).length === 0;
    return { ...entry, ...ending, undoes: targetOf(action), isUndone, canUndo: !whyNoUndo, whyNoUndo };
  }

  #change(action: Recorded, { name, args, left }: Step): string | undefined {
    const { name: id, path } = isRecord(args) ? args : {};
    if (typeof path === "string" && /file/.test(name)) {
      return this.#writtenAt(path) > (action.end?.at ?? 0) ? `${path} has been changed since` : undefined;
    }
    if (name !== DEVICE_SET) return undefined;
    const device = this.runtime.home.get(String(id));
    if (!device) return `the device ${id} is gone`;
    // A list has no state to compare: each of its items is taken back by itself.
    if (!isRecord(left)) return undefined;
    const hasMoved = differ(stateMark(left), stateMark(device.state), action.end?.outcome);
    return hasMoved || this.#isOverruled(action, device.id) ? `${device.name} has been changed since` : undefined;
  }

  /** A later command that has itself been undone does not count, so that one can go back step by step. */
  #isOverruled(action: Recorded, device: string): boolean {
    const since = this.actions.slice(this.actions.indexOf(action)).filter(({ devices }) => devices?.includes(device));
    const standing = new Set<string>();
    for (const later of since.filter((each) => each !== action && mayHaveActed(each))) {
      if (!standing.delete(targetOf(later) ?? "") && targetOf(later) !== action.id && later.end?.undo?.length !== 0)
        standing.add(later.id);
    }
    return standing.size > 0;
  }

  #writtenAt(path: string): number {
    try {
      return Math.floor(statSync(this.runtime.parts.workspace.resolve(path)).mtimeMs);
    } catch {
      return Number.POSITIVE_INFINITY;
    }
  }
}

/** All the calls are judged first, so that one yes covers them and nothing is half undone for want of it. */
async function undo(exchange: Exchange<{ id: string; approve?: string }>): Promise<Ending> {
  const { runtime, visitor, input } = exchange;
  const { toolbox, registry } = runtime;
  const past = new Past(runtime);
  const action = past.actions.find(({ id }) => id === input.id);
  if (!action)
    throw new MoteError("not_found", `There is no recent action "${clip(input.id, 64)}". See GET /api/journal.`);
  const obstacle = past.obstacle(action);
  if (obstacle) return { outcome: "refused", text: `Not undone: ${obstacle}.` };
  const steps: (Step & { approve?: string })[] = past.stepsLeft(action);
  try {
    for (const step of steps) {
      await registry.update(step.name);
      const proposal = toolbox.foresee(step, callerOf(visitor));
      if (proposal.wants || toolbox.wantsApproval(proposal)) step.approve = proposal.summary;
    }
  } catch (error) {
    return { outcome: "refused", text: `Not undone: ${runtime.settings.redact(messageOf(error))}` };
  }
  const needsApprovalTo = listOf(steps.flatMap((step) => step.approve ?? []));
  if (needsApprovalTo && input.approve !== needsApprovalTo) {
    return {
      outcome: "refused",
      text: `Not done: it takes an owner's approval to ${needsApprovalTo}.`,
      needsApprovalTo,
    };
  }
  const endings: Ending[] = [];
  for (const step of steps) endings.push(await call(exchange, step, step.undoes));
  const outcome = WORST_FIRST.find((worst) => endings.some((ending) => ending.outcome === worst)) ?? "done";
  return { outcome, text: endings.map(({ text }) => text).join(" ") };
}

export const JOURNAL_ROUTES: Route[] = [
  route("GET /api/journal", "owner", "What has been done, the latest first, and whether it can be undone", {
    input: latest,
    output: z.array(journalEntrySchema),
    run({ runtime, input: { limit } }) {
      const past = new Past(runtime);
      return past.actions
        .slice(-limit)
        .map((action) => past.view(action))
        .reverse();
    },
  }),
  route("POST /api/journal/{id}/undo", "owner", "Take an action back, once, unless things have changed since", {
    input: z.strictObject({ id: z.string(), approve }),
    output: endingSchema,
    async run(exchange) {
      const { id } = exchange.input;
      if (undoing.has(id)) return { outcome: "refused" as const, text: "Not undone: its undo is under way." };
      undoing.add(id);
      return undo(exchange).finally(() => undoing.delete(id));
    },
  }),
];
