import { isCommand } from "../../agent/commands.js";
import { reflex } from "../../understand/reflex.js";
import type { Scene } from "../../understand/scene.js";
import { means } from "../../understand/words/lattice.js";
import { latticeOf } from "../../understand/words/reading.js";

/** The commands that work on a chat's past. */
const LOOKS_BACK = /^\/(undo|retry|cancel|plan|execute|rewind|compact|new|load)\b/i;

/**
 * Whether a message means the same whatever was said before it. This only decides where it is best answered: an agent
 * that lacks the context asks, and never guesses.
 */
export function isStandalone(text: string, scene: Scene): boolean {
  if (isCommand(text)) return !LOOKS_BACK.test(text);
  const plan = reflex(text, scene);
  if (!plan || plan.question || (plan.calls.length === 0 && plan.lacks !== "device")) return false;
  if (plan.calls.length > 0 && plan.devices.length === 0) return true;
  const { all } = latticeOf(text, scene, plan.language ?? "en");
  const names = all.some((piece) => piece.type === "name" || means(piece, "noun", "everything"));
  return names && !all.some((piece) => means(piece, "it", "them", "also", "other", "fix"));
}
