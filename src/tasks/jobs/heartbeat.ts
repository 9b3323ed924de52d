import { join } from "node:path";
import { messageOf } from "../../kernel/errors.js";
import { readUserText } from "../../kernel/storage/user-file.js";
import type { Author, TaskParts } from "../parts.js";
import { askUnattended } from "../steps.js";

export const OWNER: Author = { channel: "cli", sender: "owner", chat: "chat", role: "owner" };
const CALLER = {
  channel: "system",
  sender: "heartbeat",
  chat: "heartbeat",
  role: "owner",
  cause: "HEARTBEAT.md",
} as const;

const TEXT_CHARS_MAX = 4000;
const REQUEST = "Work through this checklist. If nothing needs doing or telling, reply with only HEARTBEAT_OK.";
const OK = /[*_`"]{0,8}HEARTBEAT\\?_OK[*_`".!]*/g;
/** What the loop adds when a request had a command in it and none was given. */
const UNCHANGED = "Nothing was changed.";
const TICKED = /^\s*(([-*+]|\d+[.)])\s*)?\[[xX✓✔]\]/;
const HEADING = /^\s*#/;

/** What the owner was last told, by data folder. */
const told = new Map<string, string>();

/** The file without comments and ticked items, or "" if that leaves only headings and marks. */
function openIn(text: string): string {
  const lines = text
    .replace(/<!--.*?(-->|$)/gs, "")
    .split(/\r\n?|\n/)
    .filter((line) => line.trim() !== "" && !TICKED.test(line));
  const isOpen = (line: string): boolean => !HEADING.test(line) && /[\p{L}]/u.test(line);
  return lines.some(isOpen) ? lines.join("\n") : "";
}

async function workThrough({ folder, bus, tell }: TaskParts): Promise<string> {
  const path = join(folder, "HEARTBEAT.md");
  const open = openIn(readUserText(path) ?? "");
  if (open === "") return "";
  if (open.length > TEXT_CHARS_MAX) return `${path} has more than ${TEXT_CHARS_MAX} characters open. Shorten it.`;
  const notify = (content: string): void => void tell(OWNER, content);
  const { text } = await askUnattended(`${REQUEST}\n\n${open}`, CALLER, { bus, notify });
  const rest = text.replace(OK, "").trim();
  return /[\p{L}\d]/u.test(rest) && rest !== UNCHANGED ? rest : "";
}

/** One look at HEARTBEAT.md. The owner hears what came of it, unless that is nothing or what they heard last. */
export async function beat(parts: TaskParts): Promise<void> {
  const news = await workThrough(parts).catch(messageOf);
  const isNew = news !== "" && news !== told.get(parts.folder);
  told.set(parts.folder, news);
  if (isNew) await parts.tell(OWNER, `Heartbeat: ${news}`);
}
