import { once } from "node:events";
import { existsSync } from "node:fs";
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { type Clock, within } from "../../kernel/clock.js";
import { MoteError } from "../../kernel/errors.js";
import { isRecord, parseJson } from "../../kernel/json.js";
import { type Program, startProgram } from "../../kernel/program.js";
import type { ProgramSpec } from "./config.js";
import type { Meter } from "./meter.js";

const NEWLINE = 0x0a;
const STDERR_KEPT_CHARS = 4096;
const UNREAD_BYTES_MAX = 4 * 1024 * 1024;
const EXIT_WAIT_MS = 500;

/** MCP over a child's stdin and stdout. The SDK's own transport would leave the child behind after `kill -9`. */
export class ProgramTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The end of what it wrote there. */
  stderr = "";
  /** Its last line on stdout that was not MCP. */
  stray = "";
  #starting: Promise<Program> | undefined;
  #closing: Promise<void> | undefined;
  #parts: Buffer[] = [];
  #lineBytes = 0;

  constructor(
    private readonly spec: ProgramSpec,
    private readonly clock: Clock,
    private readonly meter: Meter,
    private readonly onFault: (cause: string) => void,
  ) {}

  async start(): Promise<void> {
    const { line, env, cwd } = this.spec;
    if (!existsSync(cwd)) throw new MoteError("setting", `its cwd, ${cwd}, does not exist`);
    this.#starting = startProgram(line, { env, cwd, stdio: "pipe" });
    const { child } = await this.#starting;
    child.stdin?.on("error", () => {});
    child.stdout?.on("data", (chunk: Buffer) => this.#read(chunk) || child.stdout?.destroy());
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_KEPT_CHARS);
      if (!this.meter.admits(text.length)) child.stderr?.destroy();
    });
    child.on("exit", async (status, signal) => {
      // Its last words may still be in the pipes, which a daemon of its own could also hold open for ever.
      await within(this.clock, EXIT_WAIT_MS, once(child, "close"));
      if (!this.#closing) this.onFault(signal ? `it was ended by ${signal}` : `it exited with status ${status}`);
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const stdin = (await this.#starting)?.child.stdin;
    if (stdin && stdin.writableLength > UNREAD_BYTES_MAX) this.onFault("it does not read its input");
    else stdin?.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  /** Asks by closing its input, then by SIGTERM, and then insists. */
  async #stop(): Promise<void> {
    const program = await this.#starting?.catch(() => undefined);
    this.onclose?.();
    if (!program) return;
    const { child, kill } = program;
    for (const ask of [() => child.stdin?.end(), () => child.kill()]) {
      if (child.exitCode !== null || child.signalCode !== null) break;
      ask();
      await within(this.clock, EXIT_WAIT_MS, once(child, "exit"));
    }
    kill();
    for (const stream of child.stdio) stream?.destroy();
  }

  /** False once it is too much. */
  #read(chunk: Buffer): boolean {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, start) + 1;
      const part = chunk.subarray(start, end || undefined);
      start += part.length;
      this.#parts.push(part);
      this.#lineBytes += part.length;
      if (!this.meter.admits(part.length, end ? 1 : 0, this.#lineBytes)) return false;
      if (end) this.#deliver(Buffer.concat(this.#parts.splice(0)).toString().trim());
    }
    return true;
  }

  #deliver(line: string): void {
    this.#lineBytes = 0;
    const json = parseJson(line);
    // Some servers write `"error": null` beside a result.
    const message = Object.fromEntries(
      Object.entries(isRecord(json) ? json : {}).filter(([, value]) => value !== null),
    );
    try {
      if (line) this.onmessage?.(parseJSONRPCMessage(message));
    } catch {
      // Many servers print a banner, and work all the same. But no second reply will follow a broken one.
      this.stray = line.slice(0, STDERR_KEPT_CHARS);
      const isReply = message.jsonrpc && typeof message.id === "number" && !message.method;
      if (isReply) this.onFault("it sent a malformed reply");
    }
  }
}
