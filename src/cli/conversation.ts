import { clearScreenDown, createInterface, cursorTo, moveCursor } from "node:readline";
import type { FinalFrame, OutFrame } from "../kernel/frames.js";
import type { Chat, Client } from "./client.js";
import { printable, remark } from "./command.js";

const STATUS_GAP_MS = 5000;
const { stdin, stdout, stderr } = process;

export const isInteractive = (): boolean => Boolean(stdin.isTTY && stdout.isTTY);

/** A script would rather wait for a first download than be told to come back. */
export const PATIENT = { MODEL_WAIT_S: 3600 };

/** Shows a turn as it runs: progress on stderr and, on a terminal, the reply as it is written. */
class TurnView {
  #streamed = "";
  #hasStatusLine = false;
  #statusAtMs = Number.NEGATIVE_INFINITY;

  constructor(private readonly streams: boolean) {}

  show(frame: OutFrame): void {
    if (frame.type === "delta" && this.streams) this.#write(frame.content);
    if (frame.type === "status") this.#status(frame.content);
    if (frame.type === "notice") {
      this.clear();
      remark(frame.content);
    }
  }

  /** Takes back what was streamed. The final frame has the last word, and it can differ. */
  clear(): void {
    this.#clearStatus();
    if (this.#streamed === "") return;
    const rowsOf = (line: string): number => Math.max(1, Math.ceil(line.length / (stdout.columns || 80)));
    moveCursor(stdout, 0, 1 - this.#streamed.split("\n").reduce((rows, line) => rows + rowsOf(line), 0));
    cursorTo(stdout, 0);
    clearScreenDown(stdout);
    this.#streamed = "";
  }

  /** What is left to print of the final text. */
  remainder(content: string): string {
    const shown = this.#streamed.trimEnd();
    if (!content.startsWith(shown)) this.clear();
    this.#clearStatus();
    return this.#streamed === "" ? content : content.slice(this.#streamed.length);
  }

  #write(text: string): void {
    this.#clearStatus();
    this.#streamed += text;
    stdout.write(printable(text));
  }

  #status(text: string): void {
    if (stderr.isTTY) {
      this.clear();
      stderr.write(printable(text).slice(0, (stderr.columns || 80) - 1));
      this.#hasStatusLine = true;
    } else if (performance.now() - this.#statusAtMs >= STATUS_GAP_MS) {
      this.#statusAtMs = performance.now();
      remark(text);
    }
  }

  #clearStatus(): void {
    if (this.#hasStatusLine) stderr.write("\r\x1b[K");
    this.#hasStatusLine = false;
  }
}

/** Runs one turn, which `stop` cancels. `unshown` is the part of the reply that is not yet on the screen. */
export async function converse(
  client: Client,
  text: string,
  chat: Chat,
  streams: boolean,
  stop: AbortSignal,
): Promise<{ frame: FinalFrame; unshown: string }> {
  const view = new TurnView(streams);
  const cancel = (): void => client.cancel(chat);
  const before = client.onFrame;
  client.onFrame = (frame) => view.show(frame);
  stop.addEventListener("abort", cancel);
  const frame = await client.ask(text, chat);
  stop.removeEventListener("abort", cancel);
  client.onFrame = before;
  return { frame, unshown: view.remainder(frame.content) };
}

/** Asks one question on the terminal. An empty string if the user gives up. */
export function askLine(question: string, signal?: AbortSignal): Promise<string> {
  const lines = createInterface({ input: stdin, output: stderr, signal });
  return new Promise((resolve) => {
    lines.on("close", () => resolve(""));
    lines.question(printable(question), (answer) => {
      resolve(answer.trim());
      lines.close();
    });
  });
}
