import { deedsOf } from "../../../agent/deeds.js";
import { Loop } from "../../../agent/loop.js";
import { Session } from "../../../agent/session.js";
import { Turn } from "../../../agent/turn.js";
import { abortable } from "../../../kernel/clock.js";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import type { Outcome } from "../../../kernel/frames.js";
import { askFor } from "./answer.js";
import type { AgentContext, AgentResult, Assignment } from "./assignment.js";
import { Briefing } from "./briefing.js";
import { callerFor, warnOfUnknownTools } from "./rights.js";
import type { Role } from "./roles.js";

/** The worst first. A device that never reports leaves a command unconfirmed, and that is no failure. */
const SHORTFALLS: Outcome[] = ["unknown", "failed", "refused", "unconfirmed"];

/** One turn of the ordinary loop, in a session that is not kept. */
async function work(
  { text, inputs = [] }: Assignment,
  brief: Briefing,
  context: AgentContext,
): Promise<AgentResult<never>> {
  const { parts, caller, signal } = context;
  const { home, config, clock, tracer, log } = parts;
  const session = new Session(undefined, Number.POSITIVE_INFINITY, log);
  const perform: AgentContext["perform"] = async (call, request) => {
    const { needsApproval, ...action } = await context.perform(await brief.workspace.lend(call), request);
    return needsApproval ? { ...action, text: `${action.text} An agent cannot ask for it.` } : action;
  };
  const emit: Turn["inbound"]["emit"] = ({ type, content }) => {
    if (type === "notice") void parts.tell(context.task?.author ?? caller, content);
  };
  const turn = new Turn({ text, caller, signal, emit }, session, tracer.begin(caller, text), { perform }, clock);
  session.note({ route: brief.route });
  turn.begin(text, { untrusted: inputs.some(({ untrusted }) => untrusted) });
  let result: AgentResult<never>;
  try {
    const loop = await Loop.open(turn, { home, area: caller.area, languages: config.LANGUAGES }, parts, brief);
    const { content } = await loop.run();
    const worst = SHORTFALLS.find((outcome) => deedsOf(turn).some((deed) => deed.outcome === outcome));
    const isShort = !loop.hasSucceeded && (worst === undefined || worst === "unconfirmed");
    result = { outcome: isShort ? "failed" : (worst ?? "done"), text: content };
  } catch (error) {
    const deeds = deedsOf(turn);
    const outcome = deeds.some((deed) => deed.outcome === "unknown") ? "unknown" : "failed";
    result = { outcome, text: [...deeds.map((deed) => deed.text), messageOf(error)].join(" ") };
  }
  turn.trace.end(`agent:${result.outcome}`, result.text);
  return { ...result, untrusted: session.isTainted || undefined };
}

/** Has one agent deal with one assignment, with no more rights than `context.caller`. */
export async function runAgent<Answer>(
  role: Role,
  assignment: Assignment<Answer>,
  context: AgentContext,
): Promise<AgentResult<Answer>> {
  const { clock, config, registry } = context.parts;
  const { text, inputs = [], answer } = assignment;
  const seconds = role.limits.timeout_s ?? config.TURN_TIMEOUT_S;
  const deadline = new AbortController();
  const cancel = clock.after(seconds * 1000, () =>
    deadline.abort(
      new MoteError("timeout", `The agent ${role.name} ran for more than ${seconds} s (limits.timeout_s).`),
    ),
  );
  const signal = AbortSignal.any([context.signal, deadline.signal]);
  const own = { ...context, signal, caller: callerFor(role, context) };
  let result: AgentResult<Answer>;
  try {
    if (!answer) {
      await abortable(registry.update(), signal);
      warnOfUnknownTools(role, context.parts);
    }
    const brief = new Briefing(role, assignment, own);
    result = await (answer ? askFor(answer, text, brief, signal) : work(assignment, brief, own));
  } catch (error) {
    result = { outcome: "failed", text: messageOf(error) };
  } finally {
    cancel();
  }
  context.signal.throwIfAborted();
  return inputs.some(({ untrusted }) => untrusted) ? { ...result, untrusted: true } : result;
}
