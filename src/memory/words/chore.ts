import { fold } from "../../home/names.js";
import { errandModel } from "../../understand/errands/errands.js";
import { Later } from "../../understand/later/later.js";
import type { Plan } from "../../understand/plan.js";
import { hasDeviceNoun, mentionsIn } from "../../understand/prose/nouns.js";
import type { Heard, MemoryParts } from "../parts.js";
import type { Order } from "./orders.js";

const ERRAND_PROBABILITY_MIN = 0.9;

/** "Remember to call mum at 6" is a reminder. What Mote can do itself is left to be scheduled, or done now. */
export async function remind(
  { text, grammar }: Order,
  { scene }: Heard,
  parts: MemoryParts,
): Promise<Plan | undefined> {
  const { config, clock } = parts;
  const words = fold(text);
  if (!config.SCHEDULE || hasDeviceNoun(words) || mentionsIn(words, scene.home).devices.length > 0) return undefined;
  const now = { nowMs: clock.now(), zone: config.TIME_ZONE };
  const later = (said: string): Later => new Later({ text: said }, scene, now, config);
  const { label, probability } = errandModel().guess(later(text).order ?? text);
  if (!label.tool.startsWith("(") && probability >= ERRAND_PROBABILITY_MIN) return undefined;
  const plan = await later(grammar.say("remindMe", { text })).plan(undefined);
  return plan?.calls.length ? plan : undefined;
}
