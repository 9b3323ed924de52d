import { phrasebook } from "../home/phrasebook.js";
import type { Response } from "../kernel/frames.js";
import type { Plan } from "../understand/plan.js";
import { hasRun, type Turn } from "./turn.js";

/** Makes a plan's calls, and replies with what came of them. */
export async function carryOut(turn: Turn, plan: Plan, tier: "reflex" | "local"): Promise<Response> {
  const { calls, text, question, wish, language } = plan;
  turn.inbound.caller.language = language;
  turn.plan = plan;
  if (calls.length > 0) await turn.call(calls);
  turn.inbound.signal.throwIfAborted();
  // An approval comes first, and a reply asks only one thing.
  const asking = turn.isWaiting ? undefined : question;
  // How a time was taken is worth saying only if something came of it.
  const isMoot = plan.isLater && calls.length > 0 && !turn.isWaiting && !turn.actions.some(hasRun);
  const said = question
    ? [turn.results(), asking ? text : phrasebook(language).say("restLeft")]
    : [isMoot ? undefined : text, turn.results()];
  const devices = asking?.devices.map(({ id }) => id) ?? [];
  const isAbout = (calls.length === 0 || plan.isLater) && !question && plan.devices.length > 0;
  return turn.reply(said.filter(Boolean).join(" "), tier, {
    isPlanned: true,
    wish: isMoot ? plan.ifRefused : wish,
    devices: isAbout ? plan.devices.map(({ id }) => id) : undefined,
    question: asking && { ...asking, expects: "answer", devices, tier },
  });
}
