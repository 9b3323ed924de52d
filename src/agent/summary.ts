import { jsonBytes } from "../kernel/json.js";
import { clip, squeeze } from "../kernel/text.js";
import { type Entry, type Notes, type Session, turnsOf } from "./session.js";

export const CHECKLIST = "checklist";

const REQUEST_CHARS_MAX = 160;
const OBSERVED_CHARS_MAX = 200;
const SHORTENED_CHARS_MAX = 200;
const SUMMARY_BYTES_MAX = 4096;
/** Of a session's size, for its summary and again for its checklist. */
const NOTE_SHARE = 1 / 8;

const brief = (text: string, charsMax: number): string => clip(squeeze(text), charsMax);

/**
 * A turn in one line, or in none. It takes nothing from a model or a stranger, and quotes a request only if nothing of
 * it is left to do, lest a model do that late.
 */
export function linesOf(turn: readonly Entry[]): string[] {
  const isSettled = turn.at(-1)?.isSettled;
  const deeds = turn.filter(({ undo }) => undo);
  const reads = isSettled ? turn.slice(turn.findLastIndex(({ message }) => message.role === "user")) : [];
  const observed = (deeds.length > 0 ? deeds : reads).flatMap(({ message, untrusted }) => {
    if (message.role !== "tool" || message.name === CHECKLIST) return [];
    return untrusted ? `${message.name} gave text from outside.` : message.content;
  });
  const [request] = turn;
  const parts = [
    isSettled &&
      request &&
      !request.untrusted &&
      `The user said: "${brief(request.message.content, REQUEST_CHARS_MAX)}"`,
    observed.length > 0 && `Observed then: ${brief(observed.join(" "), OBSERVED_CHARS_MAX)}`,
  ].filter(Boolean);
  return parts.length > 0 ? [`- ${parts.join(" ")}`] : [];
}

/** The chat's latest checklist, while a step of it is open. */
export function checklistOf(entries: readonly Entry[], notes: Notes): string | undefined {
  const isList = ({ message }: Entry): boolean =>
    message.role === "tool" && message.name === CHECKLIST && message.content.startsWith("Checklist");
  const latest = entries.findLast(isList)?.message.content ?? notes.checklist;
  return latest?.includes("[ ]") ? latest : undefined;
}

/** Folds a session's oldest `count` turns into its notes. `remarks` are further lines for the summary. */
export function foldTurns(session: Session, count: number, remarks: readonly string[] = []): void {
  const { notes } = session;
  const turns = turnsOf(session.entries);
  const old = turns.splice(0, count);
  const bytesMax = Math.min(SUMMARY_BYTES_MAX, session.bytesMax * NOTE_SHARE);
  const lines = [...(notes.summary ?? []), ...old.flatMap(linesOf), ...remarks];
  let left = bytesMax;
  const overflow = lines.findLastIndex((line) => {
    left -= Buffer.byteLength(JSON.stringify(line));
    return left < 0;
  });
  const checklist = checklistOf(old.flat(), notes);
  session.replace(turns.flat(), {
    ...notes,
    summary: lines.slice(overflow + 1),
    untrusted: notes.untrusted || old.flat().some(({ untrusted }) => untrusted) || undefined,
    checklist: checklist && clip(checklist, bytesMax),
  });
}

/** Keeps the newest turns that fill half of the cap, so that the file is rewritten only now and then. */
export function trim(session: Session): void {
  let bytes = 0;
  const overflow = turnsOf(session.entries).findLastIndex((turn, n, turns) => {
    bytes += jsonBytes(turn);
    return n < turns.length - 1 && bytes > session.bytesMax / 2;
  });
  foldTurns(session, overflow + 1);
  // A turn that waits for its answer is needed whole, whatever its size.
  if (session.question) return;
  if (session.isOverfull) session.replace(session.entries.map(shortened));
  if (session.isOverfull) foldTurns(session, Number.POSITIVE_INFINITY);
}

/** The request stays whole, since /retry sends it again. */
function shortened(entry: Entry): Entry {
  const { message } = entry;
  if (message.role === "user") return entry;
  return { ...entry, message: { ...message, content: clip(message.content, SHORTENED_CHARS_MAX) } };
}
