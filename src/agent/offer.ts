import type { KnownDevice } from "../home/home.js";
import { fold, hasPhrase } from "../home/names.js";
import { DEVICE_GET, DEVICE_SET } from "../home/select.js";
import type { ModelRequest, ToolSpec } from "../llm/model.js";
import { estimateTokens } from "../llm/tokens.js";
import type { Tool } from "../toolbox/tool.js";
import type { Clause, Intent } from "../understand/intent.js";
import { bare, clausesOf } from "../understand/language.js";

const SMALL_TOOLS_MAX = 3;
const SMALL_DEVICES_MAX = 6;
const REQUEST_CHARS_MAX = 2000;
const VERB_WEIGHT = 10;

export type Offer = Pick<ModelRequest, "tools" | "toolChoice">;
export type Offerable = ToolSpec & Pick<Tool, "keywords" | "effect">;

const specOf = ({ name, description, parameters }: ToolSpec): ToolSpec => ({ name, description, parameters });

function relevance({ name, keywords }: Offerable, request: string): number {
  const said = (keywords ?? fold(name).split(" ")).filter((word) => hasPhrase(request, word));
  // The first word is the verb, which outweighs the rest: "save the file" does not read one.
  return said.length + (said.some((word) => `${request} `.startsWith(`${word} `)) ? VERB_WEIGHT : 0);
}

function byRelevance(tools: readonly Offerable[], request: string): Offerable[] {
  return tools.toSorted((a, b) => relevance(b, request) - relevance(a, request));
}

/** Every tool, in a fixed order that keeps the prompt's prefix stable. If they do not all fit, the likeliest. */
export function offerAll(tools: readonly Offerable[], request: string, intent: Intent, tokensMax: number): ToolSpec[] {
  const isForHome = ({ name }: ToolSpec): boolean =>
    (name === DEVICE_SET || name === DEVICE_GET) && intent.clauses.some(({ isAboutHome }) => isAboutHome);
  const ranked = [
    ...tools.filter(isForHome),
    ...byRelevance(
      tools.filter((tool) => !isForHome(tool)),
      fold(request),
    ),
  ];
  let left = tokensMax;
  const fitting = ranked.filter((tool) => {
    const tokens = estimateTokens(JSON.stringify(specOf(tool)));
    if (tokens > left) return false;
    left -= tokens;
    return true;
  });
  return tools.filter((tool) => fitting.includes(tool)).map(specOf);
}

function nameOf(devices: readonly KnownDevice[], group?: string[]): Record<string, unknown> {
  // Left to pick, a small model would switch one of "the lights".
  if (group && group.length <= SMALL_DEVICES_MAX) return { name: { enum: [group] } };
  const names = [...new Set(devices.map(({ name }) => name))].slice(0, SMALL_DEVICES_MAX);
  const areas = [...new Set(devices.map(({ area }) => area))];
  // With the room given, a name that is used in several rooms still finds its device.
  return { name: { enum: names }, ...(areas.length === 1 && areas[0] ? { area: { enum: areas } } : {}) };
}

const objectOf = (properties: Record<string, unknown>): Record<string, unknown> => ({
  type: "object",
  properties,
  required: Object.keys(properties),
});

/** The one closed question that a clause about devices comes down to, if it does. */
function closedCall(
  { mood, isChange, devices, group, verbs }: Clause,
  intent: Intent,
): Omit<ToolSpec, "description"> | undefined {
  if (intent.isFiction) return undefined;
  if (mood === "question" && devices.length > 0)
    return { name: DEVICE_GET, parameters: objectOf(nameOf(devices, group)) };
  const able = devices.filter((device) => verbs.some((verb) => device.verbs.includes(verb)));
  if (!isChange || able.length === 0 || intent.isHedged || intent.objection) return undefined;
  const action = { enum: verbs.filter((verb) => able.some((device) => device.verbs.includes(verb))) };
  const value = verbs.includes("set") ? { value: { type: "integer", minimum: 0, maximum: 100 } } : {};
  return { name: DEVICE_SET, parameters: objectOf({ ...nameOf(able, group), action, ...value }) };
}

/** The calls that code can tell a request still needs, each narrowed to what its words allow. `made` names tools. */
export function closedCalls(tools: readonly Offerable[], intent: Intent, made: readonly string[]): ToolSpec[] {
  const needed = intent.clauses.flatMap((clause) => {
    const call = closedCall(clause, intent);
    const tool = tools.find(({ name }) => name === call?.name);
    return call && tool ? [{ ...specOf(tool), ...call }] : [];
  });
  for (const name of made) {
    const at = needed.findIndex((call) => call.name === name);
    if (at !== -1) needed.splice(at, 1);
  }
  return needed;
}

/** A small model is lost among many tools, and left free it talks about a call instead of making it. */
export function offerFew(tools: readonly Offerable[], request: string, intent: Intent, made: readonly string[]): Offer {
  const [next] = closedCalls(tools, intent, made);
  if (next) return { tools: [next], toolChoice: "required" };
  // It calls almost any tool that it is offered, so it gets only the likeliest, and for a question none that acts.
  const isQuestion = intent.clauses.every(({ mood }) => mood === "question");
  const usable = tools.filter(({ effect }) => !isQuestion || effect === "read");
  const fitting = clausesOf(request.slice(0, REQUEST_CHARS_MAX)).flatMap((clause) => {
    const { text } = bare(clause);
    const most = Math.max(1, ...usable.map((tool) => relevance(tool, text)));
    return usable.filter((tool) => relevance(tool, text) === most);
  });
  return { tools: [...new Set(fitting)].slice(0, SMALL_TOOLS_MAX).map(specOf), toolChoice: "auto" };
}
