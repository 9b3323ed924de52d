import type { KnownDevice } from "../home/home.js";
import { clip, squeeze } from "../kernel/text.js";
import type { Action } from "../toolbox/action.js";
import type { Tool } from "../toolbox/tool.js";
import type { Clause } from "../understand/prose/clause.js";
import type { Intent } from "../understand/prose/intent.js";
import { filesIn } from "../understand/prose/language.js";
import { DEFERRING } from "../understand/prose/permission.js";
import { isIn } from "./states.js";
import { CHECKLIST } from "./summary.js";
import { hasRun, isDeed, type Turn, wentWell } from "./turn.js";

const EXCERPT_CHARS_MAX = 160;
const COMMANDS = ["run_shell", "job_start", "job_write"];
/** What a script's refused call tells the model to do instead. */
const ADVICE = / \S+ cannot ask for it, .*/;

/** A call that was meant to change something, in this message or earlier in its turn. */
interface Attempt {
  name: string;
  args: string;
  devices: readonly string[];
}

/** Whether a tool is `risky` only because nobody can tell what it does: a command, or one from an outside server. */
export function mayOnlyLook({ name, effect, speaks, parameters }: Tool): boolean {
  return effect === "risky" && (COMMANDS.includes(name) || parameters !== undefined || !speaks);
}

export const excerptOf = (text: string): string => clip(squeeze(text), EXCERPT_CHARS_MAX);

/** Whether it has kept something for later. */
export const defers = (action: Action): boolean => DEFERRING.includes(action.name) && wentWell(action);

/** Whether another call tells what became of this one: a correction, a second try, or the call that broke a script. */
function isSuperseded(action: Action, later: Action[]): boolean {
  const { name, proposal, inner = [] } = action;
  if (!proposal) return later.some((next) => next.proposal && (next.name === name || hasRun(next)));
  // A command that was held back because it is for later has then been scheduled.
  if (
    !hasRun(action) &&
    proposal.devices?.length &&
    later.some((next) => defers(next) || (next.needsApproval && DEFERRING.includes(next.name)))
  )
    return true;
  if (!proposal.tool.delegates)
    return !hasRun(action) && later.some((next) => next.proposal?.summary === proposal.summary && !next.isRepeat);
  const corrects = (next: Action): boolean => (next.name === name ? hasRun(next) : isDeed(next) && wentWell(next));
  return (
    later.some(corrects) || inner.some((each) => isDeed(each) && !wentWell(each) && action.text.includes(each.text))
  );
}

/** The calls to tell of, worded for the user. */
export function deedsOf({ actions }: Turn): Action[] {
  return actions
    .filter(
      (action, n) =>
        isDeed(action) && !action.needsApproval && !action.isRepeat && !isSuperseded(action, actions.slice(n + 1)),
    )
    .map((deed) => (hasRun(deed) ? deed : { ...deed, text: deed.text.replace(ADVICE, "") }));
}

/** The repeats that were held back though they would have changed something, since another command came between. */
export function omissionsOf({ actions }: Turn): string[] {
  return actions.flatMap((action, n) => {
    const { devices = [], summary } = action.proposal ?? {};
    if (!action.isRepeat || !isDeed(action)) return [];
    const touches = (other: Action): boolean =>
      isDeed(other) && hasRun(other) && devices.some((id) => other.proposal?.devices?.includes(id));
    const earlier = actions.slice(0, n).filter(touches);
    const isLost = earlier.length > 1 && earlier.at(-1)?.proposal?.summary !== summary;
    return isLost ? `Not repeated: I did not ${summary} a second time.` : [];
  });
}

function attemptsOf({ actions, session }: Turn): Attempt[] {
  const entries = session.lastTurn;
  const calls = entries.flatMap(({ message }) => (message.role === "assistant" && message.calls) || []);
  const earlier = entries.flatMap(({ message, undo, devices = [] }) => {
    const call = undo && message.role === "tool" && calls.find(({ id }) => id === message.callId);
    return call ? { name: call.name, args: JSON.stringify(call.args ?? {}), devices } : [];
  });
  const own = actions.filter(isDeed).map(({ name, proposal }) => ({
    name,
    args: JSON.stringify(proposal?.input ?? {}),
    devices: proposal?.devices ?? [],
  }));
  return [...earlier, ...own];
}

function wasAttempted(clause: Clause, clauses: Clause[], attempts: Attempt[]): boolean {
  if (clause.isChange) {
    if (attempts.some(({ name }) => DEFERRING.includes(name))) return true;
    const isSeenTo = (device: KnownDevice): boolean =>
      attempts.some(({ devices }) => devices.includes(device.id)) || clause.verbs.some((verb) => isIn(device, verb));
    // Without a sure reading, the devices are only those that its words may mean.
    return clause.devices.length === 0 || clause.devices[clause.order ? "every" : "some"](isSeenTo);
  }
  const file = filesIn(clause.said).at(-1)?.toLowerCase();
  if (file) return attempts.some(({ args }) => args.toLowerCase().includes(file));
  // A model may take another tool than the likeliest, but one call does not serve two errands.
  const isAnothers = (name: string): boolean =>
    clause.tool !== undefined && name !== clause.tool && clauses.some(({ tool }) => tool === name);
  return attempts.some(({ name, devices }) => (devices.length === 0 ? !isAnothers(name) : isSpare(devices, clauses)));
}

function isSpare(ids: readonly string[], clauses: Clause[]): boolean {
  return !clauses.some(({ isChange, reach }) => isChange && reach.some(({ id }) => ids.includes(id)));
}

/** Whether the request takes a deed. What a command would find out, a read may have found as well. */
export function isWanting({ wantsChange, wantsErrand, clauses }: Intent, hasRead: boolean): boolean {
  const takesDeed = ({ isErrand, tool = "" }: Clause): boolean => isErrand && !(hasRead && COMMANDS.includes(tool));
  return wantsChange || (wantsErrand && clauses.some(takesDeed));
}

/** Whether an agreed plan has more steps than calls were made for. A script may have made any number. */
export function isPlanShort({ session, actions }: Turn, { callsMin }: Intent): boolean {
  if (!callsMin || actions.some(({ inner }) => inner)) return false;
  const results = session.lastTurn.filter(({ message }) => message.role === "tool" && message.name !== CHECKLIST);
  return results.reduce((sum, { devices }) => sum + (devices?.length || 1), 0) < callsMin;
}

/** What was asked for and never tried, while something else was. Code cannot tell that of a request with a condition. */
export function undoneOf(turn: Turn, { clauses, isHedged }: Intent): string[] {
  const wanted = clauses.filter(({ isChange, isErrand }) => isChange || isErrand);
  if (isHedged || wanted.length < 2 || !turn.actions.some((action) => isDeed(action) && hasRun(action))) return [];
  const attempts = attemptsOf(turn);
  return wanted
    .filter((clause) => !wasAttempted(clause, clauses, attempts))
    .map(({ said }) => `Not done: "${excerptOf(said.replace(/[.,;!?]+$/, ""))}".`);
}
