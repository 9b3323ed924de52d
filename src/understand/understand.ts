import { Wording } from "../home/wording.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { HelperOptions, Helpers } from "../llm/helpers.js";
import { ModelError } from "../llm/model.js";
import type { Judgement } from "./judgement.js";
import { type Plan, Planner } from "./plan.js";
import { reflex } from "./reflex.js";
import type { Scene } from "./scene.js";
import { languagesOf, latticeOf, TEXT_CHARS_MAX } from "./words/reading.js";
import { has } from "./words/tags.js";

export interface Understanding {
  /** Absent if the request is for the general model. */
  plan?: Plan;
  tier: "reflex" | "local";
  /** What the interpreter made of it, if it was asked. */
  judgements: Judgement[];
  /** Why the interpreter could not be asked. */
  problem?: string;
}

export interface UnderstandOptions extends HelperOptions {
  config: Pick<Config, "REFLEX" | "LLM_REMOTE_URL" | "LLM_LOCAL_MODEL" | "INTERPRETER_MODEL">;
  helpers: Helpers;
}

/** The local models speak only English, so a request about the home in another language is better asked again. */
function askAgain(text: string, scene: Scene, language: string): Plan | undefined {
  const pieces = latticeOf(text, scene, language).pieces.flat();
  const isAboutHome = pieces.some(({ type, meaning }) => type === "name" || type === "place" || has(meaning, "noun"));
  return isAboutHome ? new Planner(scene, new Wording(scene.home, language)).say("unsure") : undefined;
}

/** Takes a request the cheapest way that can account for it: reflex, then the interpreter. It changes nothing. */
export async function understand(text: string, scene: Scene, options: UnderstandOptions): Promise<Understanding> {
  const { config, helpers } = options;
  const quick: Understanding = {
    plan: config.REFLEX ? reflex(text, scene) : undefined,
    tier: "reflex",
    judgements: [],
  };
  if ((quick.plan && (quick.plan.lacks ?? "referent") === "referent") || text.length > TEXT_CHARS_MAX) return quick;
  const hasStronger = config.LLM_REMOTE_URL !== "";
  const languages = languagesOf(text, scene);
  if (!languages.includes("en")) {
    return hasStronger || !config.REFLEX
      ? quick
      : { ...quick, plan: quick.plan ?? askAgain(text, scene, languages[0] ?? "en") };
  }
  const isOff = [config.LLM_LOCAL_MODEL, config.INTERPRETER_MODEL].includes("none");
  if (isOff || scene.home.devices.length === 0) return quick;
  try {
    const { Interpreter } = await import("./interpreter.js");
    const { plan, isWeak, judgements = [] } = (await new Interpreter(text, scene, helpers, options).interpret()) ?? {};
    // Reflex's refusal names the closest devices, so it stands unless the model has found the one that was meant.
    const isBetter = !quick.plan || Boolean(plan?.wish);
    return isBetter
      ? { plan: isWeak && hasStronger ? undefined : plan, tier: "local", judgements }
      : { ...quick, judgements };
  } catch (error) {
    if (error instanceof ModelError && !options.signal.aborted) return { ...quick, problem: error.message };
    throw error;
  }
}
