import { type Cancel, type Clock, MoteError, type Program, utf8Head, within } from "../../src/api/index.js";

const RING_BYTES = 64 * 1024;
const INPUT_BYTES_MAX = 64 * 1024;
/** After each burst of output the pipes rest, which holds a flood to 2.5 MB or 2,500 reads a second. */
const BURST_BYTES = 128 * 1024;
const READ_COST_BYTES = 1024;
const REST_MS = 50;
const TERM_GRACE_MS = 1000;
const WRITE_WAIT_MS = 250;
/** A timer cannot wait for more than 24 days. */
const TIMER_MS_MAX = 2 ** 31 - 1;

/** A program in the background, with the last of its output that nobody has read. */
export class Job {
  /** Worded to follow "Job 1". */
  state = "is running";
  /** Its exit status, or the signal that ended it. */
  status?: number | string;
  /** On the monotonic clock. */
  endedAtMs?: number;
  wasStopped = false;
  readonly ended: Promise<void>;
  #unread: Buffer = Buffer.alloc(0);
  #droppedBytes = 0;
  #burstBytes = 0;
  #cause?: string;
  #cancelLimit?: Cancel;

  constructor(
    readonly id: number,
    readonly command: string,
    private readonly program: Program,
    private readonly clock: Clock,
    limitS: number,
  ) {
    const { child } = program;
    child.stdin?.on("error", () => {});
    for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk: Buffer) => this.#keep(chunk));
    this.#limit(limitS * 1000, `was stopped after ${limitS} s (JOB_TIMEOUT_S)`);
    this.ended = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        this.#cancelLimit?.();
        this.status = code ?? String(signal);
        const end = signal ? `was ended by ${signal}` : `${code === 0 ? "finished" : "failed"} with status ${code}`;
        this.state = this.#cause ?? end;
        this.endedAtMs = clock.uptimeMs();
        resolve();
      });
    });
  }

  get isRunning(): boolean {
    return this.endedAtMs === undefined;
  }

  get unreadBytes(): number {
    return this.#unread.length;
  }

  /** The oldest unread output. A character that has not all arrived waits for the rest. */
  peek(bytesMax: number): Buffer {
    return !this.isRunning && this.unreadBytes <= bytesMax ? this.#unread : utf8Head(this.#unread, bytesMax);
  }

  take(bytesMax: number): { text: string; droppedBytes: number } {
    const [bytes, droppedBytes] = [this.peek(bytesMax), this.#droppedBytes];
    this.#unread = this.#unread.subarray(bytes.length);
    this.#droppedBytes = 0;
    return { text: bytes.toString(), droppedBytes };
  }

  /** Resolves to false if the text still waits for the program to read. */
  async write(text: string, closes: boolean): Promise<boolean> {
    const { stdin } = this.program.child;
    const closed = new MoteError("unavailable", `Job ${this.id} takes no more input.`);
    if (!stdin?.writable) throw closed;
    if (stdin.writableLength > 0 && stdin.writableLength + Buffer.byteLength(text) > INPUT_BYTES_MAX) {
      throw new MoteError("busy", `Job ${this.id} is not reading its input, so nothing was sent. Try again later.`);
    }
    const sent = new Promise<true>((resolve, reject) => {
      stdin.write(text, (error) => (error ? reject(closed) : resolve(true)));
    });
    if (closes) stdin.end();
    return (await within(this.clock, WRITE_WAIT_MS, sent)) ?? false;
  }

  stop(): Promise<void> {
    this.wasStopped = true;
    return this.#end("was stopped");
  }

  /** It gets a moment to tidy up. */
  async #end(cause: string): Promise<void> {
    const { child, kill } = this.program;
    if (child.pid && child.exitCode === null && child.signalCode === null) {
      this.#cause ??= cause;
      try {
        process.kill(-child.pid, "SIGTERM");
      } catch {
        // It has just ended, or has become another user's. Its state will tell which.
      }
    }
    await within(this.clock, TERM_GRACE_MS, this.ended);
    kill();
    await within(this.clock, 2 * TERM_GRACE_MS, this.ended);
  }

  #limit(leftMs: number, cause: string): void {
    const stepMs = Math.min(leftMs, TIMER_MS_MAX);
    const next = (): void => (leftMs > stepMs ? this.#limit(leftMs - stepMs, cause) : void this.#end(cause));
    this.#cancelLimit = this.clock.after(stepMs, next);
  }

  #keep(chunk: Buffer): void {
    const all = Buffer.concat([this.#unread, chunk]);
    let start = Math.max(0, all.length - RING_BYTES);
    for (let n = 0; start > 0 && n < 3 && ((all[start] ?? 0) & 0xc0) === 0x80; n++) start++;
    this.#unread = all.subarray(start);
    this.#droppedBytes += start;
    this.#burstBytes += Math.max(chunk.length, READ_COST_BYTES);
    if (this.#burstBytes < BURST_BYTES) return;
    this.#burstBytes = 0;
    const { stdout, stderr } = this.program.child;
    for (const stream of [stdout, stderr]) {
      stream?.pause();
      this.clock.after(REST_MS, () => stream?.resume());
    }
  }
}
