import { DEVICE_SET } from "../../home/select.js";
import { isRecord } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import type { Action, Proposal } from "../../toolbox/action.js";
import type { ToolCall } from "../../toolbox/tool.js";
import type { TaskParts } from "../parts.js";
import type { TaskLog } from "./log.js";
import { deviceMark, digest, fileMark } from "./marks.js";
import { isAuthors } from "./state.js";
import { orderIn, shuts } from "./steering/orders.js";
import type { Deed, Performing, Task } from "./task.js";

const CALLS_MAX = 200;
const SUMMARY_CHARS_MAX = 300;

/** A device is the same whatever it is called. */
function keyOf({ name, args }: ToolCall, { input = args, devices = [] }: Partial<Proposal>): string {
  const isSelector = (key: string): boolean => name === DEVICE_SET && ["name", "area", "kind"].includes(key);
  const fields = isRecord(input) ? Object.entries(input).filter(([key]) => !isSelector(key)) : [input];
  return digest(JSON.stringify([name, devices.toSorted(), fields.sort()]));
}

/** A task's calls: each is on the disk before it runs, and none is made twice. */
export class Calls {
  readonly #running = new Map<Promise<Action>, string[]>();
  readonly #kill = new AbortController();

  constructor(
    private readonly task: Task,
    private readonly log: TaskLog,
    private readonly parts: TaskParts,
    private readonly mayAct: () => boolean,
  ) {}

  async perform(call: ToolCall, request: Performing): Promise<Action> {
    await this.parts.registry.update(call.name);
    const seen = this.#foresee(call, request);
    const { devices = [] } = seen;
    const ahead = [...this.#running].filter(([, held]) => held.some((id) => devices.includes(id)));
    const made = Promise.all(ahead.map(([other]) => other)).then(() => this.#make(call, seen, request));
    this.#running.set(made, devices);
    return made.finally(() => this.#running.delete(made));
  }

  async settled(): Promise<void> {
    await Promise.allSettled(this.#running.keys());
  }

  /** For good, except for calls that undo. */
  kill(reason: Error): void {
    this.#kill.abort(reason);
  }

  /** Why a call would be refused is left to the action path to say. */
  #foresee(call: ToolCall, { caller = this.task.caller }: Performing): Partial<Proposal> {
    try {
      return this.parts.toolbox.foresee(call, caller);
    } catch {
      return { tool: this.parts.registry.all().find(({ name }) => name === call.name) };
    }
  }

  async #make(call: ToolCall, seen: Partial<Proposal>, request: Performing): Promise<Action> {
    const { task, log, parts } = this;
    const { step, agent, undoes, ...asked } = request;
    const { name } = call;
    const refusal = (why: string): Action => ({ name, outcome: "refused", text: `Not done: ${why}` });
    const key = keyOf(call, seen);
    const isRead = (seen.tool?.effect ?? "read") === "read";
    // No limit and no full card may leave the water running, and shutting does no harm if a restart repeats it.
    const isSafe = name === DEVICE_SET && shuts(orderIn(seen.input));
    const isClosing = isSafe && isAuthors(task, step);
    const obstacle = undoes ? undefined : this.#obstacle(isClosing);
    if (obstacle) return refusal(obstacle);
    const earlier = undoes || isRead ? undefined : this.#earlier(key, step)?.end;
    if (earlier) {
      task.note({ kind: "note", step, agent, text: `Not repeated: entry ${earlier.of} made this call of ${name}.` });
      return { name, outcome: earlier.outcome, text: earlier.text, untrusted: earlier.untrusted };
    }

    const summary = clip(seen.summary ?? `call ${name}`, SUMMARY_CHARS_MAX);
    const [devices, files] = [seen.devices ?? [], this.filesOf([{ name, args: seen.input ?? call.args }])];
    const intent = { step, agent, tool: name, key, summary, isRead, devices, files, undoes };
    const { entry, stored } = log.append({ kind: "action_begin", ...intent });
    const problem = isRead ? undefined : await stored;
    const action =
      problem && !isSafe
        ? refusal(`a task's action must be logged first. ${problem}`)
        : await parts.toolbox.perform(call, {
            caller: task.caller,
            isEnding: isClosing || Boolean(undoes),
            notify: (content) => void parts.tell(task.author, content),
            ...asked,
            signal: undoes ? (asked.signal ?? new AbortController().signal) : this.#kill.signal,
          });
    this.#end(entry.id, action, { step, agent, devices, files });
    return action;
  }

  #end(
    of: number,
    action: Action,
    { step, agent, devices, files }: Pick<Deed, "step" | "agent" | "devices" | "files">,
  ): void {
    const { outcome, text, untrusted, undo } = action;
    const within = ({ inner = [] }: Action): Proposal[] =>
      inner.flatMap((each) => [each.proposal ?? [], within(each)].flat()).filter(({ tool }) => tool.effect !== "read");
    const inner = within(action);
    const ids = [...devices, ...inner.flatMap((each) => each.devices ?? [])];
    const paths = [...files, ...this.filesOf(inner.map(({ tool, input }) => ({ name: tool.name, args: input })))];
    this.task.note({
      ...{ kind: "action_end", of, step, agent, outcome, text, untrusted, undo },
      devices: Object.fromEntries(ids.map((id) => [id, deviceMark(id, this.parts)])),
      files: Object.fromEntries(paths.map((path) => [path, fileMark(path, this.parts)])),
    });
  }

  #obstacle(isExempt: boolean): string | undefined {
    const { config, deeds } = this.task;
    const { max_calls: most = CALLS_MAX } = config;
    if (!this.mayAct()) return "the task is not running.";
    if (isExempt) return undefined;
    if (this.log.isFull) return "the task's log is full. Split the work into smaller tasks.";
    return deeds.length >= most ? `the task has made its ${most} calls (agent_config.max_calls).` : undefined;
  }

  /** A plan may say the same thing twice. A step that is taken up again, or a model that plans anew, may not. */
  #earlier(key: string, step: string | undefined): Deed | undefined {
    const { task } = this;
    const last = (kind: string): number =>
      task.entries.findLast((entry) => entry.kind === kind && (entry.step ?? step) === step)?.id ?? 0;
    const [begun, replanned, restarted] = [last("step_begin"), last("replan"), last("restart")];
    return task.deeds.findLast((deed) => {
      const outcome = deed.end?.outcome;
      const isSame = deed.key === key || (deed.step === step && isAuthors(task, step));
      if (!isSame || deed.undoes || deed.isUndone || outcome === "refused") return false;
      if (outcome === "unknown") return deed.step === step || !isAuthors(task, step);
      const isPast = (deed.step === step && deed.id < begun) || (deed.id < replanned && !isAuthors(task, step));
      return isPast && deed.id > restarted;
    });
  }

  filesOf(calls: ToolCall[]): string[] {
    return calls.flatMap(({ name, args }) => {
      const { path } = isRecord(args) ? args : {};
      try {
        return typeof path === "string" && /file/.test(name) ? this.parts.workspace.nameOf(path) : [];
      } catch {
        return [];
      }
    });
  }
}
