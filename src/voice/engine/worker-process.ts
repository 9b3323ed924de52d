import { type ChildProcess, fork } from "node:child_process";
import * as z from "zod/mini";
import { MoteError, messageOf } from "../../kernel/errors.js";
import type { VoiceBase } from "../speech.js";
import { OUTPUTS, type Output, type Report, type Request, reportSchema } from "./protocol.js";

/** All that the worker inherits: no secret, and no NODE_OPTIONS such as a heap limit or a debugger port. */
const INHERITED = ["TMPDIR", "LD_LIBRARY_PATH"];

const LAST_WORDS_CHARS_MAX = 300;

const SIGNAL_HINTS: Record<string, string> = {
  SIGKILL: "If memory ran out, set STT_MODEL to a smaller model.",
  SIGILL: "This CPU lacks an instruction that sherpa-onnx uses: set STT and TTS to a server.",
};

/** One life of the speech process. Once it has stopped, for whatever reason, every request fails with that reason. */
export class WorkerProcess {
  readonly exited: Promise<void>;
  /** The files of each model that it holds. */
  readonly loaded = new Map<string, string>();
  readonly #child: ChildProcess;
  readonly #waiting = new Map<number, { resolve(report: Report): void; reject(error: Error): void }>();
  #lastId = 0;
  #stderr = "";
  #stopped: Error | undefined;

  constructor(
    path: string,
    private readonly base: VoiceBase,
    private readonly onCrash: (error: MoteError) => void,
  ) {
    this.#child = fork(path, [], {
      env: Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
      execArgv: [],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      // Out of the terminal's process group, Ctrl-C misses it.
      detached: true,
    });
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-LAST_WORDS_CHARS_MAX);
    });
    this.#child.on("message", (message) => {
      const { data: report } = reportSchema.safeParse(message);
      if (report) this.#waiting.get(report.id)?.resolve(report);
      else this.#crash("sent a message that this version of Mote does not know. Restart Mote.");
    });
    this.#child.on("error", (error) => this.#crash(`could not start: ${messageOf(error)}. Run \`mote doctor\`.`));
    this.exited = new Promise((resolve) => {
      this.#child.once("close", (status, signal) => {
        const hint = SIGNAL_HINTS[signal ?? ""] ?? "It starts again at the next use.";
        const lastWords = this.#stderr.replace(/\s+/g, " ").trim();
        const ending = signal ?? `exit status ${status}`;
        this.#crash(`ended with ${ending}${lastWords && ` (${lastWords})`}. ${hint}`);
        resolve();
      });
    });
  }

  get isAlive(): boolean {
    return !this.#stopped;
  }

  async ask<Asked extends Request>(request: Asked): Promise<Output<Asked["type"]>> {
    if (this.#stopped) throw this.#stopped;
    const { clock, config } = this.base;
    const id = ++this.#lastId;
    const limitS = config.SPEECH_TIMEOUT_S;
    const disarm = clock.after(limitS * 1000, () =>
      this.#crash(`gave no answer for ${limitS} s. Try again, or raise SPEECH_TIMEOUT_S.`, "timeout"),
    );
    const { output, fault } = await new Promise<Report>((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      // A send fails only when the process is ending, and `close` says why.
      this.#child.send({ id, request }, () => {});
    }).finally(() => {
      disarm();
      this.#waiting.delete(id);
    });
    if (fault === undefined) return z.parse(OUTPUTS[request.type], output) as Output<Asked["type"]>;
    // Native state cannot be trusted after a failure.
    this.#crash(`failed: ${fault.replace(/\.?\s*$/, ".")}`);
    throw this.#stopped;
  }

  /** Kills the process, which has nothing to save. What it was doing fails with `reason`. */
  stop(reason: Error): Promise<void> {
    this.#stopped ??= reason;
    this.#child.kill("SIGKILL");
    for (const { reject } of this.#waiting.values()) reject(this.#stopped);
    return this.exited;
  }

  #crash(fault: string, code: "unavailable" | "timeout" = "unavailable"): void {
    if (this.#stopped) return;
    const error = new MoteError(code, `The speech engine ${fault}`);
    void this.stop(error);
    this.onCrash(error);
  }
}
