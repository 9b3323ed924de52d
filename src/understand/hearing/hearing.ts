/** Makes sense of speech that a recogniser got a little wrong, and asks where that would be a guess. */
import { choose } from "../choice.js";
import { isAct } from "../judgement.js";
import { isOrdering } from "../mood.js";
import { type Plan, Planner } from "../plan.js";
import { reflex } from "../reflex.js";
import type { Scene } from "../scene.js";
import type { Understanding } from "../understand.js";
import { means, type Piece } from "../words/lattice.js";
import { pathsThrough } from "../words/paths.js";
import { latticeOf, TEXT_CHARS_MAX } from "../words/reading.js";
import { JOINED_TO } from "./mends.js";
import { readingsOf, withoutMarks } from "./search.js";
import { gistOf, type Heard, isRead, isRefusal, isRisky, weigh } from "./weigh.js";

/** The most that a reading may cost if no model takes the words to be for the home: as a full order, and as anything else. */
const UNSECONDED = { order: 0.8, other: 0.25 };

const isUnderstood = (plan: Plan | undefined): plan is Plan => plan !== undefined && !plan.lacks;

/** "The study, lamp" is one device, and not a room and then a lamp. */
function withoutPause(text: string, plan: Plan, scene: Scene): Plan {
  const whole = /[,.?].*\w/.test(text) && !/\band\b/i.test(text) ? reflex(withoutMarks(text), scene) : undefined;
  if (!whole?.calls.length || whole.question || plan.isMixed || isRisky(whole, scene)) return plan;
  const isSameWish = JSON.stringify(whole.wish) === JSON.stringify(plan.wish ?? plan.question?.wish);
  return isSameWish && whole.devices.every((device) => plan.devices.includes(device)) ? whole : plan;
}

/** It begins with a name, or with a verb and then names a thing, which words that only happen to make sense seldom do. */
function isFullOrder({ text, plan }: Heard, scene: Scene): boolean {
  const [path = []] = pathsThrough(latticeOf(text, scene, plan.language), 1);
  const first = path.find((piece) => !means(piece, "skip", "please", "request") || means(piece, "verb"));
  const isThing = (piece: Piece): boolean =>
    piece.type === "name" ||
    piece.type === "place" ||
    piece.type === "term" ||
    (means(piece, "noun") && !means(piece, "do"));
  return !isRead(plan) && first !== undefined && (first.type === "name" || (isOrdering(first) && path.some(isThing)));
}

/** The model acts on the words as they stand. It is overruled if they sound like something else. */
function checked(plan: Plan, heard: Heard, scene: Scene): Plan {
  const isOtherDevice = heard.mends.some(({ isLongName }) => isLongName) && gistOf(heard.plan) !== gistOf(plan);
  if (isOtherDevice && heard.plan.calls.length > 0 && isRead(heard.plan) === isRead(plan)) return heard.safe;
  const isDoubted = heard.isClose && heard.mends.length > 0 && (isRisky(plan, scene) || isRefusal(heard.plan));
  return isDoubted ? new Planner(scene.home).offer(plan) : plan;
}

/** What to do about a reading that is not good enough alone, given what was `found` for the words as they stand. */
function reconcile(heard: Heard, isFull: boolean, found: Understanding, scene: Scene): Plan | undefined {
  const {
    plan,
    judgements: [judgement],
  } = found;
  const planner = new Planner(scene.home);
  if (plan?.calls.length) return checked(plan, heard, scene);
  if (isRefusal(heard.plan)) return plan;
  const { question } = plan ?? {};
  // The model's guess and the closest sounds are two witnesses.
  const isSeconded =
    question?.isProposal && gistOf(planner.grant(question.devices, question.wish)) === gistOf(heard.plan);
  if (isSeconded && heard.isClear && !isRisky(heard.plan, scene)) return heard.plan;
  // Much that is said is not for the home at all, and some of that sounds like something that is.
  const isForHome = judgement ? isAct(judgement.choice) || judgement.choice === "missing" : false;
  const costMax = isForHome ? Number.POSITIVE_INFINITY : isFull ? UNSECONDED.order : UNSECONDED.other;
  const isGuess = !heard.isClose && (isRead(heard.plan) || heard.plan.question);
  return heard.cost <= costMax && !isGuess && !isRefusal(heard.safe) ? heard.safe : plan;
}

/** Understands a transcript. `quick` is reflex's plan for it as it stands, and `interpret` asks the model about that. */
export async function hear(
  text: string,
  scene: Scene,
  quick: Understanding,
  interpret: () => Promise<Understanding>,
): Promise<Understanding> {
  const isOutOfRange = quick.plan && isRefusal(quick.plan) && JOINED_TO.test(text);
  if (isUnderstood(quick.plan) && !isOutOfRange) return { ...quick, plan: withoutPause(text, quick.plan, scene) };
  const read = (words: string): Plan | undefined =>
    [reflex(words, scene)].find((plan) => isUnderstood(plan) && !(isOutOfRange && isRefusal(plan)));
  const heard = text.length > TEXT_CHARS_MAX ? undefined : weigh(readingsOf(text, scene, read), scene);
  if (!heard) return interpret();
  const isFull = isFullOrder(heard, scene);
  if (isFull && heard.isClose && heard.isClear) return { ...quick, plan: heard.safe, isMended: true };
  const found = await interpret();
  const plan = reconcile(heard, isFull, found, scene);
  return plan === found.plan ? found : { ...found, plan, isMended: true };
}

/** Reads a spoken answer to "Which one?" that makes no sense as it stands. A yes is never made of other words. */
export function hearChoice(text: string, question: NonNullable<Plan["question"]>, scene: Scene): Plan | undefined {
  // "The studio temperature?" is a request of its own.
  const own = reflex(text, { ...scene, recent: [], wish: undefined });
  const isOther = isUnderstood(own) && !own.devices.some((device) => question.devices.includes(device));
  if (isOther || text.length > TEXT_CHARS_MAX) return undefined;
  const readings = readingsOf(text, scene, (words) => choose(words, question, scene));
  const heard = weigh(readings, scene);
  return heard?.isClose ? heard.safe : undefined;
}
