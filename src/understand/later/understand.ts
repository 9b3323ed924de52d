import { phrasebook } from "../../home/phrasebook.js";
import { DEVICE_SET } from "../../home/select.js";
import { orderOf } from "../../llm/order.js";
import { hasRemote } from "../../llm/remote/slots.js";
import { type Plan, Planner } from "../plan.js";
import type { Scene } from "../scene.js";
import type { Understanding, UnderstandOptions } from "../understand.js";
import { grammarsOf } from "./grammar.js";
import { Later } from "./later.js";

/** The ways of reading words as a request for now. */
export interface Readers {
  /** What reflex made of the whole sentence. */
  plain: Plan | undefined;
  /** The whole sentence, with the models. */
  now(): Promise<Understanding>;
  /** The command inside it, with the models. */
  command(words: string, scene: Scene, isErrand: boolean): Promise<Understanding>;
}

const cannotWait = (plan: Plan | undefined): boolean =>
  plan?.text !== undefined && plan.text === phrasebook(plan.language).say("cannotWait");

const isAboutToAct = (plan: Plan | undefined): boolean =>
  Boolean(plan?.question ?? plan?.calls.some(({ name }) => name === DEVICE_SET));

/** What to say of a request about later that nothing could read. Undefined leaves it to a general model. */
function unread(plan: Plan | undefined, order: string, scene: Scene, options: UnderstandOptions): Plan | undefined {
  // A remote model can schedule what the grammar cannot read.
  if (hasRemote(options.config)) return undefined;
  const isRefused = cannotWait(plan) || isAboutToAct(plan);
  if (!isRefused && (plan || orderOf(options.config, options).length > 0)) return plan;
  const planner = new Planner(scene.home, plan?.language);
  const [grammar] = grammarsOf([planner.wording.language]);
  if (!grammar) return planner.say("cannotWait");
  return planner.of(
    isRefused ? { text: grammar.say("howTo") } : { text: grammar.say("unread", { said: order }), lacks: "device" },
  );
}

/** For a request that may be about later. One that is, and that cannot be read, is never carried out now. */
export async function understandLater(
  text: string,
  scene: Scene,
  options: UnderstandOptions,
  { plain, now, command }: Readers,
): Promise<Understanding> {
  const { config, pending, nowMs = Date.now() } = options;
  const later = new Later(pending ?? { text }, scene, { nowMs, zone: config.TIME_ZONE }, config);
  const quick: Understanding = { plan: await later.plan(plain), tier: "reflex", judgements: [] };
  // The interpreter may know the device that reflex does not.
  if (quick.plan ? quick.plan.lacks !== "device" && !cannotWait(quick.plan) : pending?.answer !== undefined)
    return quick;
  const found = pending || quick.plan ? quick : await now();
  if (plain?.wish || plain?.question) return found === quick && !pending ? now() : found;
  if (!config.SCHEDULE) return found;

  const { order } = later;
  const isOpen = order !== undefined && (isAboutToAct(found.plan) ? !later.isFaint : !found.plan?.calls.length);
  if (!cannotWait(found.plan) && !isOpen) return found;
  let inner = found;
  const isErrand = cannotWait(found.plan) && Boolean(found.errands?.some(({ hitch }) => hitch === "later"));
  const read = async (words: string, own: Scene): Promise<Plan | undefined> => {
    inner = await command(words, own, isErrand);
    return inner.plan;
  };
  const plan = order !== undefined || isErrand ? await later.planBy(read) : undefined;
  if (plan?.isLater || plan?.question || plan?.lacks === "device") return { ...inner, plan };
  return { ...found, plan: unread(found.plan, order ?? text, scene, options) };
}
