import type { Registry } from "../toolbox/registry.js";
import type { Tool } from "../toolbox/tool.js";
import { isAimedAt } from "../understand/errands/relevance.js";
import { relevant } from "./offer.js";
import type { Entry } from "./session.js";

/** Up to so many tools of nodes are shown like any others. */
const FEW_MAX = 32;
const CHOSEN_MAX = 64;

/** The tools that a model may be shown. Of many nodes' tools, only those that the request or the chat points at. */
export function atHand(tools: Tool[], registry: Registry, request: string, chat: readonly Entry[]): Tool[] {
  const lent = tools.filter((tool) => registry.isLent(tool));
  if (lent.length <= FEW_MAX) return tools;
  const named = lent.filter((tool) => isAimedAt(tool, request));
  const fitting = relevant(
    (named.length > 0 ? named : lent).map((tool) => ({ ...tool, parameters: {} })),
    request,
  );
  const called = chat.flatMap(({ message }) => (message.role === "tool" ? message.name : [])).reverse();
  const chosen = new Set([...new Set([...fitting, ...named.map(({ name }) => name), ...called])].slice(0, CHOSEN_MAX));
  return tools.filter((tool) => chosen.has(tool.name) || !registry.isLent(tool));
}
