import { type ChildProcess, fork } from "node:child_process";
import * as z from "zod/mini";
import type { Cancel, Clock } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import { ModelError } from "../model.js";
import { type Command, type Input, OPERATIONS, type Operation, type Output, reportSchema } from "./protocol.js";

/** All that the worker inherits: no secret, and no NODE_OPTIONS such as a heap limit or a debugger port. */
const INHERITED = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH"];
/** And for a GPU: where its drivers and their caches are, and which device to take. */
const OF_GPU =
  /^(CUDA|VK|GGML|MESA|__NV|__GL)_|^(NVIDIA_VISIBLE_DEVICES|DRI_PRIME|XDG_(RUNTIME_DIR|CACHE_HOME|(DATA|CONFIG)_(DIRS|HOME)))$/;

const PROCESS = "The local model's process";

const STDERR_CHARS_MAX = 16_384;
const LAST_WORDS_CHARS_MAX = 400;

/** Longer than one batch takes on a slow board. */
const CANCEL_GRACE_MS = 15_000;

const SIGNAL_HINTS: Record<string, string> = {
  SIGKILL: "That usually means that memory ran out: set LLM_LOCAL_MODEL to a smaller model.",
  SIGILL: "This CPU lacks an instruction that node-llama-cpp uses: set LLM_REMOTE_URL to use a model elsewhere.",
};

export interface WorkerOptions {
  path: string;
  clock: Clock;
  nodeFlags?: string[];
  usesGpu?: boolean;
  stallMs(): number;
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

/** One life of the model process. Once it has stopped, for whatever reason, every run fails with that reason. */
export class WorkerProcess {
  readonly exited: Promise<void>;
  readonly #runs = new Map<number, Run>();
  #lastId = 0;
  #stderr = "";
  #stopped: Error | undefined;
  /** A failure that the worker reported, kept until the rest of its stderr has arrived. */
  #fault: Pick<ModelError, "kind" | "message"> | undefined;

  private constructor(
    private readonly child: ChildProcess,
    private readonly options: WorkerOptions,
  ) {
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARS_MAX);
    });
    child.on("message", (message) => this.#receive(message));
    child.on("error", (error) => this.#fail(`could not start: ${messageOf(error)}. Run \`mote doctor\`.`));
    this.exited = new Promise((resolve) => {
      child.once("close", (code, signal) => {
        const hint = SIGNAL_HINTS[signal ?? ""] ?? "Run `mote doctor` if it happens again.";
        const { kind = "down", message = `${PROCESS} ended with ${signal ?? `exit status ${code}`}. ${hint}` } =
          this.#fault ?? {};
        void this.stop(new ModelError(kind, message + lastWords(this.#stderr)));
        resolve();
      });
    });
  }

  static spawn(options: WorkerOptions): WorkerProcess {
    const ofGpu = options.usesGpu ? Object.keys(process.env).filter((name) => OF_GPU.test(name)) : [];
    const child = fork(options.path, [], {
      env: Object.fromEntries([...INHERITED, ...ofGpu].map((name) => [name, process.env[name]])),
      execArgv: options.nodeFlags ?? [],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      // Bytes cross the socket as they are.
      serialization: "advanced",
      // Out of the terminal's process group, Ctrl-C misses it even before it has set its handler.
      detached: true,
    });
    return new WorkerProcess(child, options);
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  get alive(): boolean {
    return !this.#stopped;
  }

  async run<Name extends Operation>(
    operation: Name,
    input: Input<Name>,
    options: RunOptions = {},
  ): Promise<Output<Name>> {
    if (this.#stopped) throw this.#stopped;
    const { clock, stallMs } = this.options;
    const { signal, onText } = options;
    const id = ++this.#lastId;
    let disarm: Cancel | undefined;
    const allow = (ms: number, fault: string): void => {
      disarm?.();
      disarm = clock.after(ms, () => this.#fail(fault));
    };
    const progress = (text: string): void => {
      if (signal?.aborted) return;
      allow(stallMs(), `showed no progress for ${stallMs() / 1000} s. Try again, or raise LLM_LOCAL_STALL_S.`);
      if (text) onText?.(text);
    };
    const cancel = (): void => {
      this.#send({ type: "cancel", id });
      allow(Math.min(CANCEL_GRACE_MS, stallMs()), "ignored a cancel and was stopped.");
    };
    signal?.throwIfAborted();
    signal?.addEventListener("abort", cancel);
    try {
      const output = await new Promise((resolve, reject) => {
        this.#runs.set(id, { progress, resolve, reject });
        this.#send({ type: "run", id, operation, input });
        progress("");
      });
      return z.parse(OPERATIONS[operation].output, output) as Output<Name>;
    } finally {
      disarm?.();
      signal?.removeEventListener("abort", cancel);
      this.#runs.delete(id);
    }
  }

  /** Kills the process, which has nothing to save. What it was doing fails with `reason`. */
  stop(reason: Error = new ModelError("missing", "The local model was unloaded. Try again.")): Promise<void> {
    this.#stopped ??= reason;
    this.child.kill("SIGKILL");
    for (const run of this.#runs.values()) run.reject(this.#stopped);
    this.#runs.clear();
    return this.exited;
  }

  #fail(fault: string): void {
    void this.stop(new ModelError("down", `${PROCESS} ${fault}`));
  }

  #send(command: Command): void {
    // A send fails only when the process is ending, and `close` says why.
    this.child.send(command, () => {});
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
      else if (report.kind === "rejected") run?.reject(new ModelError(report.kind, report.message));
      else {
        // Native state cannot be trusted after a failure.
        this.#fault = report;
        this.child.kill("SIGKILL");
      }
    } catch (error) {
      // A listener that throws must not take the service down, nor leave the worker decoding for nobody.
      void this.stop(error instanceof Error ? error : undefined);
    }
  }
}

/** The end of a worker's stderr as a sentence, without the stack frames that would crowd out the cause. */
function lastWords(stderr: string): string {
  const lines = stderr.split("\n").filter((line) => !/^\s*(at |#?\d+:? +0x|\S+\[0x|-{5}|Node\.js v)/.test(line));
  const text = lines.join(" ").replace(/\s+/g, " ").trim().slice(-LAST_WORDS_CHARS_MAX);
  return text && ` Its last output: ${text}`;
}
