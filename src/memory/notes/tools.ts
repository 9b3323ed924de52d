import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import { defineTool, type Tool } from "../../toolbox/tool.js";
import { quotable } from "../search/relevance.js";
import { say } from "./language.js";
import { oneLine } from "./markdown.js";
import { namespaceOf, OWNERS } from "./namespace.js";
import { idOfNote } from "./note-file.js";
import type { Notes } from "./notes.js";

const TEXT_CHARS_MAX = 2000;
const FOUND_MAX = 5;
const LISTED_MAX = 10;
const TRAITS = { role: "member", speaks: true } as const;

const words = z.string().check(z.maxLength(TEXT_CHARS_MAX));
const flag = z.optional(z.boolean());
/** The reply has a full stop of its own. */
const quoted = ({ text }: { text: string }): { text: string } => ({ text: text.replace(/[.。]$/, "") });

/** Says too which of the caller's files could not be read, since the answer may have been in one. */
function withProblems(lines: readonly string[], notes: Notes, caller: Caller): string {
  return [...lines, ...notes.filesOf(caller).flatMap(({ problem }) => problem ?? [])].join("\n");
}

function rememberTool(notes: Notes): Tool {
  return defineTool({
    ...TRAITS,
    name: "memory_remember",
    description: "Keep one fact that the user gave. daily: in today's notes. shared: for the whole household.",
    input: z.strictObject({ text: words, daily: flag, shared: flag }),
    effect: "act",
    keywords: ["remember", "memorise", "memorize", "make a note", "keep in mind"],
    assess({ text, shared }, { caller }) {
      if (oneLine(text).replace(/[\s\-=*_|:>+.]/g, "") === "") throw new MoteError("invalid", "Say what to remember.");
      if (shared && namespaceOf(caller) !== OWNERS) throw new MoteError("refused", "Only the owner can share a note.");
      const summary = say(caller.language, shared ? "toShare" : "toKeep", { text: oneLine(text) });
      // Unlike a confirmation, an approval is also asked for when the call is left to a job.
      return { summary, wants: caller.isTainted ? "approval" : undefined };
    },
    run({ text: typed, daily, shared }, { caller }) {
      const { language } = caller;
      const text = oneLine(typed);
      const result = notes.remember({ text, daily, shared }, caller);
      if ("known" in result) return { text: say(language, "known", quoted(result.known)), undo: [] };
      const kept = say(language, shared ? "keptShared" : daily ? "keptToday" : "kept", quoted({ text }));
      return {
        text: [kept, ...result.replaced.map((note) => say(language, "replaced", quoted(note)))].join(" "),
        undo: [{ name: "memory_forget", args: { id: result.id, restore: true } }],
      };
    },
  });
}

function latest(notes: Notes, caller: Caller): string[] {
  const files = notes.filesOf(caller);
  const count = files.reduce((sum, file) => sum + file.count, 0);
  const ends = files.flatMap((file) =>
    Array.from({ length: Math.min(LISTED_MAX, file.count) }, (_, n) => file.at(file.count - 1 - n)),
  );
  const head = count > LISTED_MAX ? "latest" : ((["none", "one"] as const)[count] ?? "all");
  const shown = notes.shelf.newestFirst(ends).slice(0, LISTED_MAX);
  return [say(caller.language, head, { count }), ...shown.map(({ text }) => `- ${text}`)];
}

function recallTool(notes: Notes): Tool {
  return defineTool({
    ...TRAITS,
    name: "memory_recall",
    description: "Search the notes of what the user has told you. No query: the latest.",
    input: z.strictObject({ query: z.optional(words) }),
    effect: "read",
    keywords: ["recall", "remember", "my notes", "told you"],
    async run({ query }, { caller, signal }) {
      if (!query) return withProblems(latest(notes, caller), notes, caller);
      const found = quotable(await notes.recall(query, { caller, signal, count: FOUND_MAX }));
      const head = !found[0] ? ["nothing" as const] : found[0].isDoubtful ? ["closest" as const] : [];
      const lines = found.map(({ text, source }) => say(caller.language, "note", { text, day: source }));
      return withProblems([...head.map((key) => say(caller.language, key)), ...lines], notes, caller);
    },
  });
}

function forgetTool(notes: Notes): Tool {
  return defineTool({
    ...TRAITS,
    name: "memory_forget",
    description: "Forget a note for good, by its words or id. all: every note that fits.",
    input: z.strictObject({ query: z.optional(words), id: z.optional(words), all: flag, restore: flag }),
    // `restore` is for undoing, and no model is shown it.
    parameters: {
      type: "object",
      properties: { query: { type: "string" }, id: { type: "string" }, all: { type: "boolean" } },
    },
    effect: "act",
    keywords: ["forget", "delete the note"],
    assess(wanted, { caller }) {
      if (!wanted.query && !wanted.id && !wanted.all) throw new MoteError("invalid", "Say which note to forget.");
      const { notes: meant, isSure } = notes.meant(wanted, caller);
      const [first] = meant;
      if (!isSure || !first) return { summary: say(caller.language, "toLook") };
      const summary = say(caller.language, meant.length > 1 ? "toForgetMany" : "toForget", {
        ...quoted(first),
        count: meant.length,
      });
      return { summary, wants: caller.isTainted ? "approval" : wanted.all ? "confirmation" : undefined };
    },
    async run(wanted, { caller }) {
      const { language } = caller;
      const { notes: meant, isSure } = notes.meant(wanted, caller);
      const [first] = meant;
      if (!first || !isSure) {
        const choices = meant.slice(0, LISTED_MAX).map((note) => `- ${clip(note.text, 200)} (${idOfNote(note)})`);
        const text = withProblems([say(language, first ? "unsure" : "unfitting"), ...choices], notes, caller);
        return { text, outcome: "failed", undo: [] };
      }
      if (wanted.restore && wanted.id) {
        const back = notes.takeBack(first).filter(({ text }) => text !== first.text);
        return [
          say(language, "takenBack", quoted(first)),
          ...back.map((old) => say(language, "restored", quoted(old))),
        ].join(" ");
      }
      const holders = await notes.forget(meant, caller);
      const told = say(language, meant.length > 1 ? "forgotMany" : "forgot", { ...quoted(first), count: meant.length });
      return withProblems([told, ...holders.map((holder) => say(language, `stillIn_${holder}`))], notes, caller);
    },
  });
}

export const noteTools = (notes: Notes): Tool[] => [rememberTool(notes), recallTool(notes), forgetTool(notes)];
