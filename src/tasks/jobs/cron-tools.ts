/** The three tools that skills written for openvela call, on the same jobs. */
import * as z from "zod/mini";
import { parseJson } from "../../kernel/json.js";
import { defineTool, type Tool } from "../../toolbox/tool.js";
import { seconds } from "../../understand/later/forms.js";
import { refusal } from "../time/words.js";
import { Account } from "./account.js";
import type { Desk } from "./desk.js";
import { type AddInput, draft, nameInput } from "./draft.js";
import { pending } from "./find.js";
import { assessAdding, cancel, keep } from "./keeping.js";
import type { Runner } from "./runner.js";
import { onceAt } from "./timing.js";

const cronInput = z.object({
  name: nameInput,
  schedule_type: z.enum(["every", "at"]),
  message: z.string().check(z.trim(), z.maxLength(2000)),
  interval_s: z.optional(z.union([z.literal(0), seconds])),
  at_epoch: z.optional(z.number().check(z.minimum(0), z.maximum(1e11, "expected seconds, not milliseconds"))),
  channel: z.optional(z.string()),
  chat_id: z.optional(z.union([z.string(), z.number()])),
  action: z.optional(z.string()),
  action_args: z.optional(z.unknown()),
});

function asSchedule(input: z.infer<typeof cronInput>): AddInput {
  const { name, schedule_type, message, interval_s, at_epoch, action, action_args = {} } = input;
  const amount = schedule_type === "every" ? interval_s : at_epoch;
  if (!amount)
    throw refusal("cronLacks", { type: schedule_type, field: schedule_type === "every" ? "interval_s" : "at_epoch" });
  const args = (typeof action_args === "string" && parseJson(action_args)) || action_args;
  const when = schedule_type === "every" ? { every_s: amount } : onceAt(amount * 1000);
  return { name, when, steps: [...(action ? [{ tool: action, args }] : []), { say: message }] };
}

export function cronTools(desk: Desk, runner: Runner): Tool[] {
  const traits = { role: "member", speaks: true, keywords: [] } satisfies Partial<Tool>;
  const add = defineTool({
    ...traits,
    name: "cron_add",
    description: "Like schedule_add.",
    input: cronInput,
    effect: "act",
    needs: ({ action }) => (action ? [action] : []),
    assess: (input, { caller }) => assessAdding(draft(asSchedule(input), caller, desk), caller, desk),
    run(input, { caller }) {
      const drafted = draft(asSchedule(input), caller, desk);
      const { text, undo } = keep(drafted, desk, runner);
      const account = new Account(desk);
      const isElsewhere =
        (input.channel ?? caller.channel) !== caller.channel || String(input.chat_id ?? caller.chat) !== caller.chat;
      const line = undo?.length ? account.sentence("withId", { line: text, id: drafted.job.id }) : text;
      return { text: isElsewhere ? `${line} ${account.sentence("toThisChat")}` : line, undo };
    },
  });

  const list = defineTool({
    ...traits,
    name: "cron_list",
    description: "Like schedule_list, with ids.",
    input: z.object({}),
    effect: "read",
    run(_input, { caller }) {
      const account = new Account(desk);
      const lines = pending(desk, caller).map(
        (job) => `${job.id} ${job.name ? `"${job.name}" ` : ""}${account.status(job)}`,
      );
      return lines.join("\n") || account.sentence("nothing");
    },
  });

  const remove = defineTool({
    ...traits,
    name: "cron_remove",
    description: "Like schedule_cancel, by id.",
    input: z.object({
      job_id: z.string().check(z.trim(), z.toLowerCase(), z.regex(/^[\da-f]{8}$/, "expected 8 hex digits")),
    }),
    effect: "act",
    run({ job_id }, { caller }) {
      const jobs = pending(desk, caller).filter(({ id }) => id === job_id);
      if (jobs.length === 0) throw refusal("noSuchId", { id: job_id }, "not_found");
      return cancel(jobs, caller, desk, runner);
    },
  });

  return [add, list, remove];
}
