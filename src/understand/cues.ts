import type { Plan } from "./plan.js";
import type { Scene } from "./scene.js";
import { lexiconOf } from "./words/lexicon.js";

type Cue = "laterCue" | "memoryCue" | "teachingCue";

/**
 * Whether the words call for a grammar that is loaded only when needed. An order that reflex has understood, `plain`,
 * is tested in its own language alone, so that no other is loaded for it.
 */
export function hasCue(cue: Cue, text: string, scene: Scene, plain: Plan | undefined): boolean {
  const codes = plain?.calls.length ? [plain.language] : (scene.languages ?? ["en"]);
  return codes.some((code) => lexiconOf(code)[cue]?.test(text));
}
