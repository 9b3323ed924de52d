import type { Cancel } from "./kernel/clock.js";
import { MoteError } from "./kernel/errors.js";
import type { Caller } from "./kernel/trust.js";
import type { Runtime } from "./runtime.js";
import type { Entry, TaskInput } from "./tasks/planned/format.js";
import type { TaskView } from "./tasks/planned/report.js";
import type { LogQuery, Tasks } from "./tasks/planned/tasks.js";

const PROGRAM: Caller = { channel: "api", sender: "owner", chat: "api", role: "owner" };

interface Consent {
  /** Says yes to the risky steps, which are otherwise refused. */
  approve?: boolean;
}

/** As an owner. Each rejects with a `MoteError` that gives the reason, and those that steer resolve to what they did. */
export interface TaskApi {
  submit(task: TaskInput, options?: Consent): Promise<TaskView>;
  list(): Promise<TaskView[]>;
  show(id: string): Promise<TaskView>;
  pause(id: string | string[]): Promise<string>;
  resume(id: string | string[]): Promise<string>;
  cancel(id: string | string[]): Promise<string>;
  rollback(id: string, to?: string | number, options?: Consent): Promise<string>;
  logs(id: string, query?: LogQuery): Promise<Entry[]>;
  /** Hears each new log entry of every task, until the function that it resolves to is called. */
  subscribe(listener: (entry: Entry, taskId: string) => void): Promise<Cancel>;
}

export function taskApi({ agenda }: Runtime, started: () => Promise<void>): TaskApi {
  const use = async <T>(work: (tasks: Tasks) => T | Promise<T>): Promise<T> => {
    await started();
    return work(await agenda.require("tasks"));
  };
  const call = (name: string, args: object, { approve = false }: Consent = {}): Promise<string> =>
    use(async (tasks) => {
      const { outcome, text } = await tasks.perform({ name, args }, PROGRAM, () => approve);
      if (outcome === "refused" || outcome === "failed") throw new MoteError("refused", text);
      return text;
    });
  return {
    submit: (task, { approve = false } = {}) =>
      use(async (tasks) => tasks.view(await tasks.submit(task, PROGRAM, () => approve))),
    list: () => use((tasks) => tasks.views()),
    show: (id) => use((tasks) => tasks.view(tasks.get(id, PROGRAM))),
    pause: (id) => call("task_pause", { id }),
    resume: (id) => call("task_resume", { id }),
    cancel: (id) => call("task_cancel", { id }),
    rollback: (id, to, options) => call("task_rollback", { id, to }, options),
    // Copies, since a task's log is also its state.
    logs: (id, query) => use((tasks) => structuredClone(tasks.logs(tasks.get(id, PROGRAM), query))),
    subscribe: (listener) => use((tasks) => tasks.subscribe((entry, { id }) => listener(structuredClone(entry), id))),
  };
}
