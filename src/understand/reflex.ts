import { Wording } from "../home/wording.js";
import { clausesOf } from "./clause.js";
import { type Plan, Planner } from "./plan.js";
import { requestsIn } from "./requests.js";
import { Resolver } from "./resolve.js";
import type { Scene } from "./scene.js";
import type { Lattice, Piece } from "./words/lattice.js";
import { pathsThrough } from "./words/paths.js";
import { languagesOf, latticeOf, TEXT_CHARS_MAX } from "./words/reading.js";

const READINGS_MAX = 96;

function planOf(path: readonly Piece[], lattice: Lattice, scene: Scene): Plan | undefined {
  const requests = requestsIn(clausesOf(path), lattice, scene);
  if (typeof requests !== "string") return requests && new Resolver(requests, lattice, scene).plan();
  return new Planner(scene, new Wording(scene.home, lattice.lexicon.code)).say(requests);
}

/** The likeliest reading that makes sense. One that finds no device counts only if no other does better. */
function bestOf(lattice: Lattice, scene: Scene): Plan | undefined {
  let refusal: Plan | undefined;
  let count = 0;
  for (const path of pathsThrough(lattice)) {
    const plan = planOf(path, lattice, scene);
    if (plan && !plan.lacks) return plan;
    refusal ??= plan;
    // A device's whole name is nothing else: "Always On" asks for nothing.
    const isName = count === 0 && path.length === 1 && path[0]?.type === "name";
    if (isName || ++count === READINGS_MAX) break;
  }
  return refusal;
}

function readIn(language: string, text: string, scene: Scene): Plan | undefined {
  const lattice = latticeOf(text, scene, language);
  const plan = bestOf(lattice, scene);
  if ((plan && !plan.lacks) || !lattice.addMisheard()) return plan;
  const heard = bestOf(lattice, scene);
  return heard && !heard.lacks ? heard : plan;
}

/** Turns a request or question into a plan. It abstains unless it can account for every word. */
export function reflex(text: string, scene: Scene): Plan | undefined {
  if (text.length > TEXT_CHARS_MAX) return undefined;
  const [first = "en", ...others] = scene.languages ?? [];
  const plan = readIn(first, text, scene);
  // Most chats stay in one language, and then no other is ever loaded.
  if (others.length === 0 || plan?.calls.length) return plan;
  const plans = languagesOf(text, scene).map((code) => (code === first ? plan : readIn(code, text, scene)));
  return plans.find((each) => each && !each.lacks) ?? plans.find(Boolean);
}
