import type { Response } from "../../kernel/frames.js";
import { clip, counted, listOf } from "../../kernel/text.js";
import { asTyped, isCommand } from "../commands.js";
import { closed, type Entry, turnsOf } from "../session.js";
import { type Turn, wentWell } from "../turn.js";
import { type Invocation, say } from "./command.js";

const UNDO = "/undo";
const LAPSED = "This chat may have gone on with another agent, so nothing was done. Say the whole request.";
const EFFECTS_CHARS_MAX = 1000;

/** The chat's turns, less any /undo at the end that was refused or failed. */
function standingTurns({ session }: Turn): Entry[][] {
  const turns = turnsOf(session.entries);
  while (turns.at(-1)?.[0]?.message.content === UNDO) turns.pop();
  return turns;
}

export async function undo({ turn }: Invocation): Promise<Response> {
  if (turn.session.notes.plan) return say("Nothing changes in plan mode. Leave it with /cancel, then /undo.");
  const turns = standingTurns(turn);
  if (turns.length === 0) return say("There is nothing to undo.");
  const { borrowed, undo: effect, isLapsed } = turns.at(-1)?.at(-1) ?? {};
  if (isLapsed) return say(LAPSED);
  if (borrowed && effect) return say('The hub did that, and /undo works only on this board. Say "undo that".');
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
  const taken = `Took back "${clip(asTyped(last[0]?.message.content), 60)}".`;
  const effect = lasting.length > 0 ? `What ${listOf([...new Set(lasting)])} did cannot be undone.` : "";
  const response = turn.reply([taken, turn.results(), effect].filter(Boolean).join(" "), "command");
  turn.session.replace(closed(turns.flat()));
  return response;
}

export function retry({ turn, desk, run }: Invocation): Response | Promise<Response> {
  const turns = standingTurns(turn);
  const last = turns.at(-1) ?? [];
  if (!last[0]) return say("There is nothing to retry.");
  if (last[0].isLapsed) return say(LAPSED);
  // A turn that changed something stays, so that it can still be seen and undone.
  turn.session.replace((last.some(({ undo }) => undo) ? turns : turns.slice(0, -1)).flat());
  turn.isRetry = true;
  const { message, area } = last[0];
  return isCommand(message.content) ? run(message.content) : desk.ask(message.content, area);
}

export function rewind({ turn, words }: Invocation): Response {
  if (!/^([1-9]\d*)?$/.test(words)) return say("Say how many turns to drop, as in /rewind 2.");
  const { session } = turn;
  const turns = turnsOf(session.entries);
  const dropped = turns.splice(-Number(words || 1));
  if (dropped.length === 0) return say("There is nothing to rewind.");
  // A question that was open at that point must not open again, nor a plan outlive its turn.
  session.replace(closed(turns.flat()), { ...session.notes, plan: session.notes.plan && {} });
  const effects = dropped.flat().flatMap(({ message, undo }) => (undo?.length ? message.content : []));
  const lasting =
    effects.length > 0
      ? `These effects stay: ${clip(effects.join(" "), EFFECTS_CHARS_MAX)}`
      : "Nothing had been changed.";
  return say(`Dropped ${counted(dropped.length, "turn")}. ${lasting}`);
}

export function cancel({ turn }: Invocation): Response {
  const { session } = turn;
  if (session.notes.plan) {
    session.replace(closed(session.entries), { ...session.notes, plan: undefined });
    return say("Left plan mode. No step was carried out.");
  }
  if (!session.question) return say("There is nothing to cancel.");
  turn.begin("No.", { isAnswer: true });
  return turn.reply("Cancelled.", "command");
}
