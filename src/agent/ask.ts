import { fold, hasPhrase } from "../home/names.js";
import { isRecord } from "../kernel/json.js";
import type { Action } from "../toolbox/action.js";
import { sentencesOf } from "../understand/prose/sentence.js";
import { reflex } from "../understand/reflex.js";
import type { Scene } from "../understand/scene.js";
import type { Truth } from "./truth.js";

const ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"];
const CARDINALS = ["one", "two", "three", "four", "five", "six", "seven", "eight"];

/** What a tool that `asks` has asked. Whatever comes before the question is held to the truth like any reply. */
export function questionOf({ text, proposal }: Action, truth: Truth): { text: string; choices: string[] } {
  const { question, options } = isRecord(proposal?.input) ? proposal.input : { question: "", options: [] };
  const before = typeof question === "string" ? sentencesOf(question).slice(0, -1) : [];
  const allows = truth.judge();
  const claims = before.filter((sentence) => !allows(sentence));
  return {
    text: claims.reduce((rest, claim) => rest.replace(claim, ""), text),
    choices: Array.isArray(options) ? options.map(String) : [],
  };
}

function choiceIn(text: string, choices: readonly string[]): string | undefined {
  // A choice's own words come first, since they may be a number.
  const exact = choices.find((choice) => fold(choice) === fold(text));
  const words = fold(text).replace(/^(?:(?:the|number|option|choice) )+|(?: (?:one|option|please))+$/g, "");
  if (exact || words === "") return exact;
  if (words === "last") return choices.at(-1);
  const nth = choices.find((_, n) =>
    [ORDINALS[n], CARDINALS[n], `${n + 1}`].includes(words.replace(/(?<=\d)(st|nd|rd|th)$/, "")),
  );
  const holding = choices.filter((choice) => hasPhrase(fold(choice), words));
  // "Delete it" is part of "do not delete it".
  const isSure = holding.length === 1 && !/\b(no|not|dont|never|without|except)\b/.test(fold(holding[0] ?? ""));
  return nth ?? (isSure ? holding[0] : undefined);
}

/** The answer to a model's question, with a choice spelt out. Undefined if the message is plainly a new request. */
export function answerIn(
  text: string,
  choices: readonly string[],
  { home, area, languages }: Scene,
): string | undefined {
  const choice = choiceIn(text, choices);
  if (choice) return choice;
  const words = fold(text).replace(/^the /, "");
  const isName = home.devices.some(({ name }) => fold(name) === words);
  // With nothing for "it" to mean, only a request that stands by itself makes calls.
  return !isName && reflex(text, { home, area, languages })?.calls.length ? undefined : text;
}
