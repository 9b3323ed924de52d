import type { Response } from "../kernel/frames.js";
import { clip, listOf, nearest } from "../kernel/text.js";
import { type Entry, turnsOf } from "./session.js";
import { type Turn, wentWell } from "./turn.js";

const UNDO = "/undo";

type Ask = (request: string, area: string | undefined) => Promise<Response>;

interface ChatCommand {
  help: string;
  run(turn: Turn, ask: Ask): Response | Promise<Response>;
}

/** A command's reply is not stored, so it never reaches a model. */
const say = (content: string): Response => ({ type: "response", content, tier: "command" });

/** The chat's turns, less any /undo at the end that was refused or failed. */
function standingTurns({ session }: Turn): Entry[][] {
  const turns = turnsOf(session.entries);
  while (turns.at(-1)?.[0]?.message.content === UNDO) turns.pop();
  return turns;
}

async function undo(turn: Turn): Promise<Response> {
  const turns = standingTurns(turn);
  if (turns.length === 0) return say("There is nothing to undo.");
  const calls = (turns.at(-1) ?? []).flatMap(({ undo }) => (Array.isArray(undo) ? undo : [])).reverse();
  turn.session.replace(turns.flat());
  turn.begin(UNDO);
  if (calls.length > 0) await turn.call(calls);
  return finishUndo(turn);
}

/** Ends an /undo, now or after its approval. The turn leaves the history only once its effects are gone. */
export function finishUndo(turn: Turn): Response {
  if (turn.isWaiting || !turn.actions.every(wentWell)) return turn.reply(turn.results(), "command");
  const turns = standingTurns(turn);
  const last = turns.pop() ?? [];
  const lasting = last.flatMap(({ message, undo }) =>
    message.role === "tool" && undo === "impossible" ? message.name : [],
  );
  const taken = `Took back "${clip(last[0]?.message.content ?? "", 60)}".`;
  const effect = lasting.length > 0 ? `What ${listOf([...new Set(lasting)])} did cannot be undone.` : "";
  const response = turn.reply([taken, turn.results(), effect].filter(Boolean).join(" "), "command");
  turn.session.replace(turns.flat());
  return response;
}

function retry(turn: Turn, ask: Ask): Response | Promise<Response> {
  const turns = standingTurns(turn);
  const last = turns.at(-1) ?? [];
  if (!last[0]) return say("There is nothing to retry.");
  // A turn that changed something stays, so that it can still be seen and undone.
  turn.session.replace((last.some(({ undo }) => undo) ? turns : turns.slice(0, -1)).flat());
  return ask(last[0].message.content, last[0].area);
}

function cancel(turn: Turn): Response {
  if (!turn.session.question) return say("There is nothing to cancel.");
  turn.begin("No.", true);
  return turn.reply("Cancelled.", "command");
}

const COMMANDS = new Map<string, ChatCommand>([
  ["/help", { help: "show this", run: () => say(help()) }],
  [
    "/new",
    {
      help: "forget this chat and start again",
      run({ session }) {
        session.replace([]);
        return say("Started a new chat.");
      },
    },
  ],
  ["/retry", { help: "run the last request again", run: retry }],
  [UNDO, { help: "take back the last request and reverse what it changed", run: undo }],
  // The bus takes this one itself while a turn is running.
  ["/cancel", { help: "stop what is running, or drop an open question", run: cancel }],
]);

function help(): string {
  const lines = [...COMMANDS].map(([name, command]) => `${name.padEnd(8)} ${command.help}`);
  return ['Say what you want, such as "turn off the lights" or "is the door locked?".', ...lines].join("\n");
}

export const isCommand = (text: string): boolean => /^\/[a-z]+(\s|$)/i.test(text);

export function runCommand(turn: Turn, ask: Ask): Response | Promise<Response> {
  const [name = ""] = turn.inbound.text.toLowerCase().split(/\s/, 1);
  const command = COMMANDS.get(name);
  if (command) return command.run(turn, ask);
  return say(`There is no command ${clip(name, 40)}; the closest is ${nearest(name, COMMANDS.keys())[0]}. See /help.`);
}
