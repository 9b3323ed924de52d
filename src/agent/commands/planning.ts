import type { Response } from "../../kernel/frames.js";
import { EXECUTE } from "../commands.js";
import { closed } from "../session.js";
import { type Invocation, say } from "./command.js";

export function plan({ turn, desk, words }: Invocation): Response | Promise<Response> {
  const { session, inbound } = turn;
  const { plan = {} } = session.notes;
  session.replace(closed(session.entries), { ...session.notes, plan });
  if (words !== "") return desk.ask(words, inbound.caller.area);
  const next = plan.text ? `The plan so far:\n${plan.text}` : "Say what you want planned.";
  return say(`Plan mode: I only look and read until /execute, and /cancel leaves it. ${next}`);
}

export async function execute({ turn, desk }: Invocation): Promise<Response> {
  const { plan } = turn.session.notes;
  if (!plan?.text)
    return say(`There is no plan to execute. ${plan ? "Say what you want planned." : "Make one with /plan."}`);
  turn.session.note({ plan: undefined });
  turn.begin(EXECUTE + plan.text, { untrusted: plan.untrusted || undefined });
  if (plan.calls) {
    await turn.call(plan.calls);
    turn.inbound.signal.throwIfAborted();
    return turn.reply(turn.results(), "command", { isPlanned: true });
  }
  return desk.think().catch((error: unknown) => {
    // A plan that never got started can be executed once the model is back.
    if (turn.actions.length === 0) turn.session.note({ plan });
    throw error;
  });
}
