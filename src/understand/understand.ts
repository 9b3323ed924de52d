import { itemOf } from "../home/items.js";
import { phrasebook } from "../home/phrasebook.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { HelperOptions, Helpers } from "../llm/helpers.js";
import { ModelError } from "../llm/model.js";
import { hasRemote } from "../llm/remote/slots.js";
import { hasCue } from "./cues.js";
import type { Errand, ErrandOptions } from "./errands/errands.js";
import { foreignPlan, isUnreadable } from "./foreign.js";
import type { Interpretation } from "./interpreter.js";
import { type Plan, Planner } from "./plan.js";
import { reflex } from "./reflex.js";
import type { Scene } from "./scene.js";
import type { Wish } from "./wish.js";
import { languagesOf, TEXT_CHARS_MAX } from "./words/reading.js";

const LISTS_MAX = 8;
const OVERRULING = 0.9;

export interface Understanding extends Interpretation {
  tier: "reflex" | "local";
  /** Why the interpreter was not asked, or could not answer. */
  problem?: string;
  /** What the request was taken for, where the tools beyond the home were considered. */
  errands?: Errand[];
  /** The plan is for what the words sound like, and not for the words as they stand. */
  isMended?: boolean;
}

export interface UnderstandOptions extends HelperOptions {
  config: Config;
  helpers: Helpers;
  /** The time by the injected clock. The machine's when absent. */
  nowMs?: number;
  /** The request is being read again, with these answers. */
  pending?: Wish["later"];
  /** The chat's choice of model. */
  route?: string;
  /** What memory makes of the request, given what reflex did. It is asked again, `isLast`, if all else fails. */
  remembered?(plain: Plan | undefined, isLast: boolean): Promise<Plan | undefined>;
  /** What there is beyond the home. Absent to consider only that. */
  beyond?(): Promise<Pick<ErrandOptions, "tools" | "skills">>;
}

/** Why the interpreter is not asked about this text, if it is not. */
function obstacleTo(text: string, scene: Scene, config: UnderstandOptions["config"]): string | undefined {
  if (text.length > TEXT_CHARS_MAX) return `The text is longer than ${TEXT_CHARS_MAX} characters.`;
  if (!languagesOf(text, scene).includes("en") || isUnreadable(text, scene)) return "It reads only English.";
  return whyOff(config) ?? (scene.home.devices.length === 0 ? "No devices are known. See mote doctor." : undefined);
}

/** The setting that keeps the interpreter off, as a reason. */
export function whyOff(config: UnderstandOptions["config"]): string | undefined {
  const setting = (["LLM_LOCAL_MODEL", "INTERPRETER_MODEL"] as const).find((name) => config[name] === "none");
  return setting && `${setting} is none.`;
}

function mayBeLater(text: string, scene: Scene, plain: Plan | undefined): boolean {
  return /^(schedule|rule)_/.test(scene.called ?? "") || hasCue("laterCue", text, scene, plain);
}

/** Takes a request the cheapest way that can account for it: reflex, memory, interpreter, errand. It changes nothing. */
export async function understand(text: string, scene: Scene, options: UnderstandOptions): Promise<Understanding> {
  const plain = options.config.REFLEX ? reflex(text, scene) : undefined;
  const remembered = async (isLast: boolean): Promise<Understanding | undefined> => {
    const plan = options.config.REFLEX && !options.pending ? await options.remembered?.(plain, isLast) : undefined;
    return plan && { plan, tier: "reflex", judgements: [] };
  };
  const understanding = (await remembered(false)) ?? (await understandAnew(text, scene, options, plain));
  return understanding.plan ? understanding : ((await remembered(true)) ?? understanding);
}

async function understandAnew(
  text: string,
  scene: Scene,
  options: UnderstandOptions,
  plain: Plan | undefined,
): Promise<Understanding> {
  const { REFLEX, SCHEDULE, RULES, TASKS } = options.config;
  const now = (): Promise<Understanding> => understandNow(text, scene, options, plain);
  const isRefused = plain?.text !== undefined && plain.text === phrasebook(plain.language).say("cannotWait");
  if (!REFLEX || !(SCHEDULE || RULES || TASKS) || !(isRefused || mayBeLater(text, scene, plain))) return now();
  const { understandLater } = await import("./later/understand.js");
  return understandLater(text, scene, options, {
    plain,
    now,
    command: (words, own, isErrand) =>
      understandNow(words, own, isErrand ? options : { ...options, beyond: undefined }, reflex(words, own)),
  });
}

async function understandNow(
  text: string,
  scene: Scene,
  options: UnderstandOptions,
  plain: Plan | undefined,
): Promise<Understanding> {
  const readHome = (words: string): Promise<Understanding> =>
    read(words, scene, options, options.config.REFLEX ? reflex(words, scene) : undefined);
  let understanding = await read(text, scene, options, plain);
  const { plan, tier, isMended } = understanding;
  const isReflex = tier === "reflex" && !isMended && plan && (plan.calls.length > 0 || plan.question);
  if (!isReflex && options.beyond) {
    understanding = await (await import("./errands/settle.js")).settle(text, understanding, scene, options, readHome);
  }
  return { ...understanding, plan: understanding.plan && (await withListFound(understanding.plan, scene)) };
}

/** "Tick off the milk" needs no question if one list has it, but a list tells its items only when asked. */
async function withListFound(plan: Plan, { home }: Scene): Promise<Plan> {
  const { devices = [], wish, isProposal } = plan.question ?? {};
  const { items, verb } = wish ?? {};
  if (!wish || !items || verb === "add" || isProposal || plan.calls.length > 0) return plan;
  await Promise.allSettled(devices.slice(0, LISTS_MAX).map((list) => list.refresh?.()));
  const holding = devices.filter(({ state }) => items.every((item) => itemOf(state.items ?? [], item)));
  return holding.length === 1 ? new Planner(home, plan.language).grant(holding, wish) : plan;
}

/** The better of what reflex and the interpreter made of a request. */
function better(quick: Understanding, found: Interpretation, hasStronger: boolean, { home }: Scene): Understanding {
  const { plan, certainty, judgements } = found;
  const { wish, question } = plan ?? {};
  // Reflex's refusal names the closest devices, so it stands unless the model has found the one that was meant.
  if (quick.plan && !wish && !question?.isProposal) return { ...quick, judgements };
  // Reflex knew every word and found no such device, so it takes near certainty to act on another.
  if (
    quick.plan?.lacks === "device" &&
    plan?.calls.length &&
    wish?.verb !== "read" &&
    (certainty?.confidence ?? 0) < OVERRULING
  ) {
    return { ...found, plan: new Planner(home).offer(plan), tier: "local" };
  }
  // A stronger model may do better than declining or asking for a yes.
  const isSettled = wish !== undefined || (question !== undefined && !question.isProposal);
  return { ...found, plan: isSettled || !hasStronger ? plan : undefined, tier: "local" };
}

async function read(
  text: string,
  scene: Scene,
  options: UnderstandOptions,
  plan: Plan | undefined,
): Promise<Understanding> {
  const { config } = options;
  const quick: Understanding = { plan, tier: "reflex", judgements: [] };
  const interpreted = (): Promise<Understanding> => interpret(text, scene, quick, options);
  if (!scene.isSpoken || !config.REFLEX) return interpreted();
  return (await import("./hearing/hearing.js")).hear(text, scene, quick, interpreted);
}

/** Asks the interpreter, unless reflex has settled the matter. */
async function interpret(
  text: string,
  scene: Scene,
  quick: Understanding,
  options: UnderstandOptions,
): Promise<Understanding> {
  const { config, helpers } = options;
  // With nothing for "it" to mean, a model could only guess.
  if (quick.plan && (quick.plan.lacks ?? "referent") === "referent") return quick;
  const hasStronger = hasRemote(config) || (scene.hasHub === true && config.LLM_LOCAL_MODEL === "none");
  const problem = obstacleTo(text, scene, config);
  if (problem)
    return {
      ...quick,
      problem,
      plan: quick.plan ?? (config.REFLEX && !hasStronger ? foreignPlan(text, scene) : undefined),
    };
  try {
    const { Interpreter } = await import("./interpreter.js");
    return better(quick, await new Interpreter(text, scene, helpers, options).interpret(), hasStronger, scene);
  } catch (error) {
    if (error instanceof ModelError && !options.signal.aborted) return { ...quick, problem: error.message };
    throw error;
  }
}
