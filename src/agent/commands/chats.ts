import { randomUUID } from "node:crypto";
import type { Response } from "../../kernel/frames.js";
import { clip, counted } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import { asTyped } from "../commands.js";
import { closed, type Session, turnsOf } from "../session.js";
import { fileName, hashOf } from "../sessions.js";
import { type Invocation, say } from "./command.js";

const LISTED_MAX = 20;

interface Chat {
  name: string;
  /** The id that it goes on under, unless it was put aside. */
  id?: string;
  session: Session;
}

/** No chat's own file has a dot before its extension. */
const asidePrefix = ({ channel, sender }: Caller): string => `aside.${hashOf(JSON.stringify([channel, sender]))}.`;

const isEmpty = ({ entries, notes }: Session): boolean => entries.length === 0 && !notes.summary?.length;

/** The sender's other chats, latest first. A file is theirs only if its name has the hash that they would give it. */
function chatsOf({ turn, desk: { sessions } }: Invocation): Chat[] {
  const { caller } = turn.inbound;
  const prefix = asidePrefix(caller);
  const chats: Chat[] = [];
  for (const name of sessions.names(caller)) {
    const id = name.startsWith(prefix) ? undefined : name.slice(0, name.lastIndexOf("-"));
    if (id !== undefined && fileName({ ...caller, chat: id }) !== name) continue;
    const session = sessions.peek(caller, name);
    if (!isEmpty(session) && chats.push({ name, id, session }) === LISTED_MAX) break;
  }
  return chats;
}

function titleOf({ entries }: Session): string {
  const first = asTyped(entries[0]?.message.content).replace(/\s+/g, " ");
  return `"${clip(first, 60)}" (${counted(turnsOf(entries).length, "turn")})`;
}

function putAside({ turn: { session, inbound }, desk }: Invocation): void {
  if (!isEmpty(session))
    desk.sessions.keep(inbound.caller, `${asidePrefix(inbound.caller)}${randomUUID()}.jsonl`, session);
}

export function newChat(invocation: Invocation): Response {
  const { session } = invocation.turn;
  putAside(invocation);
  // A chat that was told to stay local must not leave the board because it started again.
  session.replace([], { route: session.notes.route });
  return say("Started a new chat.");
}

export function listChats(invocation: Invocation): Response {
  const lines = chatsOf(invocation).map(({ id, session }, n) => {
    const date = new Date(session.entries.at(-1)?.at ?? 0).toString().slice(4, 21);
    return `${n + 1}. ${titleOf(session)}, ${date}, ${id === undefined ? "put aside" : `chat ${id}`}`;
  });
  if (lines.length === 0) return say("You have no other chats. /new puts this one aside.");
  return say([...lines, "Go on with one by its number, as in /load 1."].join("\n"));
}

export function loadChat(invocation: Invocation): Response {
  const { turn, desk, words } = invocation;
  const chats = chatsOf(invocation);
  const chat = (/^\d+$/.test(words) && chats[Number(words) - 1]) || chats.find(({ id }) => id === words);
  if (!chat) return say("There is no such chat. Give a number or a chat's id from /sessions, as in /load 1.");
  const { entries, notes } = chat.session;
  putAside(invocation);
  turn.session.replace(closed(entries), { ...notes, route: turn.session.notes.route ?? notes.route });
  if (chat.id === undefined) desk.sessions.remove(turn.inbound.caller, chat.name);
  return say(`Loaded ${titleOf(chat.session)}.${notes.plan ? " It is in plan mode." : ""}`);
}
