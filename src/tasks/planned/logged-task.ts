import { within } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import type { Caller, Scope } from "../../kernel/trust.js";
import type { ToolCall } from "../../toolbox/tool.js";
import type { Action } from "../../toolbox/toolbox.js";
import type { Author, TaskParts } from "../parts.js";
import { Calls } from "./calls.js";
import type { AgentConfig, Entry, EntryOf, NewEntry, PlanStep, Status } from "./format.js";
import type { TaskLog } from "./log.js";
import { account, leftOpen, titleOf } from "./report.js";
import { deedsOf, entriesOf, isActive, isFinal, stepsLeft } from "./state.js";
import type { Deed, Footprint, Performing, Steering, Task } from "./task.js";

/** The hold on a task while no service runs. */
export const SERVICE = "service";
const STOP_WAIT_MS = 2000;

function scopeOf({ tools, devices }: EntryOf<"submitted">["reach"]): Scope | undefined {
  if (!tools && !devices) return undefined;
  return {
    barsTool: (name) => (tools && !tools.includes(name) ? `Refused: this task may not use ${name}.` : undefined),
    barsDevices: (ids) =>
      devices && ids.some((id) => !devices.includes(id)) ? "Refused: this task may not use that device." : undefined,
  };
}

export class LoggedTask implements Task {
  readonly goal: string;
  readonly priority: number;
  readonly config: AgentConfig;
  readonly author: Author;
  readonly caller: Caller;
  readonly parent: Task["parent"];
  /** When each wait ends, by the id of its beginning. The wall clock is trusted only across a restart. */
  readonly waitsUntilUptimeMs = new Map<number, number>();
  /** Set if it was read from the disk, so that its devices may not be known yet. */
  loadedUptimeMs: number | undefined;
  readonly #calls: Calls;
  #status: Pick<EntryOf<"status">, "status" | "holds">;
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
    this.caller = { ...author, scope: scopeOf(submitted.reach), cause: `the task ${id} "${clip(goal, 60)}"` };
    this.#calls = new Calls(this, log, parts, () => this.#halt !== undefined);
    this.#status = entriesOf(log.entries, "status").at(-1) ?? { status: "queued" };
    if (this.isFinished) log.release();
  }

  get status(): Status {
    return this.#status.status;
  }

  get holds(): readonly string[] {
    return this.#status.holds ?? [];
  }

  get isActive(): boolean {
    return isActive(this.status);
  }

  get isFinished(): boolean {
    return isFinal(this.status);
  }

  get entries(): readonly Entry[] {
    return this.log.entries;
  }

  get steps(): readonly PlanStep[] {
    return this.entries.findLast((entry) => "steps" in entry)?.steps ?? [];
  }

  get deeds(): readonly Deed[] {
    return deedsOf(this.entries);
  }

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

  note(entry: NewEntry): Entry {
    if (entry.kind === "status") this.#status = entry;
    return this.log.append(entry).entry;
  }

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
  }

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

  async pause(holder: string, why: string): Promise<void> {
    if (this.isFinished || this.#ending) return;
    if (this.log.isFull) return void (await this.end("failed", "Its log is full."));
    this.#interrupt();
    const holds = [...new Set([...this.holds, holder])];
    if (holds.length > this.holds.length) this.note({ kind: "status", status: "paused", holds, text: why });
    await this.#quiet();
  }

  resume(holder: string | undefined, why: string): void {
    const holds = this.holds.filter((each) => holder !== undefined && each !== holder);
    if (holds.length === this.holds.length || this.#ending) return;
    this.note({
      kind: "status",
      text: why,
      ...(holds.length > 0 ? { status: "paused", holds } : { status: "queued" }),
    });
  }

  restart(why: string): void {
    if (this.status === "paused") this.note({ kind: "restart", text: why });
  }

  async terminate(why: string, isQuiet?: boolean): Promise<string> {
    return this.isFinished ? `${titleOf(this)} is already ${this.status}.` : this.end("cancelled", why, isQuiet);
  }

  /** Mote is stopping. A call that does not finish soon is cut off. */
  async stop(): Promise<void> {
    const paused = this.#ending ?? (this.isActive ? this.pause(SERVICE, "Mote is stopping.") : this.#quiet());
    await within<unknown>(this.parts.clock, STOP_WAIT_MS, paused);
    this.#calls.kill(new MoteError("cancelled", "Mote stopped."));
    await this.#calls.settled();
  }

  /** Only the first ending counts. */
  end(status: "completed" | "failed" | "cancelled", why: string, isQuiet = false): Promise<string> {
    this.#ending ??= (async () => {
      this.#interrupt();
      this.#calls.kill(new MoteError("cancelled", "Its task was ended."));
      await this.#quiet();
      const done = account(this, status, why);
      const mended = status === "failed" ? await this.steering.onFailure(this).catch(messageOf) : "";
      const text = [done, mended, status === "completed" ? "" : leftOpen(this, this.parts)].filter(Boolean).join(" ");
      this.note({ kind: "status", status, text });
      if (!isQuiet) void this.parts.tell(this.author, text);
      this.log.release();
      return text;
    })();
    return this.#ending;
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
