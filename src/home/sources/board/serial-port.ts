import { closeSync, constants, openSync, writeSync } from "node:fs";
import { ReadStream } from "node:tty";
import { abortable, within } from "../../../kernel/clock.js";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import { type Part, type PartContext, repeating } from "./part.js";
import { fileFault, outputOf } from "./system.js";
import type { Wiring } from "./wiring.js";

const REOPEN_S = 2;
const LINE_CHARS_MAX = 512;
const UNREAD_MAX = 100;
const PARITY: Record<string, string[]> = { N: ["-parenb"], E: ["parenb", "-parodd"], O: ["parenb", "parodd"] };

interface PortListener {
  onLine(line: string): void;
  /** Called with the cause when the port is lost, and with nothing when it is open. */
  onLink?(problem?: string): void;
}

/** A serial port as lines of text. The event loop watches it, so no thread waits, and it is reopened when it returns. */
export class SerialPort implements Part {
  readonly listeners = new Set<PortListener>();
  readonly #retries: Part;
  #open: { fd: number; stream: ReadStream } | undefined;
  #problem = "It is not open yet.";
  #unread: string[] = [];
  #partial = "";
  #isStopped = false;

  constructor(
    readonly wiring: Wiring<"serial">,
    private readonly context: PartContext,
  ) {
    this.#retries = repeating(context.clock, async () => {
      if (!this.#open) await this.#connect().catch((error) => this.#lose(messageOf(error)));
      return REOPEN_S;
    });
  }

  start(): Promise<void> {
    return this.#retries.start();
  }

  stop(): void {
    this.#isStopped = true;
    this.#retries.stop();
    this.#close();
  }

  /** Its descriptor. Throws why there is none. */
  requireOpen(): number {
    if (this.#open) return this.#open.fd;
    throw new MoteError("unavailable", this.#problem);
  }

  write(line: string): void {
    const fd = this.requireOpen();
    const bytes = Buffer.from(line + this.wiring.newline);
    let written: number;
    try {
      written = writeSync(fd, bytes);
    } catch (error) {
      throw fileFault(this.wiring.path, error);
    }
    if (written < bytes.length) throw new MoteError("unavailable", `${this.wiring.path} took only part of the text.`);
  }

  /** Whether a line that `fits` arrives in time. */
  async hears(
    fits: (line: string) => boolean,
    waitMs: number,
    signal: AbortSignal = new AbortController().signal,
  ): Promise<boolean> {
    const listener: PortListener = { onLine() {} };
    const heard = new Promise<true>((resolve) => {
      listener.onLine = (line) => fits(line) && resolve(true);
    });
    this.listeners.add(listener);
    const waited = within(this.context.clock, waitMs, abortable(heard, signal));
    return (await waited.finally(() => this.listeners.delete(listener))) ?? false;
  }

  /** The lines that nobody has taken yet. With none it waits, and then takes even a line that has not ended. */
  async take(waitMs: number, signal: AbortSignal): Promise<string[]> {
    if (this.#unread.length === 0) {
      this.requireOpen();
      if (!(await this.hears(() => true, waitMs, signal))) return [printable(this.#partial)].filter(Boolean);
    }
    return this.#unread.splice(0);
  }

  async #connect(): Promise<void> {
    const { path, baud, format } = this.wiring;
    let fd: number;
    try {
      fd = openSync(path, constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
    } catch (error) {
      throw fileFault(path, error);
    }
    try {
      const [bits, parity = "N", stops] = format;
      const frame = [`cs${bits}`, ...(PARITY[parity] ?? []), stops === "2" ? "cstopb" : "-cstopb"];
      // Without -hupcl, the keeper's last word would reset an Arduino instead of reaching it.
      const modes = ["raw", "-echo", "clocal", "cread", "-crtscts", "-hupcl"];
      await outputOf(["stty", "-F", path, String(baud), ...modes, ...frame], "coreutils");
      if (this.#isStopped) return closeSync(fd);
      this.#open = { fd, stream: new ReadStream(fd) };
    } catch (error) {
      closeSync(fd);
      throw error;
    }
    const unplugged = (): void => this.#lose(`${path} was unplugged.`);
    this.#open.stream.setEncoding("utf8").on("data", (text: string) => this.#receive(text));
    this.#open.stream.on("end", unplugged).on("error", unplugged);
    this.context.fault();
    for (const listener of this.listeners) listener.onLink?.();
  }

  #receive(text: string): void {
    const lines = (this.#partial + text).split(/[\r\n]/);
    this.#partial = (lines.pop() ?? "").slice(0, LINE_CHARS_MAX);
    for (const line of lines.map(printable).filter(Boolean)) {
      if (this.#unread.push(line) > UNREAD_MAX) this.#unread.shift();
      for (const listener of this.listeners) listener.onLine(line);
    }
  }

  #lose(problem: string): void {
    this.#close();
    this.#problem = problem;
    this.context.fault(problem);
    for (const listener of this.listeners) listener.onLink?.(problem);
  }

  #close(): void {
    if (!this.#open) return;
    const { fd, stream } = this.#open;
    [this.#open, this.#partial] = [undefined, ""];
    stream.destroy();
    try {
      closeSync(fd);
    } catch {
      // Node reads through a descriptor of its own where it can open one, and otherwise has just closed this one.
    }
  }
}

function printable(line: string): string {
  return line
    .slice(0, LINE_CHARS_MAX)
    .replace(/\p{Cc}/gu, " ")
    .trim();
}
