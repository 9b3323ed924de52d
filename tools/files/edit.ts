import * as z from "zod/mini";
import { clip, counted, defineTool, MoteError, type Services, type Tool } from "../../src/api/index.js";
import { applyEdits, type Edit, reverseEdit } from "./replace.js";
import { restoring } from "./restore.js";
import { encode, pathField, readWhole, replaceFile, requireWritable } from "./text-file.js";

/** "" and " " both mean something here, which the explicit bound says. */
const anyText = z.optional(z.string().check(z.minLength(0)));
const replace_all = z.optional(z.boolean());
const edit = z.strictObject({ old_string: z.string().check(z.minLength(1)), new_string: z.string(), replace_all });
const input = z.strictObject({
  path: pathField,
  old_string: anyText,
  new_string: anyText,
  replace_all,
  edits: z.optional(z.array(edit).check(z.maxLength(64), z.describe("Several replacements, all or none"))),
});

function editsOf({ old_string, new_string, replace_all, edits = [] }: z.infer<typeof input>): Edit[] {
  if (old_string && new_string !== undefined) return [{ old_string, new_string, replace_all }, ...edits];
  if (!old_string && !new_string && edits.length > 0) return edits.map((each) => ({ replace_all, ...each }));
  throw new MoteError("invalid", "Give old_string and new_string, or a list of edits.");
}

function describe({ old_string, new_string, replace_all }: Edit): string {
  const [old, fresh] = [old_string, new_string].map((text) => JSON.stringify(clip(text, 80)));
  return `${replace_all ? "every " : ""}${old} with ${fresh}`;
}

export function editTool({ workspace, folder }: Services): Tool {
  return defineTool({
    name: "edit_file",
    description: "Replace exact text in a file in the workspace.",
    input,
    effect: "risky",
    speaks: true,
    keywords: ["edit", "replace", "substitute"],
    assess(call) {
      const edits = editsOf(call);
      // Tried first, so that nobody is asked to approve an edit that cannot be made.
      const { text, stats } = readWhole(workspace.resolve(call.path), call.path);
      requireWritable(stats, call.path);
      applyEdits(text, edits);
      const more = edits.length > 3 ? ` and make ${counted(edits.length - 3, "more edit")}` : "";
      return {
        summary: `replace ${edits.slice(0, 3).map(describe).join(", ")}${more} in ${JSON.stringify(call.path)}`,
      };
    },
    run(call) {
      const { path } = call;
      const real = workspace.resolve(path);
      const { text: before, encoding, stats } = readWhole(real, path);
      const { text, replaced } = applyEdits(before, editsOf(call));
      if (text === before) return { text: `${path} already reads that way.`, undo: [] };
      const reverse = reverseEdit(before, text);
      const undo = reverse ? [{ name: "edit_file", args: { path, ...reverse } }] : restoring(real, path, stats, folder);
      replaceFile(real, encode(text, encoding), stats);
      return { text: `Made ${counted(replaced, "replacement")} in ${path}.`, undo };
    },
  });
}
