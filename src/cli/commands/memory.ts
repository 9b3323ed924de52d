import * as z from "zod/mini";
import { calling } from "../agenda.js";
import { withClient } from "../client.js";
import { expectArgs, type Invocation, print, printJson, printTable, remark, subcommands } from "../command.js";

const text = z.string();
const listSchema = z.object({
  notes: z.array(z.looseObject({ id: text, text, namespace: text, source: text, day: text })),
  problems: z.array(text),
});

/** The notes of every namespace, or those that fit the words. */
async function show({ args, flags, inputs }: Invocation): Promise<number> {
  const query = args.join(" ") || undefined;
  const answer = await withClient(inputs, (client) => client.request("memory", { of: "notes", query }));
  const { notes, problems } = listSchema.parse(answer);
  const rows = notes.map((note) => [note.id, note.namespace, note.day, note.source, note.text]);
  if (flags.json) printJson(notes);
  else if (rows.length > 0) printTable([["ID", "WHOSE", "DAY", "SOURCE", "NOTE"], ...rows]);
  else print(query ? "No note fits that." : 'There are no notes. Add one with: mote memory add "TEXT"');
  for (const problem of problems) remark(problem);
  return problems.length > 0 ? 1 : 0;
}

export default subcommands(
  "memory",
  {
    list: show,
    add: calling("memory_remember", "mote memory add TEXT...", (words) => ({ text: words.join(" ") })),
    share: calling("memory_remember", "mote memory share TEXT...", (words) => ({
      text: words.join(" "),
      shared: true,
    })),
    search(invocation) {
      expectArgs(invocation.args, 1, Number.POSITIVE_INFINITY, "mote memory search WORDS...");
      return show(invocation);
    },
    forget: calling("memory_forget", "mote memory forget WORDS...|ID|all", (words) =>
      words.join(" ") === "all" ? { all: true } : { query: words.join(" ") },
    ),
  },
  { list: ["ls", "show"], add: ["remember"], search: ["recall", "find"], forget: ["rm", "remove", "delete"] },
);
