import type { AgentContext, AgentResult, Assignment } from "../task.js";
import type { Role } from "./roles.js";

export async function runAgent<Answer>(
  role: Role,
  _assignment: Assignment<Answer>,
  _context: AgentContext,
): Promise<AgentResult<Answer>> {
  return { outcome: "failed", text: `The agent ${role.name} cannot run.` };
}
