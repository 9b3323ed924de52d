import * as z from "zod/mini";
import { abortable } from "../../../kernel/clock.js";
import { listOf } from "../../../kernel/text.js";
import type { Caller } from "../../../kernel/trust.js";
import { defineTool, type Tool } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import { titleOf } from "../report.js";
import type { Task } from "../task.js";
import type { Tasks } from "../tasks.js";
import { ACTS, failed, forEach, type Result, whoIs } from "./batch.js";
import { changesOf } from "./orders.js";
import { pointOf } from "./point.js";
import { ROLLBACK } from "./rank.js";
import type { Asker } from "./rollback.js";
import { foresee, rollBack } from "./rollback.js";
import { describeSelection, type Selection, selector, steerable, steerableNow } from "./targets.js";
import { planUndoing, type Undo } from "./undoing.js";

const keyOf = ({ deed, call }: Undo): string => JSON.stringify([deed.id, call]);

async function pauseAndRollBack(
  task: Task,
  to: string | number | undefined,
  asker: Required<Asker>,
  parts: TaskParts,
): Promise<Result> {
  await abortable(task.pause(ROLLBACK, `Rolled back by ${whoIs(asker.caller)}.`), asker.signal);
  if (!task.isFinished && !task.holds.includes(ROLLBACK)) return failed(`${titleOf(task)} is ending. Ask again.`);
  const point = pointOf(task, to ?? "start", parts);
  const { text, isWhole, isUntrusted } = await rollBack(task, point, asker, parts);
  const next = task.isFinished ? "" : " It is paused: resume it to go on from there, or cancel it.";
  return { text: text + next, untrusted: isUntrusted, ...(isWhole ? {} : { outcome: "failed" }) };
}

export function rollbackTool(board: Tasks, parts: TaskParts): Tool {
  /** The undos that the owner's yes was for, by the input that was assessed. */
  const approved = new WeakMap<object, string[]>();
  const busy = new Set<Task>();
  const undosFor = ({ to = "start", ...selection }: Selection & { to?: string | number }, caller: Caller): Undo[] =>
    steerableNow(selection, caller, board).flatMap((task) => planUndoing(task, pointOf(task, to, parts), parts));
  const to = z.union([z.string().check(z.maxLength(64)), z.int()]);

  return defineTool({
    ...ACTS,
    name: "task_rollback",
    description: "Undo what a task did.",
    input: z.strictObject({
      ...selector,
      to: z.optional(to.check(z.describe("start, last_success, a log id or a time"))),
    }),
    keywords: ["rollback", "roll back"],
    needs: () => [
      ...new Set(
        board
          .list()
          .flatMap(changesOf)
          .flatMap(({ end }) => end?.undo?.map(({ name }) => name) ?? []),
      ),
    ],
    assess(input, { caller }) {
      const seen = undosFor(input, caller).flatMap((undo) => {
        const proposal = undo.obstacle ? undefined : foresee(undo.call, caller, parts);
        return proposal ? { undo, proposal } : [];
      });
      // Anyone else gets what needs no approval, and a list of the rest.
      const asked = seen.filter(({ proposal }) => caller.role === "owner" && parts.toolbox.wantsApproval(proposal));
      approved.set(
        input,
        asked.map(({ undo }) => keyOf(undo)),
      );
      const will = listOf([...new Set(asked.map(({ proposal }) => proposal.summary))]);
      return {
        summary: `roll back ${describeSelection(input)} to ${input.to ?? "the start"}${will && `, which will ${will}`}`,
        wants: will ? "approval" : undefined,
      };
    },
    async run(input, { caller, signal }) {
      const hasLeave = (undo: Undo): boolean => approved.get(input)?.includes(keyOf(undo)) ?? false;
      const one = async (task: Task): Promise<Result> => {
        if (busy.has(task)) return failed(`${titleOf(task)} is being rolled back already.`);
        busy.add(task);
        try {
          return await pauseAndRollBack(task, input.to, { caller, signal, hasLeave }, parts);
        } finally {
          busy.delete(task);
        }
      };
      // The newest first and one at a time, since it may have built on an older one's work.
      let last: Promise<unknown> = Promise.resolve();
      const inTurn = (task: Task): Promise<Result> => {
        const result = last.then(() => one(task));
        last = result;
        return result;
      };
      const age = (task: Task): number => board.list().indexOf(task);
      return forEach(() => steerable(input, caller, board).sort((a, b) => age(b) - age(a)), inTurn);
    },
  });
}
