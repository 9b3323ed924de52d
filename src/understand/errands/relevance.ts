/** How well a request fits tools that no model was trained on, by their keywords, names and descriptions. */
import { fold, hasPhrase } from "../../home/names.js";
import type { ToolSpec } from "../../llm/model.js";
import type { Tool } from "../../toolbox/tool.js";

export type Offerable = ToolSpec & Pick<Tool, "keywords" | "effect">;

const VERB_WEIGHT = 10;
const DESCRIPTION_WEIGHT = 0.4;
const EMPTY = new Set(
  "the and for with from that this what which you your are has have can get its into does how".split(" "),
);

/** Without endings, so that "tides" finds `get_tide`. */
function stemsOf(text: string): Set<string> {
  const words = fold(text.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ")).split(" ");
  return new Set(
    words
      .filter((word) => word.length > 2 && !EMPTY.has(word))
      .map((word) => word.replace(/(?<=\w{3})(e?s|e|ed|ing)$/, "")),
  );
}

/** Whether the request has a keyword of the tool, or with none, most of its name. */
export function isAimedAt({ name, keywords }: Pick<Tool, "name" | "keywords">, request: string): boolean {
  if (keywords) return keywords.some((word) => hasPhrase(fold(request), fold(word)));
  const [own, said] = [stemsOf(name), stemsOf(request)];
  return own.size > 0 && [...own].filter((stem) => said.has(stem)).length > own.size / 2;
}

/** Gives a score to each tool. A keyword, or a word of one tool's name, is worth 1, and a shared word its share. */
export function scorer(tools: readonly Offerable[]): (request: string) => number[] {
  const words = tools.map(({ name, description }) => ({ name: stemsOf(name), description: stemsOf(description) }));
  return (request) => {
    const folded = fold(request);
    const scores = tools.map((tool) => {
      const { keywords } = tool;
      if (!keywords) return Number(isAimedAt(tool, request));
      const said = keywords.map(fold).filter((word) => hasPhrase(folded, word));
      // The first word is the verb, which outweighs the rest: "save the file" does not read one.
      return said.length + (said.some((word) => `${folded} `.startsWith(`${word} `)) ? VERB_WEIGHT : 0);
    });
    for (const stem of stemsOf(request)) {
      const named = words.flatMap(({ name }, n) => (name.has(stem) && !tools[n]?.keywords ? n : []));
      const described = words.flatMap(({ description }, n) => (description.has(stem) ? n : []));
      for (const n of named) scores[n] = (scores[n] ?? 0) + named.length ** -0.5;
      for (const n of described) scores[n] = (scores[n] ?? 0) + DESCRIPTION_WEIGHT * described.length ** -0.5;
    }
    return scores;
  };
}
