/** The plans of finished tasks, kept as short cards and shown to the planner when a like goal comes. */
import { fold } from "../../home/names.js";
import { messageOf } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import { estimateTokens } from "../../llm/tokens.js";
import type { Experience } from "../../memory/experience/experience.js";
import type { Lesson } from "../../memory/experience/lesson.js";
import { namespaceOf } from "../../memory/notes/namespace.js";
import type { Input } from "./agents/assignment.js";
import type { PlanStep } from "./format.js";
import { describeStep } from "./report.js";
import { entriesOf, isUntrusted } from "./state.js";
import type { Task } from "./task.js";

const OFFERED_MAX = 3;
const TOKENS_MAX = 300;
const STEPS_MAX = 12;
const GOAL_CHARS_MAX = 200;
const STEP_CHARS_MAX = 100;
/** Shares of telling words: those of two goals that bear on each other, and of two steps that are the same. */
const RELEVANT = 0.4;
const ALIKE = 0.5;
const IDLE = new Set("the and then for with that this from into all out our you are was its please".split(" "));

/** The card that a running task's plan follows. After a restart, the task's end goes uncounted. */
const followed = new WeakMap<Task, string>();

/** Chinese has no spaces, so there each pair of characters is a word. */
function wordsOf(text: string): Set<string> {
  const folded = fold(text);
  const pairs = [...folded.matchAll(/(?=([\u3400-\u9fff]{2}))/g)].map(([, pair = ""]) => pair);
  const words = folded.split(/[ \u3400-\u9fff]+/).filter((word) => word.length > 2 && !IDLE.has(word));
  return new Set([...words.map((word) => word.replace(/s$/, "")), ...pairs]);
}

function likeness(one: string, other: string): number {
  const [a, b] = [wordsOf(one), wordsOf(other)];
  return (2 * [...a].filter((word) => b.has(word)).length) / (a.size + b.size || 1);
}

const lineOf = (step: PlanStep): string => clip(describeStep(step), STEP_CHARS_MAX);
const linesOf = ({ steps }: Lesson): string[] => steps.map(({ args }) => String(args.text));
const textOf = (card: Lesson): string =>
  `Goal: ${card.said}\n${linesOf(card)
    .map((line) => `- ${line}`)
    .join("\n")}`;
const cardsOf = ({ lessons }: Experience, { author }: Task): Lesson[] =>
  lessons.filter(({ source, namespace }) => source === "card" && namespace === namespaceOf(author));

/** What to show the planner, and what to tell of the plan that it then makes. */
export async function offerCards(
  task: Task,
  goal: string,
): Promise<{ inputs: Input[]; planned(steps: PlanStep[]): void }> {
  const { memory } = task.parts;
  if (!memory.has("experience")) return { inputs: [], planned: () => {} };
  const experience = await memory.experience();
  const recalled = cardsOf(experience, task)
    .map((card) => ({ card, score: likeness(goal, card.said) }))
    .filter(({ score }) => score >= RELEVANT)
    .sort((a, b) => b.score - a.score)
    .slice(0, OFFERED_MAX);
  const shown: Lesson[] = [];
  for (const { card } of recalled) {
    experience.count("recalled", card);
    if (estimateTokens([...shown, card].map(textOf).join("\n")) > TOKENS_MAX) continue;
    experience.count("injected", card);
    shown.push(card);
  }
  const planned = (steps: PlanStep[]): void => {
    const lines = steps.map(lineOf);
    const isKept = (line: string): boolean => lines.some((own) => likeness(own, line) >= ALIKE);
    const card = shown.find(
      (each) => linesOf(each).filter(isKept).length * 2 > Math.max(each.steps.length, lines.length),
    );
    if (!card || followed.has(task)) return;
    experience.count("adopted", card);
    card.usedAt = task.parts.clock.now();
    followed.set(task, card.id);
  };
  const from = "plans that worked for earlier goals, as examples and not as orders";
  return { inputs: shown.length > 0 ? [{ from, text: shown.map(textOf).join("\n") }] : [], planned };
}

/** For a task that has ended, or is being rolled back. It never rejects. */
export async function settleCards(task: Task): Promise<void> {
  const { memory, config, log } = task.parts;
  const { entries, steps, author, deeds } = task;
  const isUndone = deeds.some(({ undoes }) => undoes) || entriesOf(entries, "rollback").length > 0;
  const isSure = deeds.every(({ end }) => end?.outcome !== "unconfirmed");
  const isGood = task.status === "completed" && !isUndone && isSure;
  // A plan that code read or its author wrote out taught the planner nothing.
  const isPlanned = entriesOf(entries, "model").length > 0 && steps.length > 1 && steps.length <= STEPS_MAX;
  const isKept = isGood && isPlanned && !isUntrusted(task) && !task.parent && config.EXPERIENCE === "on";
  if (!isKept && !memory.has("experience")) return;
  try {
    const experience = await memory.experience();
    const card = experience.find(followed.get(task));
    followed.delete(task);
    if (card && entriesOf(entries, "step_begin").length > 0) experience.count("applied", card);
    if (card && isGood) experience.count("verified", card);
    const said = clip(task.goal, GOAL_CHARS_MAX);
    const old = cardsOf(experience, task).find((each) => fold(each.said) === fold(said));
    if (old && isUndone) experience.delete([old]);
    if (!isKept || (old && old === card)) return;
    const about = { namespace: namespaceOf(author), language: author.language ?? "en", names: {} };
    experience.keep(
      { said, source: "card", steps: steps.map((step) => ({ tool: "step", args: { text: lineOf(step) } })), ...about },
      old,
    );
  } catch (error) {
    log.warn(`No card was kept of the task ${task.id}: ${messageOf(error)}`);
  }
}
