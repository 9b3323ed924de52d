import { join } from "node:path";
import { clearScreenDown, createInterface, cursorTo, moveCursor } from "node:readline";
import * as z from "zod/mini";
import { messageOf } from "../kernel/errors.js";
import type { FinalFrame, OutFrame } from "../kernel/frames.js";
import { StateFile } from "../kernel/storage/state-file.js";
import type { Chat, Client } from "./client.js";
import { print, printable, remark, stopSignal } from "./command.js";

const HISTORY_MAX = 200;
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

function openHistory(folder: string): StateFile<string[]> {
  const log = { debug: remark, info: remark, warn: remark, error: remark };
  return new StateFile(join(folder, "chat-history.json"), { version: 1, schema: z.array(z.string()) }, [], log).load();
}

/** Answers each line of stdin until it ends. On a terminal, with a prompt, line history and Ctrl-C. */
export async function chatUntilEnd(client: Client, chat: Chat, folder: string, stop = stopSignal()): Promise<number> {
  if (stop.aborted) return 1;
  const terminal = isInteractive();
  const stored = terminal ? openHistory(folder) : undefined;
  let history = [...(stored?.data ?? [])];
  const output = terminal ? stdout : undefined;
  const lines = createInterface({ input: stdin, output, terminal, history, historySize: HISTORY_MAX, prompt: "> " });
  let isBusy = false;
  let isOpen = true;
  const prompt = (): void => void (terminal && isOpen && lines.prompt(true));
  lines.on("close", () => (isOpen = false));
  lines.on("history", (latest) => (history = latest));
  stop.addEventListener("abort", () => lines.close());
  lines.on("SIGINT", () => {
    if (isBusy) client.cancel(chat);
    else if (lines.line === "") lines.close();
    else for (const name of ["e", "u"]) lines.write("", { ctrl: true, name });
  });
  client.onFrame = ({ type, content }) => {
    if (type !== "notice") return;
    if (terminal) stdout.write("\r\x1b[K");
    print(content);
    prompt();
  };

  prompt();
  for await (const line of lines) {
    if (stop.aborted || /^\/(quit|exit)$/i.test(line.trim())) break;
    if (line.trim() !== "") {
      isBusy = true;
      const { unshown } = await converse(client, line, chat, terminal, stop);
      isBusy = false;
      print(unshown);
      if (!client.isOpen) return end(1);
    }
    prompt();
  }
  return end(stop.aborted ? 1 : 0);

  function end(status: number): number {
    lines.close();
    // A pipe that stays open would keep the process alive.
    stdin.destroy();
    if (terminal) stdout.write("\r\x1b[K");
    try {
      stored?.save(history);
    } catch (error) {
      remark(messageOf(error));
    }
    return status;
  }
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
