import { DEVICE_GET } from "../../home/select.js";
import type { Action } from "../../toolbox/action.js";
import type { TaskParts } from "../parts.js";
import { sentence } from "./phrasing.js";
import { remoteCaller, remoteObjection } from "./risk.js";
import { type Call, causeOf, type Rule } from "./rule.js";
import type { Trace, Traces } from "./traces.js";

interface Firing {
  rule: Rule;
  source: string;
  news: string;
  trace: Trace;
  signal: AbortSignal;
}

async function perform(call: Call, { rule, source, trace, signal }: Firing, parts: TaskParts): Promise<Action> {
  const isGuarded = trace.isRemote && !parts.config.RULE_REMOTE_RISK;
  const scope = await parts.scopeOf(rule.author.channel);
  const author = { ...rule.author, scope, cause: `${causeOf(rule)}, ${source}` };
  const caller = isGuarded ? remoteCaller(call.tool, author) : author;
  return parts.toolbox.perform(
    { name: call.tool, args: call.args },
    {
      caller,
      signal,
      isApproved: () => call.approved,
      veto: isGuarded ? (proposal) => remoteObjection(proposal, caller, parts) : undefined,
      notify: (content) => void parts.tell(rule.author, content),
    },
  );
}

/** A device that never reports is unconfirmed at every run, and that is no news. */
function hasFallenShort({ devices }: Call, { outcome }: Action, { home }: TaskParts): boolean {
  if (outcome === "unconfirmed") return devices.some((id) => home.get(id)?.reports.length);
  return outcome === "failed" || outcome === "refused" || outcome === "unknown";
}

/** Makes one call, and gives what its author has to hear of it. */
async function take(call: Call, firing: Firing, traces: Traces, parts: TaskParts): Promise<string | undefined> {
  const erase = call.tool === DEVICE_GET ? undefined : traces.lay(call, firing.trace);
  const action = await perform(call, firing, parts);
  const { outcome, undo, text, proposal } = action;
  if (outcome === "refused" || undo?.length === 0) erase?.();
  if (!hasFallenShort(call, action, parts)) return proposal?.tool.effect === "read" ? text : undefined;
  return `A step of ${causeOf(firing.rule)} ${outcome === "failed" || outcome === "refused" ? "failed" : "is in doubt"}. ${text}`;
}

/** Takes a rule's steps in order, also after one that fails. False if Mote is stopping and cut it short. */
export async function run(firing: Firing, traces: Traces, parts: TaskParts): Promise<boolean> {
  const { rule, news, signal } = firing;
  // A chat that is slow to take a notice must not hold up the valve that closes next.
  const notices: Promise<void>[] = [];
  for (const step of rule.steps) {
    if (signal.aborted) return false;
    const said = "say" in step ? step.say || sentence(news) : undefined;
    const notice = "tool" in step ? await take(step, firing, traces, parts) : said;
    if (notice && signal.aborted) return false;
    if (notice) notices.push(parts.tell(rule.author, notice));
  }
  await Promise.all(notices);
  return true;
}
