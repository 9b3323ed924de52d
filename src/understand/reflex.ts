import type { Verb } from "../home/device.js";
import type { Home, KnownDevice } from "../home/home.js";
import { fold } from "../home/names.js";
import { DEVICE_GET, DEVICE_SET, handleOf } from "../home/select.js";
import { Wording } from "../home/wording.js";
import { listOf, nearest } from "../kernel/text.js";
import type { ToolCall } from "../toolbox/tool.js";
import { bare, clausesOf, readNumber, WORDS } from "./language.js";
import { resolveTarget, type Scene, type Target } from "./target.js";

/** Far longer than any plain command, and short enough that no pattern can be slow on it. */
const TEXT_CHARS_MAX = 300;

export const CANNOT_WAIT = "Nothing was changed: I can only do that now, not later or for a time.";
export const LEFT_ALONE = "All right, nothing was changed.";

/** The arguments of `device_set`, less the devices. */
export interface Order {
  action: Verb | "toggle";
  value?: number;
}

export type Plan =
  | { type: "calls"; calls: ToolCall[]; devices: KnownDevice[] }
  /** More than one device fits. */
  | { type: "ask"; text: string; devices: KnownDevice[]; order: Order }
  /** It was understood, and there is nothing to do but say why. */
  | { type: "say"; text: string };

function callPlan(name: string, devices: KnownDevice[], home: Home, order?: Order): Plan {
  const handles = devices.map((device) => handleOf(home, device));
  const args = { name: handles.length === 1 ? handles[0] : handles, ...order };
  return { type: "calls", calls: [{ name, args }], devices };
}

function unknownReply(phrase: string, room: string | undefined, { home }: Scene, verb?: Verb): string {
  if (home.devices.length === 0) return "I know no devices yet, so nothing was changed. Run mote doctor to see why.";
  const able = home.devices.filter((device) => !verb || device.verbs.includes(verb)).map(({ name }) => name);
  const said = phrase.replace(/^(the|my|our) /, "");
  const devices = able.length > 0 ? ` The closest devices: ${listOf(nearest(said, able, 3))}.` : "";
  if (!room) return `I found no "${said}" that can do that, so nothing was changed.${devices}`;
  const rooms = home.areas.size > 0 ? ` The closest rooms: ${listOf(nearest(room, home.areas.values(), 3))}.` : "";
  return `I don't know a room or device called "${room}", so nothing was changed.${rooms}${devices}`;
}

function orderPlan(target: Target, phrase: string, order: Order, scene: Scene): Plan {
  const wording = new Wording(scene.home);
  if (target.type === "unknown") return { type: "say", text: unknownReply(phrase, target.room, scene, verbOf(order)) };
  const { type, devices } = target;
  if (type === "unable" && devices[0]) return { type: "say", text: wording.abilities(devices[0]) };
  if (order.value !== undefined && (order.value < 0 || order.value > 100)) {
    return { type: "say", text: "Nothing was changed: a level goes from 0 to 100 percent." };
  }
  if (type === "found") return callPlan(DEVICE_SET, devices, scene.home, order);
  return { type: "ask", text: `Which one do you mean: ${wording.names(devices, "or")}?`, devices, order };
}

function verbOf({ action }: Order): Verb {
  return action === "toggle" ? "on" : action;
}

/** Several patterns can fit one sentence, and one that finds its devices beats one that does not. */
function best<T extends { target: Target }>(readings: T[]): T | undefined {
  const ranks = ["found", "ambiguous", "unable", "unknown"];
  return readings.sort((a, b) => ranks.indexOf(a.target.type) - ranks.indexOf(b.target.type))[0];
}

function readCommand(text: string, isAsked: boolean, scene: Scene): (Plan & { order: Order }) | undefined {
  const readings = WORDS.commands.flatMap(({ verb, pattern, terse }) => {
    const { target: phrase, level } = text.match(pattern)?.groups ?? {};
    const value = level === undefined ? undefined : readNumber(level);
    if (!phrase || (terse && isAsked) || (level !== undefined && value === undefined)) return [];
    const order: Order = value === undefined ? { action: verb } : { action: verb, value };
    const target = resolveTarget(phrase, scene, verbOf(order));
    // With no verb to show that it is a command, only a device that can obey makes it one.
    return !target || (terse && (target.type === "unknown" || target.type === "unable"))
      ? []
      : { target, phrase, order };
  });
  const reading = best(readings);
  return reading && { ...orderPlan(reading.target, reading.phrase, reading.order, scene), order: reading.order };
}

function readQuestion(asked: string, isAsked: boolean, scene: Scene): Plan | undefined {
  const text = asked.replace(WORDS.inquiry, "");
  if (WORDS.time.test(text)) return { type: "calls", calls: [{ name: "get_current_time", args: {} }], devices: [] };
  const isInquiry = isAsked || text !== asked;
  const phrases = [...WORDS.questions, ...(isInquiry ? [WORDS.statement] : [])].flatMap((pattern) => {
    const { target, place } = text.match(pattern)?.groups ?? {};
    return target ? [place ? `${target} ${place}` : target] : [];
  });
  for (const { noun, pattern } of WORDS.readings) {
    const match = text.match(pattern);
    if (match) phrases.push(`${noun} ${match.groups?.target ?? ""}`.trim());
  }
  if (isInquiry && /^(the|my|our) /.test(text)) phrases.push(text);
  // "What is light?" is not about the home, while "what is the temperature?" is.
  const isGeneral = (phrase: string): boolean =>
    /^(whats|what is|what are) (?!the |my |our )/.test(text) && !/^\S+ (?<!^an? )/.test(phrase);
  for (const phrase of phrases.filter((each) => !isGeneral(each))) {
    const target = resolveTarget(phrase, scene);
    if (target?.type === "found") return callPlan(DEVICE_GET, target.devices, scene.home);
  }
  return undefined;
}

/** Reads one clause. `previous` lends its verb to a clause that has none: "turn on the lamp and the fan". */
function readClause(clause: string, scene: Scene, previous?: Order): (Plan & { order?: Order }) | undefined {
  const { text, isRequest } = bare(clause);
  const isAsked = clause.includes("?") && !isRequest;
  const command = readCommand(text, isAsked, scene);
  if (command && command.type !== "say") return command;
  if (WORDS.later.test(text)) {
    const rest = text.slice(0, text.search(WORDS.later)).trim();
    return readCommand(rest, isAsked, scene) && { type: "say", text: CANNOT_WAIT };
  }
  const target = previous && resolveTarget(text, scene, verbOf(previous));
  if (previous && target?.type === "found") return { ...orderPlan(target, text, previous, scene), order: previous };
  return readQuestion(text, isAsked, scene) ?? command;
}

/** Turns a plain command or question into a plan. It abstains unless it can account for every word. */
export function reflex(text: string, scene: Scene): Plan | undefined {
  // Folding drops signs and emoji, and quoted words are talked about, not meant.
  if (text.length > TEXT_CHARS_MAX || /["“”«»`]|[❌🚫⛔]/u.test(text)) return undefined;
  const { text: plain } = bare(text);
  if (WORDS.negated.test(plain) && clausesOf(text).length === 1) {
    return readCommand(plain.replace(WORDS.negated, ""), false, scene) && { type: "say", text: LEFT_ALONE };
  }
  const whole = readClause(text, scene);
  const clauses = clausesOf(text);
  if (clauses.length < 2 || (whole && whole.type !== "say")) return whole;

  const calls: ToolCall[] = [];
  let devices: KnownDevice[] = [];
  let order: Order | undefined;
  for (const clause of clauses) {
    const recent = devices.length > 0 ? devices.map(({ id }) => id) : scene.recent;
    // The question mark at the end belongs to every terse clause before it.
    const plan = readClause(text.endsWith("?") ? `${clause}?` : clause, { ...scene, recent }, order);
    // Half a sentence is not carried out.
    if (plan?.type !== "calls") return plan?.type === "say" ? plan : undefined;
    calls.push(...plan.calls);
    ({ devices, order } = plan);
  }
  return { type: "calls", calls, devices };
}

/** Reads the answer to "Which one?". */
export function choose(answer: string, choices: KnownDevice[], order: Order, home: Home): Plan | undefined {
  const words = bare(answer)
    .text.split(" ")
    .filter((word) => ![...WORDS.articles, ...WORDS.prepositions, "one"].includes(word));
  const [only = ""] = words.length === 1 ? words : [];
  const describes = ({ keys, areaKey }: KnownDevice): boolean =>
    words.length > 0 && words.every((word) => `${keys.join(" ")} ${areaKey}`.split(" ").includes(word));
  const isAll =
    WORDS.quantifiers.includes(words[0] ?? "") && words.slice(1).every((word) => WORDS.pronouns.includes(word));
  const nth = choices[WORDS.ordinals.indexOf(only)];
  const exact = choices.filter(({ name }) => fold(name) === words.join(" "));
  const devices = isAll ? choices : nth ? [nth] : exact.length === 1 ? exact : choices.filter(describes);
  if (devices.length === 0) return undefined;
  return orderPlan({ type: isAll || devices.length === 1 ? "found" : "ambiguous", devices }, "", order, { home });
}
