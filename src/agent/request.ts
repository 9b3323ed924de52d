import { phrasebook } from "../home/phrasebook.js";
import type { Tool } from "../toolbox/tool.js";
import { errandModel } from "../understand/errands/errands.js";
import type { ToolGuesser } from "../understand/prose/clause.js";
import { type Intent, readIntent } from "../understand/prose/intent.js";
import { bare, clausesOf, WORDS } from "../understand/prose/language.js";
import { sentencesOf } from "../understand/prose/sentence.js";
import type { Scene } from "../understand/scene.js";
import { EXECUTE, TRANSLATE } from "./commands.js";
import type { Entry } from "./session.js";

/** A model reads it as a refusal's reason, and the user if nothing else came of the turn. */
const NOT_NOW =
  "Nothing was changed: that is for later or for a time, so it takes a schedule or a rule, and none was made.";

/** The number or bullet of a list's item. */
export const STEP_MARK = /^\s*(?:(?:step )?\d+[.):]|[-*•])\s+/i;

/** A reply to a model's question, as words of the request. */
interface Answer {
  words: string;
  kind?: Intent["answer"];
}

function guesserOf(tools: readonly Tool[]): ToolGuesser {
  return (text) => {
    const { label, probability } = errandModel().guess(text);
    const tool = tools.find(({ name }) => name === label.tool);
    return tool && { name: tool.name, isDeed: tool.effect !== "read" && !tool.delegates, probability };
  };
}

/** What a question offers to do: the "play it" of "Shall I play it?". */
function offerIn(asked: string): string | undefined {
  const question =
    sentencesOf(asked)
      .find((sentence) => sentence.includes("?"))
      ?.replace(/\?.*/s, "") ?? "";
  return WORDS.offer.exec(question)?.[1] ?? (WORDS.imperative.test(bare(question).text) ? question : undefined);
}

/** A yes makes the offer the user's own request, and a no forbids it. */
function answerOf(said: string, asked: string, choices: readonly string[], scene: Scene): Answer {
  const offer = offerIn(asked);
  const [first = said, ...rest] = clausesOf(said);
  const word = bare(first).text;
  if (WORDS.no.test(word)) {
    // A no to one device leaves the rest of the request standing.
    const isNarrow = rest.length > 0 || (offer && readIntent(offer, scene).devices.length > 0);
    return { words: offer ? [`Do not ${offer}.`, ...rest].join(" ") : said, kind: isNarrow ? undefined : "no" };
  }
  // "Ok" is all filler, and leaves no word.
  if (offer && (word === "" || WORDS.yes.test(word))) return { words: [`Can you ${offer}.`, ...rest].join(" ") };
  if (!choices.includes(said)) return { words: said };
  return { words: offer && /\b(which|what)\b/i.test(asked) ? `Can you ${offer} ${said}` : said, kind: "pick" };
}

/** The words that a model is held to in a turn, and what code can tell from them. */
export function readRequest(
  turn: readonly Entry[],
  scene: Scene,
  tools: readonly Tool[],
): { request: string; intent: Intent } {
  const first = turn[0]?.message.content ?? "";
  if (first.startsWith(TRANSLATE)) {
    const objection = "Nothing was changed, since that was only to be translated.";
    return { request: TRANSLATE, intent: { ...readIntent(TRANSLATE, scene), isFiction: true, objection } };
  }
  const answers = turn.flatMap(({ message }, n) => {
    const { question, message: asked } = turn[n - 1] ?? {};
    const choices = question?.expects === "answer" && question.choices;
    return choices && asked ? answerOf(message.content, asked.content, choices, scene) : [];
  });
  const isPlan = first.startsWith(EXECUTE);
  const asked = isPlan ? stepsOf(first.slice(EXECUTE.length)) : [first];
  const request = [...asked, ...answers.map(({ words }) => words)].reduce(
    (text, next) => `${text.replace(/(?<![.!?])$/, ".")} ${next}`,
  );
  const intent = { ...readIntent(request, scene, guesserOf(tools)), answer: answers.at(-1)?.kind };
  if (intent.answer === "no") {
    const objection = phrasebook().say("leftAlone");
    return { request, intent: { ...intent, objection, wantsChange: false, wantsErrand: false } };
  }
  if (isPlan) intent.callsMin = asked.length;
  const isLater = intent.objection === phrasebook().say("cannotWait");
  if (isLater && tools.some(({ name }) => name === "schedule_add"))
    return { request, intent: { ...intent, objection: NOT_NOW, isForLater: true } };
  // The user has agreed to the plan, or has said which device was meant. Neither makes it a request for now.
  const isLifted = isPlan
    ? !isLater
    : answers.length > 0 && intent.clauses.some(({ doubt }) => doubt === intent.objection);
  return { request, intent: isLifted ? { ...intent, objection: undefined, isFiction: false } : intent };
}

function stepsOf(plan: string): string[] {
  const steps = plan.split("\n").filter((line) => STEP_MARK.test(line));
  return steps.length > 0 ? steps.map((step) => step.replace(STEP_MARK, "").trim()) : [plan];
}
