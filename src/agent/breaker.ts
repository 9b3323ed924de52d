import { isDeepStrictEqual } from "node:util";
import { fold } from "../home/names.js";
import { DEVICE_SET } from "../home/select.js";
import { isRecord } from "../kernel/json.js";
import type { Action, Proposal } from "../toolbox/action.js";
import { readNumber } from "../understand/prose/language.js";
import type { Entry } from "./session.js";
import { hasRun, isDeed, wentWell } from "./turn.js";

const STALLED_STEPS_MAX = 3;
const SKIPS_MAX = 20;
/** A session keeps a result's words and not its outcome. */
const UNSURE = /\b(outcome|result) is unknown|\bwas stopped\b|^Unconfirmed/m;

/** A call that has run in this turn. */
interface Run extends Pick<Action, "name" | "outcome" | "text"> {
  input: unknown;
  isDeed: boolean;
  devices?: string[];
  summary?: string;
}

function runsOf(actions: readonly Action[]): Run[] {
  return actions.filter(hasRun).map((action) => {
    const { name, outcome, text, proposal } = action;
    const { input, devices, summary } = proposal ?? {};
    return { name, outcome, text, input, devices, summary, isDeed: isDeed(action) };
  });
}

function storedDeeds(entries: readonly Entry[]): Run[] {
  const calls = new Map<string, unknown>();
  return entries.flatMap(({ message, undo, devices }): Run[] => {
    if (message.role === "assistant") for (const { id, args } of message.calls ?? []) calls.set(id, args);
    if (message.role !== "tool" || !undo) return [];
    const { name, content: text, callId } = message;
    const outcome = UNSURE.test(text) ? "unknown" : "done";
    return [{ name, outcome, text, input: calls.get(callId), devices, isDeed: true }];
  });
}

/** A toggle has new effects with the same arguments, and a name and an id have the same effect with different ones. */
function isSame(a: Run, b: Pick<Run, "name" | "input" | "summary">): boolean {
  const hasSameEffect = a.devices !== undefined && a.summary !== undefined && a.summary === b.summary;
  return a.name === b.name && (hasSameEffect || isDeepStrictEqual(a.input, b.input));
}

/** Whether another tool has done something new since. Only new deeds count, or two calls would free each other. */
function isStale(run: Run, runs: readonly Run[]): boolean {
  const isNews = (each: Run, n: number): boolean =>
    each.isDeed && !each.devices && each.name !== run.name && runs.findIndex((first) => isSame(first, each)) === n;
  return runs.findLastIndex(isNews) > runs.indexOf(run);
}

function isSkip({ tool, input }: Proposal): boolean {
  const action = tool.name === DEVICE_SET && isRecord(input) && input.action;
  return tool.skips === true || action === "next" || action === "previous";
}

function skipsAsked(request: string): number {
  const words = fold(request)
    .replace(/\btwice\b/, "2 times")
    .replace(/\bcouple( of)?\b/, "2");
  const counted = /\b\w+(?=( more)? (songs|tracks|times)\b)|(?<=\bskip (ahead |the next )?)\w+$/.exec(words);
  return Math.min(readNumber(counted?.[0] ?? "") ?? 1, SKIPS_MAX);
}

/** Stops a model that goes round in circles. */
export class Breaker {
  #stalledSteps = 0;

  /** `stored` is the part of the turn that came before an approval. */
  constructor(
    private readonly actions: readonly Action[],
    private readonly stored: readonly Entry[],
    private readonly changesAsked: (id: string) => number,
  ) {}

  /** The earlier action that this would repeat. No deed runs twice unasked, and no read while nothing has changed. */
  readonly repeated = (proposal: Proposal): Action | undefined => {
    const { tool, input, summary } = proposal;
    const runs = [...storedDeeds(this.stored), ...runsOf(this.actions)];
    const same = runs.filter((run) => isSame(run, { name: tool.name, input, summary }));
    const last = same.at(-1);
    if (!last) return undefined;
    if (tool.effect === "read") {
      return tool.polls || runs.findLastIndex((run) => run.isDeed) > runs.indexOf(last) ? undefined : last;
    }
    if (this.#isAskedAgain(proposal, runs)) return undefined;
    if (last.outcome === "unknown" || last.outcome === "unconfirmed") return last;
    const isCounted = isSkip(proposal) && same.length < skipsAsked(this.stored[0]?.message.content ?? "");
    return isCounted || (tool.reruns && isStale(last, runs)) ? undefined : last;
  };

  /** "On, then off, then on again" has room for three changes. */
  #isAskedAgain({ devices = [] }: Proposal, runs: readonly Run[]): boolean {
    const changed = runs.flatMap((run) => (run.isDeed && run.devices) || []);
    const hasRoom = (id: string): boolean => changed.filter((each) => each === id).length < this.changesAsked(id);
    return devices.length > 0 && devices.every(hasRoom);
  }

  /** Takes one step's actions, and says whether too many steps in a row have got nowhere. */
  isStuck(step: readonly Action[]): boolean {
    this.#stalledSteps = step.some(wentWell) ? 0 : this.#stalledSteps + 1;
    return this.#stalledSteps >= STALLED_STEPS_MAX;
  }
}
