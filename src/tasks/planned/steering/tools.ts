import * as z from "zod/mini";
import { DEVICE_SET } from "../../../home/select.js";
import { listOf } from "../../../kernel/text.js";
import { type Caller, chatKey } from "../../../kernel/trust.js";
import { defineTool, type Tool } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import { leftOpen, titleOf } from "../report.js";
import { isUntrusted } from "../state.js";
import { SERVICE, type Task } from "../task.js";
import type { Tasks } from "../tasks.js";
import { ACTS, failed, forEach, type Result, whoIs } from "./batch.js";
import { spare } from "./impact.js";
import { deliver } from "./mail.js";
import { changesOf } from "./orders.js";
import { ENDING, isImpactHold, orderOf, outranks, USER } from "./rank.js";
import { rollbackTool } from "./rollback-tool.js";
import { describeSelection, selected, selector, steerable, steerableNow } from "./targets.js";

const MAIL_CHARS_MAX = 4000;

function steerTool(
  board: Tasks,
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
    needs: () => (verb === "cancel" ? [DEVICE_SET] : []),
    assess(selection, { caller }) {
      steerableNow(selection, caller, board);
      return { summary: `${verb} ${describeSelection(selection)}` };
    },
    run: (selection, { caller }) =>
      forEach(
        () => steerable(selection, caller, board),
        async (task) => {
          if (task.isFinished) return failed(`${titleOf(task)} is already ${task.status}.`);
          const result = await work(task, caller);
          await task.log.stored();
          return result;
        },
      ),
  });
}

function resume(task: Task, caller: Caller, board: Tasks, { isTicking }: TaskParts): Result {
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
  const waits = isTicking() ? "" : "It goes on when the service runs: start mote run.";
  return [`${titleOf(task)} is resumed.`, waits, task.log.doubt].filter(Boolean).join(" ");
}

export function steeringTools(board: Tasks, parts: TaskParts): Tool[] {
  const pause = steerTool(board, "pause", "Pause tasks.", (task, caller) => {
    const own = board.behind(caller);
    void task.pause(own ? orderOf(own) : USER, `Paused by ${whoIs(caller)}.`);
    if (task.status !== "paused") return failed(`${titleOf(task)} is ending, so it cannot be paused.`);
    const running = changesOf(task).filter(({ end }) => !end);
    const note =
      running.length > 0 ? `It is still finishing its call to ${listOf(running.map(({ summary }) => summary))}.` : "";
    return [`${titleOf(task)} is paused.`, note || leftOpen(task, parts), task.log.doubt].filter(Boolean).join(" ");
  });

  const cancel = steerTool(board, "cancel", "Terminate tasks.", async (task, caller) => {
    const isAuthor = !caller.cause && chatKey(caller) === chatKey(task.author);
    const text = await task.terminate(isAuthor ? "" : `It was terminated by ${whoIs(caller)}.`, { isQuiet: isAuthor });
    return { text, untrusted: isUntrusted(task) };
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
