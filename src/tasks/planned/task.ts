import { within } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import type { Scope } from "../../kernel/trust.js";
import type { Action, ActionRequest } from "../../toolbox/action.js";
import type { Actor, ToolCall } from "../../toolbox/tool.js";
import type { Author, TaskParts } from "../parts.js";
import { Calls } from "./calls.js";
import type { AgentConfig, Entry, EntryOf, NewEntry, PlanStep, Status } from "./format.js";
import type { TaskLog } from "./log.js";
import { account, leftOpen, titleOf } from "./report.js";
import { deedsOf, entriesOf, isActive, isFinal, stepsLeft } from "./state.js";
import type { Steering } from "./steering/index.js";

/** The hold on a task while no service runs. */
export const SERVICE = "service";
const STOP_WAIT_MS = 2000;

/** A call that a task made. One with no `end` is running. */
export type Deed = EntryOf<"action_begin"> & { end?: EntryOf<"action_end">; isUndone: boolean };

/** Device ids, and paths within the workspace. */
interface Footprint {
  devices: string[];
  files: string[];
}

export interface Performing extends Partial<ActionRequest>, Pick<Entry, "step" | "agent"> {
  /** The id of the deed that the call takes back. Such a call is made even if the task is paused or over. */
  undoes?: number;
}

interface Manner {
  /** Its author is not told. */
  isQuiet?: boolean;
  /** Devices that someone else has taken over, which it must leave as they are. */
  taken?: readonly string[];
}

function scopeOf({ tools, devices }: EntryOf<"submitted">["reach"]): Scope | undefined {
  if (!tools && !devices) return undefined;
  return {
    barsTool: (name) => (tools && !tools.includes(name) ? `Refused: this task may not use ${name}.` : undefined),
    barsDevices: (ids) =>
      devices && ids.some((id) => !devices.includes(id)) ? "Refused: this task may not use that device." : undefined,
  };
}

/** It checks nobody's right to steer it: that is for whoever calls. All that it knows is in its log. */
export class Task {
  readonly goal: string;
  /** From 1 to 10. The higher wins. */
  readonly priority: number;
  readonly config: AgentConfig;
  readonly author: Author;
  /** Its author, with the task's scope, and the task as the cause. */
  readonly caller: Actor;
  readonly parent: EntryOf<"submitted">["parent"];
  /** When each wait ends, by the id of its beginning. The wall clock is trusted only across a restart. */
  readonly waitsUntilUptimeMs = new Map<number, number>();
  /** Set if it was read from the disk, so that its devices may not be known yet. */
  loadedUptimeMs: number | undefined;
  readonly #calls: Calls;
  #status: Pick<EntryOf<"status">, "status" | "holds" | "at">;
  /** Its status as the disk had it. */
  readonly #loaded: EntryOf<"status"> | undefined;
  #halt: AbortController | undefined;
  #run: Promise<unknown> = Promise.resolve();
  #ending: Promise<string> | undefined;

  constructor(
    readonly id: string,
    submitted: EntryOf<"submitted">,
    readonly log: TaskLog,
    readonly parts: TaskParts,
    readonly steering: Steering,
  ) {
    const { goal, author } = submitted;
    this.goal = goal;
    this.priority = submitted.priority_level;
    this.config = submitted.agent_config;
    this.author = author;
    this.parent = submitted.parent;
    const cause = `the task ${id} "${clip(goal, 60)}"`;
    this.caller = { ...author, scope: scopeOf(submitted.reach), cause, task: id, isTainted: submitted.untrusted };
    this.#calls = new Calls(this, log, parts, () => this.#halt !== undefined);
    this.#loaded = entriesOf(log.entries, "status").at(-1);
    this.#status = this.#loaded ?? { status: "queued", at: submitted.at };
    if (this.isFinished) log.release();
  }

  get status(): Status {
    return this.#status.status;
  }

  get statusSinceMs(): number {
    return this.#status.at;
  }

  /** Who keeps it paused: task ids, or any other word, such as "user". They outlast a restart. */
  get holds(): readonly string[] {
    return this.#status.holds ?? [];
  }

  /** Between `start` and a pause or its end. */
  get isActive(): boolean {
    return isActive(this.status);
  }

  get isFinished(): boolean {
    return isFinal(this.status);
  }

  get entries(): readonly Entry[] {
    return this.log.entries;
  }

  /** The current plan, or as much of one as was known at submission. */
  get steps(): readonly PlanStep[] {
    return this.entries.findLast((entry) => "steps" in entry)?.steps ?? [];
  }

  /** Oldest first, reads and refused calls included. */
  get deeds(): readonly Deed[] {
    return deedsOf(this.entries);
  }

  /** What it has changed or tried to, what it has only read, and what the steps that are left are known to be for. */
  touched(): Record<"changed" | "read" | "ahead", Footprint> {
    const made = this.deeds.filter(({ end }) => end?.outcome !== "refused");
    const footprint = (deeds: Deed[]): Footprint => {
      const all = (key: keyof Footprint): string[] => [
        ...new Set(deeds.flatMap((deed) => [...deed[key], ...Object.keys(deed.end?.[key] ?? {})])),
      ];
      return { devices: all("devices"), files: all("files") };
    };
    const calls = stepsLeft(this).filter((step) => "tool" in step);
    return {
      changed: footprint(made.filter(({ isRead }) => !isRead)),
      read: footprint(made.filter(({ isRead }) => isRead)),
      ahead: {
        devices: [...new Set(calls.flatMap(({ devices }) => devices))],
        files: [...new Set(this.#calls.filesOf(calls.map(({ tool, args }) => ({ name: tool, args }))))],
      },
    };
  }

  /** Appends to the log. It never throws. */
  note(entry: NewEntry): Entry {
    if (entry.kind === "status") this.#status = { ...entry, at: this.parts.clock.now() };
    return this.log.append(entry).entry;
  }

  /** One call through the action path, logged, and never beside another of this task on one device. It never rejects. */
  perform(call: ToolCall, request: Performing = {}): Promise<Action> {
    return this.#calls.perform(call, request);
  }

  /** Closes the actions that the last run was cut off in, and tells of them. */
  recover(): void {
    this.loadedUptimeMs = this.parts.clock.uptimeMs();
    for (const { id: of, step, agent, summary, isRead } of this.isFinished
      ? []
      : this.deeds.filter(({ end }) => !end)) {
      const text = `Mote stopped while it was about to ${summary}. The outcome is unknown, and it is not repeated.`;
      const end = isRead
        ? { outcome: "failed" as const, text: "Mote stopped." }
        : { outcome: "unknown" as const, text };
      this.note({ kind: "action_end", of, step, agent, ...end, devices: {}, files: {} });
      if (!isRead) void this.parts.tell(this.author, `${titleOf(this)}: ${text}`);
    }
    if (this.isActive) void this.pause(SERVICE, "Mote had stopped.");
    const { isUntold, text = "" } = this.#loaded ?? {};
    if (this.#loaded && isUntold) void this.#tellOf(this.#loaded, text);
  }

  /** Runs it, if it is queued. */
  start(): void {
    if (this.status !== "queued" || this.#ending) return;
    const halt = new AbortController();
    this.#halt = halt;
    this.note({ kind: "status", status: entriesOf(this.entries, "plan").length > 0 ? "running" : "planning" });
    this.#run = this.#run
      .then(() => this.#calls.settled())
      .then(async () => (await import("./run.js")).runTask(this, halt.signal))
      .catch(messageOf)
      .then((problem) => {
        if (!halt.signal.aborted) void this.end(problem === undefined ? "completed" : "failed", problem ?? "");
      });
  }

  /** Moves on to a phase, unless it has been paused or ended meanwhile. */
  enter(status: Status): void {
    if (this.#halt && status !== this.status) this.note({ kind: "status", status });
  }

  /** It is paused at once. Resolves when the calls that were running have finished. A wait's time keeps passing. */
  async pause(holder: string, why: string): Promise<void> {
    if (this.isFinished || this.#ending) return;
    if (this.log.isFull) return void (await this.end("failed", "Its log is full."));
    this.#interrupt();
    const holds = [...new Set([...this.holds, holder])];
    if (holds.length > this.holds.length) this.note({ kind: "status", status: "paused", holds, text: why });
    await this.#quiet();
  }

  /** Lifts one hold, or with no holder all of them. With none left it is queued. */
  resume(holder: string | undefined, why: string): void {
    const holds = this.holds.filter((each) => holder !== undefined && each !== holder);
    if (holds.length === this.holds.length || this.#ending) return;
    this.note({
      kind: "status",
      text: why,
      ...(holds.length > 0 ? { status: "paused", holds } : { status: "queued" }),
    });
  }

  /** Makes a paused task begin its plan anew when it is resumed. */
  restart(why: string): void {
    if (this.status === "paused") this.note({ kind: "restart", text: why });
  }

  /** Stops its calls, takes its closing steps and ends it as cancelled. Gives the result, which says what is left on or open. */
  async terminate(why: string, manner?: Manner): Promise<string> {
    return this.isFinished ? `${titleOf(this)} is already ${this.status}.` : this.end("cancelled", why, manner);
  }

  /** Mote is stopping. A call that does not finish soon is cut off. */
  async stop(): Promise<void> {
    const paused = this.#ending ?? (this.isActive ? this.pause(SERVICE, "Mote is stopping.") : this.#quiet());
    await within<unknown>(this.parts.clock, STOP_WAIT_MS, paused);
    this.#calls.kill(new MoteError("cancelled", "Mote stopped."));
    await this.#calls.settled();
    await this.log.close();
  }

  /** Only the first ending counts. */
  end(
    status: "completed" | "failed" | "cancelled",
    why: string,
    { isQuiet, taken = [] }: Manner = {},
  ): Promise<string> {
    this.#ending ??= (async () => {
      this.#interrupt();
      this.#calls.kill(new MoteError("cancelled", "Its task was ended."));
      await this.#quiet();
      const isRolledBack = status === "failed" && this.config.rollback_on_failure;
      if (status !== "completed" && !isRolledBack) await this.steering.makeSafe(this, taken);
      const done = account(this, status, why);
      const mended = status === "failed" ? await this.steering.onFailure(this).catch(messageOf) : "";
      const text = [done, mended, status === "completed" ? "" : leftOpen(this, this.parts)].filter(Boolean).join(" ");
      const ending = this.note({ kind: "status", status, text, isUntold: !isQuiet || undefined });
      await this.log.stored();
      if (entriesOf(this.entries, "model").length > 0) await (await import("./cards.js")).settleCards(this);
      const told = [text, this.log.doubt].filter(Boolean).join(" ");
      if (!isQuiet) void this.#tellOf(ending, told);
      this.log.release();
      return told;
    })();
    return this.#ending;
  }

  async #tellOf(ending: Entry, text: string): Promise<void> {
    await this.parts.tell(this.author, text);
    this.log.amend(Object.assign(ending, { isUntold: undefined }));
  }

  #interrupt(): void {
    this.#halt?.abort(new MoteError("cancelled", "Its task was paused or ended."));
    this.#halt = undefined;
  }

  async #quiet(): Promise<void> {
    await this.#run;
    await this.#calls.settled();
  }
}
