import * as z from "zod/mini";
import { abortable } from "../../../kernel/clock.js";
import { messageOf } from "../../../kernel/errors.js";
import { listOf } from "../../../kernel/text.js";
import { type Caller, chatKey } from "../../../kernel/trust.js";
import { defineTool, type Tool, type ToolResult } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import { SERVICE } from "../logged-task.js";
import { leftOpen, titleOf } from "../report.js";
import type { Board, Task } from "../task.js";
import { spare } from "./impact.js";
import { deliver } from "./mail.js";
import { changesOf } from "./orders.js";
import { pointOf } from "./point.js";
import { ENDING, isImpactHold, orderOf, outranks, ROLLBACK, USER } from "./rank.js";
import { foresee, rollBack } from "./rollback.js";
import { describeSelection, type Selection, selected, selector, steerable, steerableNow } from "./targets.js";
import { planUndoing, type Undo } from "./undoing.js";

const ACTS = { effect: "act", role: "member", speaks: true } as const;
const MAIL_CHARS_MAX = 4000;

type Result = ToolResult | string;

const failed = (text: string): ToolResult => ({ outcome: "failed", text });
const whoIs = ({ cause }: Caller): string => cause ?? "a person";

/** The tasks are steered side by side, so that none runs on while another is waited for. */
async function forEach(find: () => Task[], work: (task: Task) => Result | Promise<Result>): Promise<ToolResult> {
  let tasks: Task[];
  try {
    tasks = find();
  } catch (error) {
    return failed(messageOf(error));
  }
  const results = (await Promise.all(tasks.map(work))).map((each) =>
    typeof each === "string" ? { text: each } : each,
  );
  const text = results.map((each) => each.text).join("\n") || "There is no task that this applies to.";
  const untrusted = results.some((each: ToolResult) => each.untrusted) || undefined;
  return results.some((each) => "outcome" in each) ? { ...failed(text), untrusted } : { text, untrusted };
}

function steerTool(
  board: Board,
  verb: string,
  description: string,
  work: (task: Task, caller: Caller) => Result | Promise<Result>,
): Tool {
  return defineTool({
    ...{
      ...ACTS,
      name: `task_${verb}`,
      description,
      keywords: [`${verb} task`, `${verb} the task`, `${verb} all tasks`],
    },
    input: z.strictObject(selector),
    assess(selection, { caller }) {
      steerableNow(selection, caller, board);
      return { summary: `${verb} ${describeSelection(selection)}` };
    },
    run: (selection, { caller }) =>
      forEach(
        () => steerable(selection, caller, board),
        (task) => (task.isFinished ? failed(`${titleOf(task)} is already ${task.status}.`) : work(task, caller)),
      ),
  });
}

function resume(task: Task, caller: Caller, board: Board, { isTicking }: TaskParts): Result {
  const own = board.behind(caller);
  const holderOf = (hold: string): Task | undefined =>
    board.list().find((each) => !each.isFinished && [each.id, orderOf(each)].includes(hold));
  const isFirm = (hold: string): boolean => {
    const holder = holderOf(hold);
    return hold === ENDING || (own !== undefined && holder !== undefined && holder !== own && !outranks(own, holder));
  };
  const holds = task.holds.filter((hold) => hold !== SERVICE);
  if (holds.length === 0) return `${titleOf(task)} is not paused.`;
  if (holds.some(isFirm)) return failed(`${titleOf(task)} stays paused by ${listOf(holds.filter(isFirm))}.`);
  for (const hold of holds) {
    if (isImpactHold(hold)) spare(task, hold);
    task.resume(hold, `Resumed by ${whoIs(caller)}.`);
  }
  return `${titleOf(task)} is resumed.${isTicking() ? "" : " It goes on when the service runs: start mote run."}`;
}

function rollbackTool(board: Board, parts: TaskParts): Tool {
  /** The undos that the owner's yes was for, by the input that was assessed. */
  const approved = new WeakMap<object, string[]>();
  const busy = new Set<Task>();
  const keyOf = ({ deed, call }: Undo): string => JSON.stringify([deed.id, call]);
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
        // With approvals off, a model that has read a stranger's text must still not get a risky undo through.
        risky: parts.config.APPROVAL === "never" && seen.some(({ proposal }) => proposal.risky),
      };
    },
    async run(input, { caller, signal }) {
      const hasLeave = (undo: Undo): boolean => approved.get(input)?.includes(keyOf(undo)) ?? false;
      const one = async (task: Task): Promise<Result> => {
        if (busy.has(task)) return failed(`${titleOf(task)} is being rolled back already.`);
        busy.add(task);
        try {
          await abortable(task.pause(ROLLBACK, `Rolled back by ${whoIs(caller)}.`), signal);
          if (!task.isFinished && !task.holds.includes(ROLLBACK))
            return failed(`${titleOf(task)} is ending. Ask again.`);
          const point = pointOf(task, input.to ?? "start", parts);
          const { text, isWhole, isUntrusted } = await rollBack(task, point, { caller, signal, hasLeave }, parts);
          const next = task.isFinished ? "" : " It is paused: resume it to go on from there, or cancel it.";
          return { text: text + next, untrusted: isUntrusted, ...(isWhole ? {} : { outcome: "failed" }) };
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
      return forEach(
        () =>
          board
            .list()
            .filter((task) => steerable(input, caller, board).includes(task))
            .reverse(),
        inTurn,
      );
    },
  });
}

export function steeringTools(board: Board, parts: TaskParts): Tool[] {
  const pause = steerTool(board, "pause", "Pause tasks.", (task, caller) => {
    const own = board.behind(caller);
    void task.pause(own ? orderOf(own) : USER, `Paused by ${whoIs(caller)}.`);
    if (task.status !== "paused") return failed(`${titleOf(task)} is ending, so it cannot be paused.`);
    const running = changesOf(task).filter(({ end }) => !end);
    const note =
      running.length > 0 ? `It is still finishing its call to ${listOf(running.map(({ summary }) => summary))}.` : "";
    return [`${titleOf(task)} is paused.`, note || leftOpen(task, parts)].filter(Boolean).join(" ");
  });

  const cancel = steerTool(board, "cancel", "Terminate tasks.", async (task, caller) => {
    const isAuthor = !caller.cause && chatKey(caller) === chatKey(task.author);
    const text = await task.terminate(isAuthor ? "" : `It was terminated by ${whoIs(caller)}.`, isAuthor);
    return { text, untrusted: task.entries.some((entry) => "untrusted" in entry && entry.untrusted) };
  });

  const send = defineTool({
    ...ACTS,
    name: "task_send",
    description: "Send a message to other tasks.",
    input: z.strictObject({
      ...selector,
      text: z.string().check(z.trim(), z.minLength(1), z.maxLength(MAIL_CHARS_MAX)),
    }),
    keywords: [],
    assess: (selection) => ({ summary: `send a message to ${describeSelection(selection)}` }),
    run: ({ text, ...selection }, { caller }) =>
      forEach(
        () => selected(selection, caller, board),
        (task) => {
          const problem = deliver(task, board.behind(caller)?.id ?? whoIs(caller), text);
          const refusal = `Not delivered to task ${task.id}: ${problem}.`;
          return problem ? (selection.all ? refusal : failed(refusal)) : `Delivered to task ${task.id}.`;
        },
      ),
  });

  const resuming = steerTool(board, "resume", "Resume paused tasks.", (task, caller) =>
    resume(task, caller, board, parts),
  );
  return [pause, resuming, cancel, rollbackTool(board, parts), send];
}
