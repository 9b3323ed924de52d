import { type ChildProcess, fork } from "node:child_process";
import type { Cancel, Clock } from "../clock.js";
import { messageOf } from "../errors.js";
import { type Command, type Fault, reportSchema } from "./protocol.js";

/** All that the worker inherits: no secret, and no NODE_OPTIONS such as a heap limit or a debugger port. */
const INHERITED = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH"];
/** And for a GPU: where its drivers and their caches are, and which device to take. */
const OF_GPU =
  /^(CUDA|VK|GGML|MESA|__NV|__GL)_|^(NVIDIA_VISIBLE_DEVICES|DRI_PRIME|XDG_(RUNTIME_DIR|CACHE_HOME|(DATA|CONFIG)_(DIRS|HOME)))$/;

const STDERR_CHARS_MAX = 16_384;
const LAST_WORDS_CHARS_MAX = 400;

/** Longer than one batch takes on a slow board. */
const CANCEL_GRACE_MS = 15_000;

/** How the faults of one sort of worker are told. */
export interface Trade {
  /** As it begins a sentence. */
  name: string;
  stallSetting: string;
  signalHints: Record<string, string>;
  errorOf(kind: Fault["kind"] | "stalled", message: string): Error;
}

interface WorkerOptions {
  path: string;
  clock: Clock;
  nodeFlags?: string[];
  usesGpu?: boolean;
  stallMs(): number;
  /** It has ended, and not because it was told to. */
  onCrash?(error: Error): void;
}

export interface RunOptions {
  /** Asks the worker to stop. The run still settles only when it has, or has been killed for not doing so. */
  signal?: AbortSignal;
  onText?(text: string): void;
}

interface Run {
  progress(text: string): void;
  resolve(output: unknown): void;
  reject(error: Error): void;
}

/** One life of a process that holds native code. Once it has stopped, every run fails with the reason. */
export abstract class Supervisor {
  readonly exited: Promise<void>;
  protected abstract readonly trade: Trade;
  readonly #child: ChildProcess;
  readonly #runs = new Map<number, Run>();
  #lastId = 0;
  #stderr = "";
  #stopped: Error | undefined;
  /** A failure that the worker reported, kept until the rest of its stderr has arrived. */
  #fault: Fault | undefined;

  constructor(private readonly options: WorkerOptions) {
    const child = spawn(options);
    this.#child = child;
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARS_MAX);
    });
    child.on("message", (message) => this.#receive(message));
    child.on("error", (error) => this.#fail(`could not start: ${messageOf(error)}. Run \`mote doctor\`.`));
    this.exited = new Promise((resolve) => {
      child.once("close", (code, signal) => {
        const { name, signalHints } = this.trade;
        const hint = signalHints[signal ?? ""] ?? "Run `mote doctor` if it happens again.";
        const { kind = "down", message = `${name} ended with ${signal ?? `exit status ${code}`}. ${hint}` } =
          this.#fault ?? {};
        this.#crash(this.trade.errorOf(kind, message + lastWords(this.#stderr)));
        resolve();
      });
    });
  }

  get isAlive(): boolean {
    return !this.#stopped;
  }

  protected async call(operation: string, input: unknown, options: RunOptions = {}): Promise<unknown> {
    if (this.#stopped) throw this.#stopped;
    const { clock, stallMs } = this.options;
    const { signal, onText } = options;
    const id = ++this.#lastId;
    let disarm: Cancel | undefined;
    const allow = (ms: number, fault: string): void => {
      disarm?.();
      disarm = clock.after(ms, () => this.#fail(fault, "stalled"));
    };
    const progress = (text: string): void => {
      if (signal?.aborted) return;
      allow(stallMs(), `showed no progress for ${stallMs() / 1000} s. Try again, or raise ${this.trade.stallSetting}.`);
      if (text) onText?.(text);
    };
    const cancel = (): void => {
      this.#send({ type: "cancel", id });
      allow(Math.min(CANCEL_GRACE_MS, stallMs()), "ignored a cancel and was stopped.");
    };
    signal?.throwIfAborted();
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#runs.set(id, { progress, resolve, reject });
        this.#send({ type: "run", id, operation, input });
        progress("");
      });
    } finally {
      disarm?.();
      signal?.removeEventListener("abort", cancel);
      this.#runs.delete(id);
    }
  }

  /** Kills the process, which has nothing to save. What it was doing fails with `reason`. */
  stop(reason: Error): Promise<void> {
    this.#stopped ??= reason;
    this.#child.kill("SIGKILL");
    for (const run of this.#runs.values()) run.reject(this.#stopped);
    this.#runs.clear();
    return this.exited;
  }

  #fail(fault: string, kind: "down" | "stalled" = "down"): void {
    this.#crash(this.trade.errorOf(kind, `${this.trade.name} ${fault}`));
  }

  #crash(error: Error): void {
    if (this.#stopped) return;
    void this.stop(error);
    this.options.onCrash?.(error);
  }

  #send(command: Command): void {
    // A send fails only when the process is ending, and `close` says why.
    this.#child.send(command, () => {});
  }

  #receive(message: unknown): void {
    const { data: report } = reportSchema.safeParse(message);
    if (!report) {
      this.#fail("sent a message that this version of Mote does not know. Restart Mote.");
      return;
    }
    const run = this.#runs.get(report.id);
    try {
      if (report.type === "progress") run?.progress(report.text);
      else if (report.type === "done") run?.resolve(report.output);
      else if (report.kind === "rejected") run?.reject(this.trade.errorOf(report.kind, report.message));
      else {
        // Native state cannot be trusted after a failure.
        this.#fault = report;
        this.#child.kill("SIGKILL");
      }
    } catch (error) {
      // A listener that throws must not take the service down, nor leave the worker decoding for nobody.
      this.#crash(error instanceof Error ? error : this.trade.errorOf("down", messageOf(error)));
    }
  }
}

function spawn({ path, nodeFlags = [], usesGpu }: WorkerOptions): ChildProcess {
  const ofGpu = usesGpu ? Object.keys(process.env).filter((name) => OF_GPU.test(name)) : [];
  return fork(path, [], {
    env: Object.fromEntries([...INHERITED, ...ofGpu].map((name) => [name, process.env[name]])),
    execArgv: nodeFlags,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    // Bytes cross the socket as they are.
    serialization: "advanced",
    // Out of the terminal's process group, Ctrl-C misses it even before it has set its handler.
    detached: true,
  });
}

/** The end of a worker's stderr as a sentence, without the stack frames that would crowd out the cause. */
function lastWords(stderr: string): string {
  const lines = stderr.split("\n").filter((line) => !/^\s*(at |#?\d+:? +0x|\S+\[0x|-{5}|Node\.js v)/.test(line));
  const text = lines.join(" ").replace(/\s+/g, " ").trim().slice(-LAST_WORDS_CHARS_MAX);
  return text && ` Its last output: ${text}`;
}
