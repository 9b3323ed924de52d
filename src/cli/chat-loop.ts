import { join } from "node:path";
import { createInterface } from "node:readline";
import * as z from "zod/mini";
import { messageOf } from "../kernel/errors.js";
import { StateFile } from "../kernel/storage/state-file.js";
import type { Chat, Client } from "./client.js";
import { print, remark, stopSignal } from "./command.js";
import { converse, isInteractive } from "./conversation.js";
import { Echo } from "./echo.js";

const HISTORY_MAX = 200;
const PROMPT = "> ";
const CLEAR_LINE = "\r\x1b[K";
const { stdin, stdout } = process;

interface Input {
  /** Asking for the next line says that the last one has been answered. */
  lines: AsyncIterable<string>;
  notify(text: string): void;
  /** Drops the lines typed so far, which may hold what Mote has been told to forget. */
  forget?(): void;
  close(): void;
}

function pipedInput(): Input {
  const lines = createInterface({ input: stdin, terminal: false });
  return { lines, notify: print, close: () => lines.close() };
}

export function openHistory(folder: string): StateFile<string[]> {
  const log = { debug: remark, info: remark, warn: remark, error: remark };
  return new StateFile(join(folder, "chat-history.json"), { version: 1, schema: z.array(z.string()) }, [], log).load();
}

/** A prompt with line history. What is typed during a turn shows after it, so that it cannot mix with the reply. */
function terminalInput(folder: string, cancelTurn: () => void): Input {
  const stored = openHistory(folder);
  const output = new Echo();
  let history = [...stored.data];
  const reader = createInterface({
    input: stdin,
    output,
    terminal: true,
    history,
    historySize: HISTORY_MAX,
    prompt: PROMPT,
  });
  const wasUnseen: boolean[] = [];
  let isOpen = true;
  const prompt = (): void => void (isOpen && reader.prompt(true));
  reader.on("line", () => wasUnseen.push(output.isMuted));
  reader.on("history", (latest) => (history = latest));
  reader.on("SIGINT", () => {
    if (output.isMuted) cancelTurn();
    else if (reader.line === "") reader.close();
    else for (const name of ["e", "u"]) reader.write("", { ctrl: true, name });
  });
  reader.on("close", () => {
    isOpen = false;
    if (!output.isMuted) stdout.write(CLEAR_LINE);
    try {
      stored.save(history);
    } catch (error) {
      remark(messageOf(error));
    }
  });
  async function* lines(): AsyncIterable<string> {
    prompt();
    for await (const line of reader) {
      if (wasUnseen.shift()) print(PROMPT + line);
      output.isMuted = true;
      yield line;
      output.isMuted = false;
      if (wasUnseen.length === 0) prompt();
    }
  }
  const notify = (text: string): void => {
    stdout.write(CLEAR_LINE);
    print(text);
    prompt();
  };
  const forget = (): void => void history.splice(0, history.length, ...openHistory(folder).data);
  return { lines: lines(), notify, forget, close: () => void (isOpen && reader.close()) };
}

/** Answers each line of stdin until it ends, and resolves to the exit status. */
export async function chatUntilEnd(client: Client, chat: Chat, folder: string, stop = stopSignal()): Promise<number> {
  // Before stdin is opened, whose first lines would be lost during the wait.
  client.onFrame = ({ type, content }) => void (type === "notice" && print(content));
  await client.listen(chat);
  if (stop.aborted) return 1;
  const input = isInteractive() ? terminalInput(folder, () => client.cancel(chat)) : pipedInput();
  stop.addEventListener("abort", input.close);
  client.onFrame = ({ type, content }) => void (type === "notice" && input.notify(content));
  for await (const line of input.lines) {
    if (stop.aborted || /^\/(quit|exit)$/i.test(line.trim())) break;
    if (line.trim() !== "") {
      const { frame, unshown } = await converse(client, line, chat, isInteractive(), stop);
      print(unshown);
      if (frame.type === "response" && frame.actions?.some(({ tool }) => tool === "memory_forget")) input.forget?.();
    }
    if (!client.isOpen) break;
  }
  input.close();
  // A pipe that stays open would keep the process alive.
  stdin.destroy();
  return stop.aborted || !client.isOpen ? 1 : 0;
}
