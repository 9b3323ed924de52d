import { clip, listOf, MoteError } from "../../src/api/index.js";
import { UNDO_BYTES_MAX, WHOLE_BYTES_MAX } from "./text-file.js";

const LINES_NAMED_MAX = 8;

export interface Edit {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

/** Models write "\n" whatever the file has, so both strings get its line ending. Spelled-out "\r"s are taken as meant. */
function inEndingsOf(text: string, { old_string, new_string }: Edit): [old: string, fresh: string] {
  const usual = text.match(/\r\n?|\n/)?.[0] ?? "\n";
  const spellings = [usual, "\n", "\r\n"].map((ending): [string, string] => [
    old_string.replace(/\r?\n/g, ending),
    new_string.replace(/\r?\n/g, ending),
  ]);
  if (old_string.includes("\r")) spellings.unshift([old_string, new_string]);
  return spellings.find(([old]) => text.includes(old)) ?? [old_string, new_string];
}

/** The lines on which the first few matches start, overlapping ones too. */
function linesOf(text: string, old: string): string {
  const lines = new Set<string>();
  for (let at = text.indexOf(old), n = 0; at !== -1 && n < LINES_NAMED_MAX; at = text.indexOf(old, at + 1), n++) {
    lines.add(String(text.slice(0, at).split("\n").length));
  }
  return `${lines.size === 1 ? "line" : "lines"} ${listOf([...lines])}`;
}

function faultOf(text: string, old: string, count: number, { replace_all }: Edit): string | undefined {
  if (count === 0) {
    const start = old.trim().split(/\r?\n/, 1)[0]?.trim();
    const hint = start && text.includes(start) ? ` Its start is on ${linesOf(text, start)}.` : "";
    return `was not found.${hint} Read the file and copy the text exactly`;
  }
  if (replace_all || text.indexOf(old) === text.lastIndexOf(old)) return undefined;
  const where = `${count > LINES_NAMED_MAX ? "first " : ""}on ${linesOf(text, old)}`;
  return `occurs ${Math.max(2, count)} times, ${where}. Include more of the text around it, or set replace_all`;
}

/** Applies edits in order, each to the result of the last. Throws unless every one of them fits. */
export function applyEdits(original: string, edits: Edit[]): { text: string; replaced: number } {
  let [text, replaced] = [original, 0];
  for (const [n, edit] of edits.entries()) {
    const [old, fresh] = inEndingsOf(text, edit);
    const pieces = text.split(old);
    const count = pieces.length - 1;
    const isTooLarge = text.length + count * (fresh.length - old.length) > WHOLE_BYTES_MAX;
    const fault = faultOf(text, old, count, edit) ?? (isTooLarge && "occurs so often that the file would pass 2 MB");
    if (fault) {
      const which = edits.length > 1 ? `in edit ${n + 1} of ${edits.length}, ` : "";
      throw new MoteError("invalid", `Nothing was changed: ${which}${JSON.stringify(clip(old, 60))} ${fault}.`);
    }
    text = pieces.join(fresh);
    replaced += count;
  }
  return { text, replaced };
}

/** One small edit that turns `after` back into `before`, and so spares what is changed elsewhere in the meantime. */
export function reverseEdit(before: string, after: string): Edit | undefined {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  for (let margin = 16; margin < UNDO_BYTES_MAX; margin *= 4) {
    const span = (text: string): string => text.slice(Math.max(0, head - margin), text.length - tail + margin);
    const edit = { old_string: span(after), new_string: span(before) };
    if (!edit.old_string || Buffer.byteLength(JSON.stringify(edit)) > UNDO_BYTES_MAX) return undefined;
    try {
      if (applyEdits(after, [edit]).text === before) return edit;
    } catch {
      // It matches twice, and a wider margin may tell the two apart.
    }
  }
  return undefined;
}
