import { COLORS } from "../home/color.js";
import type { Verb } from "../home/device.js";
import type { KnownDevice } from "../home/home.js";
import { rangeOf, ruleFor, verbFor } from "../home/kinds.js";
import { hasPhrase } from "../home/names.js";
import { DEVICE_GET, DEVICE_SET } from "../home/select.js";
import { clip } from "../kernel/text.js";
import type { Message, ModelRequest, ToolSpec } from "../llm/model.js";
import { estimateTokens } from "../llm/tokens.js";
import type { ToolCall } from "../toolbox/tool.js";
import { errandModel } from "../understand/errands/errands.js";
import { type Offerable, scorer } from "../understand/errands/relevance.js";
import type { Clause } from "../understand/prose/clause.js";
import type { Intent } from "../understand/prose/intent.js";
import { readNumber, WORDS } from "../understand/prose/language.js";
import { REFERENCE } from "./history.js";
import { isOfMemory } from "./later-tools.js";

const SMALL_DESCRIPTION_CHARS_MAX = 120;
const SMALL_DEVICES_MAX = 6;
const REQUEST_CHARS_MAX = 2000;
/** Few tools move with the request, so that the rest stay the same from turn to turn. */
const RELEVANT_MAX = 8;
const RELEVANT_SCORE_MIN = 0.2;
const TELLING_LENGTH_MAX = 200;
/** Of use for any request, though no word of one points at them. */
const GENERAL_TOOLS = [DEVICE_SET, "checklist", "run_code"];
/** The ways into work that happens later or elsewhere. */
const OPENERS = ["schedule_add", "rule_add", "task_submit", "delegate"];
const GLANCES = ["schedule_list", "rule_list", "task_list", "device_why"];
/** Words of time, condition, sequence, errand or work under way. They err on the side of offering. */
const OF_LATER = new RegExp(
  `\\d|\\b(?:${[
    "later|soon|sec(?:ond)?|min(?:ute)?|hour|\\w*day|daily|week|month|year|tomorrow|morning|noon|afternoon|evening",
    "(?:to|mid)?night|sun(?:set|rise)|dawn|dusk|dark|o.?clock|half|quarter|bedtime|every|each|always|never|next|moment",
    "when|once|if|unless|until|till|while|after|before|then|first|finally|case|why|who|automat|routine|step|plan",
    "remind|forget|wake|ping|nudge|notif|alert|warn|watch|monitor|keep|know|wait|snooze|background|agent|research|investigat",
    "find|look|compar|going on|running|working|doing|pending|coming|left|progress|status|cancel|stop|pause|resume|undo|roll",
  ].join("|")})`,
  "i",
);
/** Those words are English, so a request that may not be gets the benefit of the doubt. */
const ENGLISH = /\b(?:the|are|what|how|where|you|your|my|and|about|please|hello|hi|thanks|this|that|with|tell|it)\b/i;

function mayBeOfLater(text: string): boolean {
  const words = text.slice(0, REQUEST_CHARS_MAX);
  return OF_LATER.test(words) || !ENGLISH.test(words);
}

type Unit = { unit?: string };

export type Offer = Pick<ModelRequest, "tools" | "toolChoice">;

const specOf = ({ name, description, parameters }: ToolSpec): ToolSpec => ({ name, description, parameters });

/** What the choice of tools goes by, when they do not all fit. */
interface Occasion {
  request: string;
  intent: Intent;
  /** The chat so far, with this turn. */
  messages: readonly Message[];
  hasSkills: boolean;
  /** Besides those in the results of calls. */
  hasReferences?: boolean;
  /** The beginnings of the names of memory's tools that the request calls for. All of them when absent. */
  wanted?: readonly string[];
}

const isWanted = (name: string, { wanted = [""] }: Occasion): boolean => wanted.some((start) => name.startsWith(start));

/** A bound that no sane call comes near tells a model nothing, and the toolbox enforces it all the same. */
function isIdle(key: string, value: unknown): boolean {
  if (typeof value !== "number") return key === "additionalProperties" && value === false;
  if (key === "minimum" || key === "maximum") return Math.abs(value) >= Number.MAX_SAFE_INTEGER;
  return (key === "minLength" && value === 1) || (key === "maxLength" && value > TELLING_LENGTH_MAX);
}

const leanJsonOf = (tool: ToolSpec): string =>
  JSON.stringify(specOf(tool), (key, value: unknown) => (isIdle(key, value) ? undefined : value));

export function relevant(tools: readonly Offerable[], request: string): string[] {
  const scores = scorer(tools)(request.slice(0, REQUEST_CHARS_MAX));
  return tools
    .map(({ name }, n) => ({ name, score: scores[n] ?? 0 }))
    .filter(({ score }) => score >= RELEVANT_SCORE_MIN)
    .sort((a, b) => b.score - a.score)
    .slice(0, RELEVANT_MAX)
    .map(({ name }) => name);
}

/**
 * The tools of jobs, rules and tasks wait until the chat may bear on them. Then come the ways in, and the rest of a
 * unit once a request points at it, or one of its tools has been called. Those of memory wait to be wanted or named.
 */
function inPlay(all: readonly (Offerable & Unit)[], occasion: Occasion): Offerable[] {
  const { request, intent, messages } = occasion;
  const tools = all.filter((tool) => !isOfMemory(tool));
  const words = request.slice(0, REQUEST_CHARS_MAX);
  const results = messages.flatMap((message) => (message.role === "tool" ? message : []));
  const skill = results.findLast(({ name }) => name === "read_skill")?.content ?? "";
  const named = [
    ...results.map(({ name }) => name),
    ...(`${words} ${skill}`.match(/\w+/g) ?? []),
    ...relevant(tools, words),
  ];
  const familyOf = (name: string): string | undefined => name.split("_")[0];
  const open = new Set(tools.flatMap(({ name, unit }) => (unit && named.includes(name) ? familyOf(name) : [])));
  // The whole chat counts, so that the prompt's start changes once and not with each turn.
  const said = [words, ...messages.flatMap(({ role, content }) => (role === "user" ? content : []))];
  const mayBear = open.size > 0 || intent.isForLater || said.some(mayBeOfLater);
  return all.filter(({ name, unit }) =>
    isOfMemory({ name, unit })
      ? isWanted(name, occasion) || `${words} ${skill}`.includes(name)
      : !unit || open.has(familyOf(name)) || (mayBear && [...OPENERS, ...GLANCES].includes(name)),
  );
}

/** The names of tools, the most needed first. */
function ranked(tools: readonly Offerable[], occasion: Occasion): Set<string> {
  const { request, intent, messages, hasSkills, hasReferences } = occasion;
  const words = request.slice(0, REQUEST_CHARS_MAX);
  const results = messages.filter((message) => message.role === "tool").reverse();
  const skill = results.find(({ name }) => name === "read_skill");
  return new Set([
    ...(intent.clauses.some(({ isAboutHome }) => isAboutHome) ? [DEVICE_SET] : []),
    DEVICE_GET,
    ...(hasReferences || results.some(({ content }) => REFERENCE.test(content)) ? ["read_result"] : []),
    "ask_user",
    ...(hasSkills ? ["read_skill"] : []),
    ...tools.flatMap(({ name }) => (name.startsWith("memory_") ? name : [])),
    ...results.slice(0, RELEVANT_MAX).map(({ name }) => name),
    ...(skill?.content.match(/[\w-]+/g) ?? []),
    errandModel().guess(words).label.tool,
    ...relevant(tools, words),
    ...results.map(({ name }) => name),
    ...GENERAL_TOOLS,
    ...OPENERS,
    ...tools.map(({ name }) => name),
  ]);
}

/** Every tool in play, in a fixed order that keeps the prompt's prefix stable. If they do not all fit, the most needed. */
export function offerAll(all: readonly Offerable[], occasion: Occasion, tokensMax: number): ToolSpec[] {
  const tools = inPlay(all, occasion);
  const specs = new Map(tools.map((tool) => [tool.name, leanJsonOf(tool)]));
  if (estimateTokens([...specs.values()].join()) > tokensMax) {
    let left = tokensMax;
    for (const name of ranked(tools, occasion)) {
      const tokens = estimateTokens(specs.get(name) ?? "");
      if (tokens > left) specs.delete(name);
      else left -= tokens;
    }
  }
  return [...specs.values()].map((json): ToolSpec => JSON.parse(json));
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

/** A named white is a matter of taste, so it gives way to what the lamps can show. */
function kelvinOf(white: string, devices: readonly KnownDevice[]): number {
  const ranges = devices.flatMap((device) => rangeOf(device, "white") ?? []);
  const kelvin = Math.max(WORDS.whites.get(white) ?? 0, ...ranges.map(({ low }) => low));
  return Math.min(kelvin, ...ranges.map(({ high }) => high));
}

/** The numbers that a clause gives, so that a small model cannot make one up. */
function amountsIn({ rest, order }: Clause, devices: KnownDevice[]): number[] {
  if (order?.value !== undefined) return [order.value];
  const whites = [...WORDS.whites.keys()].filter((white) => hasPhrase(rest, white));
  const numbers = (rest.match(WORDS.levels) ?? []).flatMap((said) => readNumber(said.replace(/k$/, "")) ?? []);
  return [...whites.map((white) => kelvinOf(white, devices)), ...numbers];
}

/** The choices for a verb's `value` or `text`. Undefined if it needs one and the words offer none. */
function argumentOf(clause: Clause, devices: KnownDevice[], verb: Verb): Record<string, unknown> | undefined {
  const ranges = devices.flatMap((device) => rangeOf(device, verb) ?? []);
  if (ranges.length > 0) {
    const fits = (value: number): boolean => ranges.some(({ low, high }) => value >= low && value <= high);
    const values = amountsIn(clause, devices).filter(fits);
    return values.length > 0 ? { value: { enum: values } } : undefined;
  }
  if (!devices.some((device) => ruleFor(device, verb)?.text)) return {};
  const text = clause.order?.text;
  const texts = text ? [text] : [...COLORS.keys()].filter((color) => verb === "color" && hasPhrase(clause.rest, color));
  return texts.length > 0 ? { text: { enum: texts } } : undefined;
}

/** "To 30 percent" sets no thermostat. */
function fitsUnit({ rest }: Clause, device: KnownDevice, verb: Verb): boolean {
  return !WORDS.percent.test(rest) || (rangeOf(device, verb)?.unit ?? "%") === "%";
}

/** The one closed question that a clause about devices comes down to, if it does. */
function closedCall(clause: Clause, intent: Intent): Omit<ToolSpec, "description"> | undefined {
  const { mood, isChange, devices, group, verbs } = clause;
  if (intent.isFiction) return undefined;
  if (mood === "question" && devices.length > 0)
    return { name: DEVICE_GET, parameters: objectOf(nameOf(devices, group)) };
  const verbsOf = (device: KnownDevice): Verb[] =>
    verbs.flatMap((verb) => verbFor(device, verb) ?? []).filter((verb) => fitsUnit(clause, device, verb));
  const able = devices.filter((device) => verbsOf(device).length > 0);
  const actions = [...new Set(able.flatMap(verbsOf))];
  if (!isChange || !actions[0] || intent.isHedged || intent.objection) return undefined;
  const argument = argumentOf(clause, able, actions[0]);
  const parameters = objectOf({ ...nameOf(able, group), action: { enum: actions }, ...argument });
  return argument && { name: DEVICE_SET, parameters };
}

function errandCall({ name, args }: ToolCall): Omit<ToolSpec, "description"> {
  return {
    name,
    parameters: objectOf(
      Object.fromEntries(Object.entries(args ?? {}).map(([key, value]) => [key, { enum: [value] }])),
    ),
  };
}

/** The calls that code can tell a request still needs, each narrowed to what its words allow. `made` names tools. */
export function closedCalls(
  tools: readonly Offerable[],
  intent: Intent,
  made: readonly string[],
  errands: readonly ToolCall[] = [],
): ToolSpec[] {
  // One errand is the whole request, whatever devices its words seem to name.
  const clauses = errands.length > 0 && intent.clauses.length === 1 ? [] : intent.clauses;
  const needed = [...clauses.map((clause) => closedCall(clause, intent)), ...errands.map(errandCall)].flatMap(
    (call) => {
      const tool = tools.find(({ name }) => name === call?.name);
      return call && tool ? [{ ...specOf(tool), ...call }] : [];
    },
  );
  for (const name of made) {
    const at = needed.findIndex((call) => call.name === name);
    if (at !== -1) needed.splice(at, 1);
  }
  return needed;
}

/** A small model is lost among many tools, and left free it talks about a call instead of making it. */
export function offerFew([next]: readonly ToolSpec[], fitting: readonly Offerable[], intent: Intent): Offer {
  if (next) return { tools: [next], toolChoice: "required" };
  const isQuestion = intent.clauses.every(({ mood }) => mood === "question");
  const tools = fitting.filter(({ effect }) => !isQuestion || effect === "read");
  const brief = (tool: ToolSpec): ToolSpec => ({
    ...specOf(tool),
    description: clip(tool.description, SMALL_DESCRIPTION_CHARS_MAX),
  });
  return { tools: tools.map(brief), toolChoice: "auto" };
}
