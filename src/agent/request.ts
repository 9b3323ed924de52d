import { phrasebook } from "../home/phrasebook.js";
import { type Intent, readIntent } from "../understand/prose/intent.js";
import type { Scene } from "../understand/scene.js";
import type { Entry } from "./session.js";

/** How the requests begin that commands make. They are known by their words, so /retry and a restart keep them. */
export const EXECUTE = "Carry out this plan now:\n";
export const TRANSLATE = "Translate this text";

/** The number or bullet of a list's item. */
export const STEP_MARK = /^\s*(?:(?:step )?\d+[.):]|[-*•])\s+/i;

/** The words that a model is held to in a turn, and what code can tell from them. */
export function readRequest(turn: readonly Entry[], scene: Scene): { request: string; intent: Intent } {
  const first = turn[0]?.message.content ?? "";
  if (first.startsWith(TRANSLATE)) {
    const objection = "Nothing was changed, since that was only to be translated.";
    return { request: TRANSLATE, intent: { ...readIntent(TRANSLATE, scene), isFiction: true, objection } };
  }
  const answers = turn.flatMap(({ message }, n) => {
    const asked = turn[n - 1]?.question;
    return asked?.expects === "answer" && asked.choices ? message.content : [];
  });
  const isPlan = first.startsWith(EXECUTE);
  const asked = isPlan ? stepsOf(first.slice(EXECUTE.length)) : [first];
  const request = [...asked, ...answers].reduce((text, next) => `${text.replace(/(?<![.!?])$/, ".")} ${next}`);
  const intent = readIntent(request, scene);
  // The user has agreed to the plan, or has said which device was meant. Neither makes Mote able to wait.
  const isLifted = isPlan
    ? intent.objection !== phrasebook().say("cannotWait")
    : answers.length > 0 && intent.clauses.some(({ doubt }) => doubt === intent.objection);
  return { request, intent: isLifted ? { ...intent, objection: undefined, isFiction: false } : intent };
}

function stepsOf(plan: string): string[] {
  const steps = plan.split("\n").filter((line) => STEP_MARK.test(line));
  return steps.length > 0 ? steps.map((step) => step.replace(STEP_MARK, "").trim()) : [plan];
}
