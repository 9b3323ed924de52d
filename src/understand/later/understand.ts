import { phrasebook } from "../../home/phrasebook.js";
import { DEVICE_SET } from "../../home/select.js";
import { orderOf } from "../../llm/order.js";
import { hasRemote } from "../../llm/remote/slots.js";
import type { Errand } from "../errands/errands.js";
import { type Plan, Planner } from "../plan.js";
import type { Scene } from "../scene.js";
import type { Understanding, UnderstandOptions } from "../understand.js";
import { lexiconOf } from "../words/lexicon.js";
import type { Pending } from "./context.js";
import { grammarsOf } from "./grammar.js";
import { Later } from "./later.js";

/** The ways of reading words as a request for now. */
interface Readers {
  /** What reflex made of the whole sentence. */
  plain: Plan | undefined;
  /** The whole sentence, with the models. */
  now(): Promise<Understanding>;
  /** The command inside it, with the models. */
  command(words: string, scene: Scene, isErrand: boolean): Promise<Understanding>;
}

const OFF = "Nothing was changed: timers, reminders and schedules are off. Set SCHEDULE to true.";

const cannotWait = (plan: Plan | undefined): boolean =>
  plan?.text !== undefined && plan.text === phrasebook(plan.language).say("cannotWait");

const hasCue = (words: string, language: string): boolean => lexiconOf(language).laterCue?.test(words) ?? false;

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
  // Words for a time that are left over are a likelier cause than the device.
  const isTime = isRefused || hasCue(order, grammar.code);
  return planner.of(
    isTime ? { text: grammar.say("howTo") } : { text: grammar.say("unread", { said: order }), lacks: "device" },
  );
}

/** Has the models read the command inside a request whose time the grammar has read. */
async function withModels(
  later: Later,
  found: Understanding,
  { command }: Readers,
): Promise<Understanding | undefined> {
  // A time among what is to be written could not be told from the time to write it.
  const isHeld = ({ hitch, copied }: Errand): boolean =>
    hitch === "later" && !copied.some((words) => /\s/.test(words) && hasCue(words, "en"));
  const isErrand = cannotWait(found.plan) && Boolean(found.errands?.some(isHeld));
  if (later.order === undefined && !isErrand) return undefined;
  let inner = found;
  const plan = await later.planBy(async (words, scene) => {
    inner = await command(words, scene, isErrand);
    return inner.plan;
  });
  return plan?.isLater || plan?.question || plan?.lacks === "device" ? { ...inner, plan } : undefined;
}

/** After "cancel the timer" was refused because there are several, "the pasta one" says it again. */
async function asPick(
  answer: string,
  { wish }: Scene,
  plain: Plan | undefined,
  reader: (request: Pending) => Later,
): Promise<Plan | undefined> {
  const plan = wish?.later && !plain?.wish ? await reader({ ...wish.later, answer }).plan(undefined) : undefined;
  return plan?.calls.length ? plan : undefined;
}

/** Names the setting, unless a hub or a model may have another way. */
async function switchedOff(
  text: string,
  scene: Scene,
  found: Understanding,
  options: UnderstandOptions,
): Promise<Understanding | undefined> {
  const { config, nowMs = Date.now() } = options;
  const isStuck = found.plan ? cannotWait(found.plan) : !scene.hasHub && orderOf(config, options).length === 0;
  const later = new Later({ text }, scene, { nowMs, zone: config.TIME_ZONE }, { ...config, SCHEDULE: true });
  const plan = isStuck ? await later.plan(undefined) : undefined;
  return plan?.isLater ? { ...found, plan: new Planner(scene.home).of({ text: OFF }) } : undefined;
}

/** For a request that may be about later. One that is, and that cannot be read, is never carried out now. */
export async function understandLater(
  text: string,
  scene: Scene,
  options: UnderstandOptions,
  readers: Readers,
): Promise<Understanding> {
  const { config, pending, nowMs = Date.now() } = options;
  const { plain, now } = readers;
  const reader = (request: Pending): Later => new Later(request, scene, { nowMs, zone: config.TIME_ZONE }, config);
  const later = reader(pending ?? { text });
  const quick: Understanding = {
    plan: (await asPick(text, scene, plain, reader)) ?? (await later.plan(plain)),
    tier: "reflex",
    judgements: [],
  };
  // The interpreter may know a device that reflex does not.
  const isSettled = quick.plan
    ? quick.plan.lacks !== "device" && !cannotWait(quick.plan)
    : pending?.answer !== undefined;
  if (isSettled) return quick;
  if (!pending && (plain?.wish ?? plain?.question)) return now();
  const found = pending || quick.plan ? quick : await now();
  const { order } = later;
  const isOpen = order !== undefined && (isAboutToAct(found.plan) ? !later.isFaint : !found.plan?.calls.length);
  if (!config.SCHEDULE) return (await switchedOff(text, scene, found, options)) ?? found;
  if (!cannotWait(found.plan) && !isOpen) return found;
  return (
    (await withModels(later, found, readers)) ?? { ...found, plan: unread(found.plan, order ?? text, scene, options) }
  );
}
