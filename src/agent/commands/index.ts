import type { Response } from "../../kernel/frames.js";
import { clip, nearest } from "../../kernel/text.js";
import type { Desk } from "../agent.js";
import type { Turn } from "../turn.js";
import { daily, memory, news, note, remind, skill, time, translate, weather } from "./aliases.js";
import { listChats, loadChat, newChat } from "./chats.js";
import { type Invocation, say } from "./command.js";
import { execute, plan } from "./planning.js";
import { cost, init, model } from "./setup.js";
import { cancel, retry, rewind, undo } from "./turns.js";

type Command = [usage: string, help: string, run: (invocation: Invocation) => Response | Promise<Response>];

const COMMANDS: Command[] = [
  ["/help", "show this", () => say(help())],
  ["/new", "put this chat aside, where /load finds it, and start again", newChat],
  ["/retry", "run the last request again", retry],
  ["/undo", "take back the last request and reverse what it changed", undo],
  // The bus takes this one itself while a turn is running.
  ["/cancel", "stop what is running, drop an open question, or leave plan mode", cancel],
  ["/plan [request]", "work out a plan, and change nothing until /execute", plan],
  ["/execute", "carry out the latest plan", execute],
  [
    "/compact",
    "fold all but the last turn into a summary",
    async (call) => (await import("./compact.js")).compact(call),
  ],
  ["/rewind [N]", "drop the last N turns, and leave their effects", rewind],
  ["/sessions", "list your other chats", listChats],
  ["/load N", "go on with one of them", loadChat],
  ["/init", "write starters of SOUL.md and USER.md", init],
  ["/model [route]", "show the models, or pick one for this chat", model],
  ["/cost", "show tokens, cache hits and cost", cost],
  ["/time", "tell the time", time],
  ["/remind SECONDS TEXT", "say this after that long", remind],
  ["/note TEXT", "add this to today's notes", note],
  ["/memory [words]", "list your notes, or those about the words", memory],
  ["/weather [city]", "tell the weather", weather],
  ["/news [word]", "give the headlines", news],
  ["/skill [name [request]]", "list the skills, show one, or use it", skill],
  ["/translate TEXT", 'translate; begin with "to French:" to pick the language', translate],
  ["/daily", "give a briefing for the day", daily],
];

const nameOf = (text: string): string => text.split(/\s/, 1).join("").toLowerCase();

function help(): string {
  const lines = COMMANDS.map(([usage, help]) => `${usage.padEnd(24)} ${help}`);
  return ['Say what you want, such as "turn off the lights" or "is the door locked?".', ...lines].join("\n");
}

export async function runCommand(text: string, turn: Turn, desk: Desk): Promise<Response> {
  const name = nameOf(text);
  const [, , command] = COMMANDS.find(([usage]) => nameOf(usage) === name) ?? [];
  const run = (other: string): Promise<Response> => runCommand(other, turn, desk);
  if (command) return command({ turn, desk, text, words: text.slice(name.length).trim(), run });
  const [closest] = nearest(
    name,
    COMMANDS.map(([usage]) => nameOf(usage)),
  );
  return say(`There is no command ${clip(name, 40)}; the closest is ${closest}. See /help.`);
}
