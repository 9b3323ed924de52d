import { withoutAside } from "./aside.js";
import { clausesOf } from "./clause.js";

import { type Plan, Planner } from "./plan.js";
import { requestsIn } from "./requests.js";
import { Resolver } from "./resolve.js";
import { harmlessUndo, isRiskyCall } from "./risk.js";
import type { Scene } from "./scene.js";
import { type Lattice, means, type Piece } from "./words/lattice.js";
import { addMisheard } from "./words/misheard.js";
import { pathsThrough } from "./words/paths.js";
import { languagesOf, latticeOf, TEXT_CHARS_MAX } from "./words/reading.js";

/** Room for some thirty devices, each by its whole name. */
const COMMAND_CHARS_MAX = 1000;
const READINGS_MAX = 128;
const COST_SPREAD_MAX = 2;

function planOf(path: readonly Piece[], lattice: Lattice, scene: Scene): Plan | undefined {
  const requests = requestsIn(clausesOf(path), lattice, scene);
  if (typeof requests !== "string") return requests && new Resolver(requests, lattice, scene).plan();
  const planner = new Planner(scene.home, lattice.lexicon.code);
  if (requests !== "takenBack") return planner.say(requests);
  if (scene.elsewhere) return { ...planner.say("leftAlone"), lacks: "referent" };
  if (!scene.undo?.length) return planner.say("leftAlone");
  const calls = path.some((piece) => means(piece, "cancel")) ? harmlessUndo(scene) : [];
  return calls.length > 0 ? planner.of({ calls: [...calls] }) : planner.say("unsure");
}

const costOf = (path: readonly Piece[]): number =>
  path.reduce((sum, { type, cost }) => sum + (type === "item" ? 1 : cost), 0);

/** Given enough readings, nearly any words make some command. So a reading must stay close to the likeliest. */
function isPlausible(path: readonly Piece[], likeliest: readonly Piece[]): boolean {
  const isItem = (guard: Piece): boolean =>
    path.some(({ type, from, to }) => type === "item" && from <= guard.from && guard.to <= to);
  const guards = likeliest.filter(
    (piece) => means(piece, "not", "if", "later", "tomorrow") || (means(piece, "is") && means(piece, "state")),
  );
  const isGuarded = guards.every((guard) => path.includes(guard) || isItem(guard));
  return (
    isGuarded &&
    costOf(path) <= costOf(likeliest) + COST_SPREAD_MAX &&
    path.filter(({ isMisheard }) => isMisheard).length <= 1
  );
}

/** The likeliest reading that makes sense. One that finds no device counts only if no other does better. */
function bestOf(lattice: Lattice, scene: Scene): Plan | undefined {
  let refusal: Plan | undefined;
  let likeliest: Piece[] | undefined;
  // Each reading costs as much as the text is long, so a long list of devices gets fewer.
  const readingsMax = READINGS_MAX * Math.min(1, TEXT_CHARS_MAX / lattice.text.length);
  for (const path of pathsThrough(lattice, readingsMax)) {
    likeliest ??= path;
    const plan = isPlausible(path, likeliest) ? planOf(path, lattice, scene) : undefined;
    if (plan && !plan.lacks) return plan;
    refusal ??= plan;
    // A device's whole name is nothing else: "Always On" asks for nothing.
    if (likeliest.length === 1 && likeliest[0]?.type === "name") break;
  }
  return refusal;
}

function readIn(language: string, text: string, scene: Scene): Plan | undefined {
  const lattice = latticeOf(text, scene, language);
  const plan = bestOf(lattice, scene);
  // Guessing at words takes quadratic time, so a long command must be exact.
  if ((plan && !plan.lacks) || text.length > TEXT_CHARS_MAX || !addMisheard(lattice)) return plan;
  const heard = bestOf(lattice, scene);
  return heard && !heard.lacks ? heard : plan;
}

/** Turns a request or question into a plan. It abstains unless it can account for every word. */
export function reflex(text: string, scene: Scene): Plan | undefined {
  if (text.length > COMMAND_CHARS_MAX) return undefined;
  const [first = "en"] = scene.languages ?? [];
  const plan = readIn(first, text, scene);
  // Most chats stay in one language, and then no other is ever loaded.
  if (plan?.calls.length) return plan;
  const codes = languagesOf(text, scene);
  // Among languages that fit equally, only something to do is a reason to leave the chat's own.
  const isWorthy = (other: Plan | undefined): boolean =>
    !codes.includes(first) || Boolean(other?.wish ?? other?.question);
  const plans = codes.map((code) => (code === first ? plan : [readIn(code, text, scene)].find(isWorthy)));
  return plans.find((each) => each && !each.lacks) ?? plans.find(Boolean) ?? readAroundAside(text, scene, codes);
}

/** Passing over words is a guess, so a risky action is only offered. */
function readAroundAside(text: string, scene: Scene, [language = "en", ...others]: string[]): Plan | undefined {
  if (language === "en" || others.length > 0 || text.length > TEXT_CHARS_MAX) return undefined;
  const rest = withoutAside(latticeOf(text, scene, language));
  const plan = rest === undefined ? undefined : readIn(language, rest, scene);
  if (!plan?.wish) return plan?.question ? plan : undefined;
  return plan.calls.some((call) => isRiskyCall(call, plan.devices, scene.home))
    ? new Planner(scene.home, language).offer(plan)
    : plan;
}
