/** Decides whether the closest reading of a transcript can be acted on, or only asked about. */
import { isRiskyWish } from "../orders.js";
import { type Plan, Planner } from "../plan.js";
import { isRiskyCall } from "../risk.js";
import type { Scene } from "../scene.js";
import type { Reading } from "./search.js";

/** The most that a reading may cost if it is to be acted on: for any one mend, and for all. */
const CLOSE = { mend: 0.58, longName: 0.72, all: 1 };
const ITEM_COST_MAX = 0.55;

/** The best reading of a transcript. */
export interface Heard extends Reading {
  /** The plan, or the question that it has to be. */
  safe: Plan;
  /** No other reading is as good. */
  isClear: boolean;
  isClose: boolean;
}

export const gistOf = ({ calls, question, text }: Plan): string => JSON.stringify([calls, question?.wish, text]);
export const isRead = ({ wish, calls }: Plan): boolean =>
  wish?.verb === "read" || calls[0]?.name === "get_current_time";
export const isRefusal = ({ calls, question }: Plan): boolean => calls.length === 0 && !question;

export function isRisky({ calls, devices, question }: Plan, { home }: Scene): boolean {
  const isAsking = question?.devices.some((device) => isRiskyWish(device, question.wish)) ?? false;
  return isAsking || calls.some((call) => isRiskyCall(call, devices, home));
}

function questionOn(plan: Plan, rivals: Plan[], scene: Scene): Plan {
  const planner = new Planner(scene.home, plan.language);
  const { wish, question } = plan;
  if (question?.isProposal || isRefusal(plan)) return plan;
  const isSibling = (other: Plan): boolean =>
    other.devices.length === 1 && !isRisky(other, scene) && JSON.stringify(other.wish) === JSON.stringify(wish);
  const devices = [...new Set([plan, ...rivals].flatMap((each) => each.devices))];
  if (wish && devices.length > 1 && [plan, ...rivals].every(isSibling)) return planner.which(devices, wish);
  // "Which one?" does not say what would be done, so it cannot stand for a yes.
  if (question) return isRisky(plan, scene) || plan.calls.length > 0 ? planner.say("unsure") : plan;
  return isRead(plan) ? plan : planner.offer(plan);
}

export function weigh(readings: Reading[], scene: Scene): Heard | undefined {
  const best = readings.find(({ mends }) => !mends.some(({ isReversal }) => isReversal));
  if (!best) return undefined;
  const { plan, mends, cost } = best;
  const rivals = readings.map((each) => each.plan).filter((other) => gistOf(other) !== gistOf(plan));
  const [isClear, isClose] = [
    rivals.length === 0,
    cost <= CLOSE.all && mends.every((mend) => mend.cost <= (mend.isLongName ? CLOSE.longName : CLOSE.mend)),
  ];
  // Nothing can check the words of a list's item, and the transcript is known to be faulty.
  const isUnchecked = plan.wish?.verb === "add" && cost > ITEM_COST_MAX;
  const isSafe = isClear && isClose && !isUnchecked && !isRisky(plan, scene);
  return { ...best, safe: isSafe ? plan : questionOn(plan, rivals, scene), isClear, isClose };
}
