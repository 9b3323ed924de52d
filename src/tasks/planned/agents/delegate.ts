import * as z from "zod/mini";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import { clip, listOf } from "../../../kernel/text.js";
import { defineTool, type Tool, type ToolContext } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import type { Tasks } from "../tasks.js";
import type { AgentContext } from "./assignment.js";
import { DELEGATE } from "./rights.js";
import { cardOf, isWorker, loadRoles, type Role } from "./roles.js";

const CARDS_CHARS_MAX = 900;
const PASSED = "passed";

function roleNamed(wanted: string, parts: TaskParts): Role {
  const roles = loadRoles(parts);
  const role = roles.find(({ name }) => name === wanted) ?? roles.find(({ type }) => type === wanted);
  if (role) return role;
  const names = listOf(roles.map(({ name }) => name));
  throw new MoteError("not_found", `There is no agent "${wanted}". There are ${names}. The log names any broken file.`);
}

/**
 * Each call is first judged for the agent, without being made. The tool then makes it as its own, so that the parent's
 * veto and taint hold for it, and it counts among the parent's deeds.
 */
function performer({ call: make }: ToolContext, { toolbox }: TaskParts): AgentContext["perform"] {
  return async (call, request) => {
    const judged = await toolbox.perform(call, { ...request, veto: (proposal) => request.veto?.(proposal) ?? PASSED });
    if (judged.text !== PASSED) return judged;
    const { outcome, text } = await make(call.name, call.args);
    return { ...judged, outcome, text, untrusted: judged.proposal?.tool.untrusted };
  };
}

export function delegateTool(board: Tasks, parts: TaskParts): Tool {
  return defineTool({
    name: DELEGATE,
    get description(): string {
      const workers = loadRoles(parts).filter(isWorker);
      const cards = workers.map(cardOf).join("\n");
      const list = cards.length <= CARDS_CHARS_MAX ? cards : workers.map(({ name }) => name).join(", ");
      return `Hand work to a sub-agent, which sees only "task". Agents:\n${list}`;
    },
    input: z.strictObject({
      agent: z.optional(z.string().check(z.trim(), z.toLowerCase(), z.maxLength(64))),
      task: z.string().check(z.trim(), z.minLength(1), z.maxLength(16_000)),
    }),
    effect: "act",
    role: "member",
    delegates: true,
    thinks: true,
    keywords: ["delegate", "subagent", "sub agent"],
    assess({ agent = "executor", task }, { caller }) {
      // Its calls would be missing from the task's log.
      if (board.behind(caller)) throw new MoteError("refused", 'Refused: in a task, give the step an "agent".');
      return {
        summary: `have the agent ${roleNamed(agent, parts).name} deal with "${clip(task, 300)}"`,
        isOpenEnded: true,
      };
    },
    async run({ agent = "executor", task }, context) {
      const { caller, signal } = context;
      const { runAgent } = await import("./run.js");
      const role = roleNamed(agent, parts);
      try {
        const perform = performer(context, parts);
        const { outcome, ...result } = await runAgent(
          role,
          { text: task },
          { parts, caller, signal, perform, note() {} },
        );
        return { ...result, outcome: outcome === "refused" ? "failed" : outcome };
      } catch (error) {
        const text = `The agent ${role.name} did not finish. ${messageOf(error)} For long work, submit a task.`;
        return { outcome: "failed", text };
      }
    },
  });
}
