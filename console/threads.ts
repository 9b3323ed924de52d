/** The chats that this page has open. They live outside the view, so that a turn goes on while another is shown. */
import type { Chat, OutFrame } from "../src/web/routes/schemas.js";
import { api, messageOf, stream } from "./api.js";
import { remembered, Store } from "./store.js";

const LINES_MAX = 400;
const THREADS_MAX = 32;

export interface Line {
  kind: "user" | "assistant" | "tool" | "notice" | "error";
  text: string;
  tool?: string;
  /** A call's outcome, or the tier that answered. */
  mark?: string;
}

export interface Thread {
  lines: Line[];
  question?: Chat["question"];
  /** The turn that this page is following: its reply so far, and what it waits for. */
  live?: { text: string; status?: string };
  /** A turn is running whose frames do not come here. */
  isRunning?: boolean;
  /** When the last stored message that `lines` accounts for was said. Absent until the history is read. */
  seenAt?: number;
}

export const newChatId = (): string => `c${Date.now().toString(36)}`;
export const currentChat = remembered("chat", newChatId());
export const threads = new Store(new Map<string, Thread>());

export const threadOf = (id: string): Thread => threads.value.get(id) ?? { lines: [] };

function update(id: string, change: Partial<Thread>, ...added: Line[]): void {
  const thread = { ...threadOf(id), ...change };
  const lines = [...thread.lines, ...added].slice(-LINES_MAX);
  const others = [...threads.value].filter(([other]) => other !== id).slice(1 - THREADS_MAX);
  threads.set(new Map(others).set(id, { ...thread, lines }));
}

export const addNotice = (id: string, text: string): void => update(id, {}, { kind: "notice", text });

/** Takes up the stored history if it has moved on, unless that was by a turn that was followed here. */
export async function refresh(id: string, wasFollowed = false): Promise<void> {
  const { messages, question, isRunning } = await api<Chat>("GET", `chats/${id}`);
  const [old, seenAt] = [threadOf(id), messages.at(-1)?.at ?? 0];
  if (old.live) return;
  const stored = messages.flatMap(({ role, content, name, outcome, tier }) =>
    content ? { kind: role, text: content, tool: name, mark: outcome ?? tier } : [],
  );
  const unread = old.seenAt === undefined ? old.lines.filter(({ kind }) => kind === "notice") : [];
  const isKnown = wasFollowed || seenAt === old.seenAt;
  update(id, { question, isRunning, seenAt, lines: isKnown ? old.lines : [...stored, ...unread] });
}

/** Shows each frame, and gives the last line. Undefined if the stream ends before the turn does. */
async function follow(id: string, content: string): Promise<Line | undefined> {
  let text = "";
  for await (const [, frame] of stream<OutFrame>("chat", { content, chat_id: id })) {
    if (!frame) continue;
    if (frame.type === "response") return { kind: "assistant", text: frame.content, mark: frame.tier };
    if (frame.type === "error") return { kind: frame.code === "cancelled" ? "notice" : "error", text: frame.content };
    if (frame.type === "delta") text += frame.content;
    const calls: Line[] =
      frame.type === "tool" ? [{ kind: "tool", text: frame.content, tool: frame.tool, mark: frame.outcome }] : [];
    update(id, { live: { text, status: frame.type === "status" ? frame.content : undefined } }, ...calls);
  }
}

export async function say(id: string, content: string): Promise<void> {
  update(id, { live: { text: "" }, question: undefined }, { kind: "user", text: content });
  const last = await follow(id, content).catch((error): Line => ({ kind: "error", text: messageOf(error) }));
  update(
    id,
    { live: undefined },
    last ?? { kind: "error", text: "The link to Mote broke before it answered. It may still have acted." },
  );
  await refresh(id, !!last).catch(() => {});
}
