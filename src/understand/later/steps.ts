import type { Plan } from "../plan.js";
import { reflex } from "../reflex.js";
import type { Scene } from "../scene.js";
import { TEXT_CHARS_MAX } from "../words/reading.js";
import type { Step } from "./forms.js";
import { grammarsOf } from "./grammar.js";
import { Marked } from "./marked.js";
import type { Problem } from "./timing.js";

export type Fault = Problem & Pick<Plan, "lacks">;
type Steps = { steps: Step[] } | Fault;

export const stepsOf = ({ calls }: Pick<Plan, "calls">): Step[] =>
  calls.map(({ name, args }) => ({ tool: name, args }));

function commandsIn(words: string, scene: Scene): Steps | undefined {
  const plan = reflex(words, scene);
  return (
    plan &&
    (plan.question || plan.calls.length === 0
      ? { problem: plan.text ?? "", lacks: plan.lacks }
      : { steps: stepsOf(plan) })
  );
}

/** "Tell me the temperature" is a reading, and "tell me the door is open" is something to say. */
function tellingIn(marked: Marked, words: Marked["words"], scene: Scene): Steps | undefined {
  const { text, told } = marked.match("tell", words) ?? { text: undefined, told: [] };
  if (told?.length === 0) return undefined;
  const isStatement = told && marked.match("statement", told);
  const read = told && !isStatement ? commandsIn(marked.said(words), scene) : undefined;
  if (told && !isStatement) return read && "steps" in read ? read : { steps: [{ ask: marked.said(words) }] };
  return { steps: [{ say: marked.said(text ?? told) }] };
}

function stepsIn(marked: Marked, scene: Scene): Steps | undefined {
  const { words } = marked;
  const start = words.findIndex(
    (_, n) => (n === 0 || marked.isBreak(n)) && marked.match("tell", words.slice(n)) !== undefined,
  );
  const before = marked.said(marked.trimmed(words.slice(0, Math.max(0, start))));
  // What follows an "and" is part of the message, unless it is a command and the message is not a reminder's.
  const end = words.findIndex((_, n) => {
    const told = n > start && marked.isBreak(n) && marked.match("tell", marked.trimmed(words.slice(start, n)));
    return told && !told.text && reflex(marked.said(words.slice(n)), scene)?.calls.length;
  });
  const parts = [
    start === -1 ? commandsIn(marked.text, scene) : before ? commandsIn(before, scene) : { steps: [] },
    start === -1
      ? { steps: [] }
      : tellingIn(marked, marked.trimmed(words.slice(start, end === -1 ? undefined : end)), scene),
    end === -1 ? { steps: [] } : commandsIn(marked.said(words.slice(end)), scene),
  ];
  if (!parts.every((part) => part !== undefined)) return undefined;
  return (
    parts.find((part) => "problem" in part) ?? { steps: parts.flatMap((part) => ("steps" in part ? part.steps : [])) }
  );
}

/** Commands, "tell me ..." and "remind me ...", as steps. A bare "tell me" is an empty `say`. */
export function readSteps(words: string, scene: Scene): Steps | undefined {
  if (words.length > TEXT_CHARS_MAX) return undefined;
  let problem: Steps | undefined;
  for (const grammar of grammarsOf(scene.languages)) {
    const found = stepsIn(new Marked(words, grammar, scene), scene);
    if (found && "steps" in found) return found;
    problem ??= found;
  }
  return problem ?? commandsIn(words, scene);
}
