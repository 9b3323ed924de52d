import type { Home } from "../home/home.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError } from "../kernel/errors.js";
import type { Response, Tier } from "../kernel/frames.js";
import { capitalised, clip } from "../kernel/text.js";
import { LOCAL, orderOf } from "../llm/order.js";
import { partsOf, sentencesOf } from "../understand/prose/sentence.js";
import type { Understanding } from "../understand/understand.js";
import { STEP_MARK } from "./request.js";
import type { Notes } from "./session.js";
import { hasRun, isDeed, type Turn } from "./turn.js";

const PLAN_CHARS_MAX = 6000;
const CALLS_MAX = 32;
const NEXT = "Say what to alter, /execute to carry it out, or /cancel.";
const FUTURE = /\b(will|would|shall|going to|plan|steps?|then|first|next|once|after|if)\b|['’]ll\b/i;
const ADDING = /^(also|and|then|plus)\b|\b(too|as well)\W*$/i;
const PROPOSING = /\b(?:I|we)(?: would| will| plan to| propose to|(?: am|['’]m) going to|['’]d|['’]ll) (\w+)/i;
/** "I would say five" and "I will wait" propose nothing. */
const IDLE = /^(say|need|like|love|be|think|guess|wait|not|have|do|carry|keep|know|let)$/i;
const ORDERING = /^\s*(first|(the |my )?plan( is|:)|turn|switch|set|open|close|lock|unlock|write|run|play|send)\b/i;
const ASKING = /^(?!(what|how) about|why not)(wh(at|o|y|en|ere|ich)|how|is|are|does|did)\b/i;

/** A model's plan, less any sentence outside its steps that says that something has been done. */
export function withoutClaims(text: string, home: Home): string {
  const isClaim = (sentence: string): boolean =>
    !FUTURE.test(sentence) && partsOf(sentence, home).some(({ claimsDeed, saysDone }) => claimsDeed || saysDone);
  const checked = (line: string): string =>
    line === "" || STEP_MARK.test(line)
      ? line
      : sentencesOf(line)
          .filter((sentence) => !isClaim(sentence))
          .join("");
  return text.split("\n").map(checked).join("\n").trim();
}

function proposes(sentence: string): boolean {
  const verb = PROPOSING.exec(sentence)?.[1];
  return !sentence.trim().endsWith("?") && (verb ? !IDLE.test(verb) : ORDERING.test(sentence));
}

/** A question, an answer to one, or a remark on a plan is no new plan. */
function isPlan(text: string, request: string, hasPlan: boolean): boolean {
  if (text.split("\n").some((line) => STEP_MARK.test(line))) return true;
  const isAside = ASKING.test(request);
  if (sentencesOf(text).some(proposes)) return !(isAside && hasPlan);
  return !hasPlan && !isAside && !text.endsWith("?");
}

/** To look through a camera leaves a photo, and then it is not true that nothing has changed. */
function footerOf({ actions }: Turn): string {
  const saving = actions.filter((action) => action.proposal?.tool.saves && hasRun(action));
  const saved = saving.map(({ text }) => text.split("\n").at(-1)).join(" ");
  return `${saved ? `${saved} No step has been carried out.` : "Nothing has been changed."} ${NEXT}`;
}

/** Ends a turn of plan mode. What is kept for /execute is just what the user is shown. */
export function propose(turn: Turn, plan: NonNullable<Notes["plan"]> & { text: string }, tier: Tier): Response {
  const { session } = turn;
  const text = clip(plan.text, Math.min(PLAN_CHARS_MAX, session.bytesMax / 4));
  const kept = session.notes.plan?.text;
  if (isPlan(text, session.lastTurn[0]?.message.content ?? "", Boolean(kept))) {
    session.note({ plan: { ...plan, text } });
    return turn.reply(`${text}\n\n${footerOf(turn)}`, tier);
  }
  if (!kept || text.endsWith("?")) return turn.reply(text, tier);
  return turn.reply(`${text}\n\nThe plan is still:\n${kept}\n\n${footerOf(turn)}`, tier);
}

/** A turn of plan mode. Where no remote model can plan, the calls that code would have made are the plan. */
export async function draft(
  turn: Turn,
  config: Config,
  understood: () => Promise<Understanding>,
  think: () => Promise<Response>,
): Promise<Response> {
  const isLocal = orderOf(config, { route: turn.session.notes.route }).every((backend) => backend === LOCAL);
  if (isLocal) return (await draftByRules(turn, await understood())) ?? think();
  try {
    return await think();
  } catch (error) {
    const isDown = error instanceof MoteError && error.code === "unavailable";
    const response = isDown && (await draftByRules(turn, await understood()));
    if (response) return response;
    throw error;
  }
}

async function draftByRules(turn: Turn, { plan, tier }: Understanding): Promise<Response | undefined> {
  if (!plan) return undefined;
  if (plan.question) return turn.reply(`${plan.text} Say the whole request again, with the device's name.`, tier);
  if (plan.calls.length === 0) return turn.reply(plan.text ?? "", tier);
  const request = turn.session.lastTurn[0]?.message.content ?? "";
  const earlier = ADDING.test(request) ? (turn.session.notes.plan?.calls ?? []) : [];
  const calls = [...earlier, ...plan.calls];
  if (calls.length > CALLS_MAX) return turn.reply(`A plan holds at most ${CALLS_MAX} steps. /execute it first.`, tier);
  const previews = await Promise.all(calls.map((call) => turn.preview(call)));
  const invalid = previews.find(({ proposal }) => !proposal);
  if (invalid) return turn.reply(invalid.text, tier);
  if (!previews.slice(earlier.length).some(isDeed)) {
    await turn.call(plan.calls);
    return turn.reply(turn.results(), tier, { isPlanned: true });
  }
  const steps = previews.map(({ proposal }, n) => `${n + 1}. ${capitalised(proposal?.summary ?? "")}.`);
  return propose(turn, { text: steps.join("\n"), calls }, tier);
}
