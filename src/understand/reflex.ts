import type { Home } from "../home/home.js";
import { fold } from "../home/names.js";
import type { ToolCall } from "../toolbox/tool.js";
import { commandIn, phraseOf } from "./command.js";
import { type Bare, bare, clausesOf, WORDS } from "./language.js";
import { CANNOT_WAIT, callPlan, LEFT_ALONE, type Order, orderPlan, type Plan, verbOf } from "./plan.js";
import { resolveTarget, type Scene } from "./target.js";

/** Far longer than any plain command, and short enough that no pattern can be slow on it. */
const TEXT_CHARS_MAX = 300;
const QUOTES = /["“”«»`]/;
/** Beyond ASCII, all but spaces and plain punctuation. */
const UNUSUAL = /[^\0-\x7f\s‘’…–—？！°]/gu;
const ACCENT = /[\u0300-\u036f]/;

/** A plan for one clause, and what the clause after it needs to know. */
export interface Reading {
  plan: Plan;
  order?: Order;
  isTerse?: boolean;
  /** It named a room or part of a name, and not the thing itself. */
  isShorthand?: boolean;
}

function readCommand(clause: Bare, scene: Scene): Reading | undefined {
  const command = commandIn(clause, scene);
  if (!command) return undefined;
  const { target, phrase, order, isTerse } = command;
  const isShorthand = target.type !== "unknown" && target.shorthand !== undefined;
  return { plan: orderPlan(target, phrase, order, scene.home), order, isTerse, isShorthand };
}

function readQuestion({ text: asked, isAsked }: Bare, scene: Scene): Reading | undefined {
  const text = asked.replace(WORDS.inquiry, "");
  if (WORDS.time.test(text)) {
    return { plan: { type: "calls", calls: [{ name: "get_current_time", args: {} }], devices: [] } };
  }
  // "The lamp is on" asks only after "tell me if", or with a question mark.
  const patterns = isAsked || text !== asked ? [...WORDS.questions, ...WORDS.inquiries] : WORDS.questions;
  const measures = WORDS.readings.filter(({ pattern }) => pattern.test(text));
  const phrases = [
    ...patterns.flatMap((pattern) => phraseOf(text.match(pattern)?.groups) || []),
    ...measures.map(({ noun, pattern }) => `${noun} ${phraseOf(text.match(pattern)?.groups)}`.trim()),
  ];
  for (const phrase of phrases) {
    const target = resolveTarget(phrase, scene);
    if (target?.type === "found" && !target.shorthand) return { plan: callPlan(target.devices, scene.home) };
  }
  return undefined;
}

/** Reads one clause. `previous` lends its verb to a clause that has none: "turn on the lamp and the fan". */
export function readClause(clause: Bare, scene: Scene, previous?: Order): Reading | undefined {
  const { text, isAsked } = clause;
  if (text.length > TEXT_CHARS_MAX) return undefined;
  if (isAsked) return readQuestion(clause, scene);
  const command = readCommand(clause, scene);
  if (command && command.plan.type !== "say") return command;
  const laterAt = text.search(WORDS.later);
  if (laterAt !== -1 && readCommand({ ...clause, text: text.slice(0, laterAt).trim() }, scene)) return say(CANNOT_WAIT);
  // A number or a text means something else to each kind, so only a plain verb is lent.
  const isLent = previous && previous.value === undefined && previous.text === undefined;
  const target = isLent ? resolveTarget(text, scene, verbOf(previous)) : undefined;
  if (previous && target?.type === "found") {
    const plan = orderPlan(target, text, previous, scene.home);
    return { plan, order: previous, isShorthand: target.shorthand !== undefined };
  }
  return readQuestion(clause, scene) ?? command;
}

function say(text: string): Reading {
  return { plan: { type: "say", text } };
}

/** The place that a clause ends with: "in the den", or with no preposition, "upstairs". */
function placeEnding(text: string, home: Home): string | undefined {
  return (
    text.match(WORDS.placeLast)?.groups?.place ?? [...home.places.keys()].find((said) => text.endsWith(` ${said}`))
  );
}

/** The end of a later clause, if it belongs to this one too: "the den and hall fans", "the lights and fans upstairs". */
export function sharedEnding({ plan, isShorthand }: Reading, later: string[], home: Home): string | undefined {
  if (isShorthand) return later[0]?.split(" ").at(-1) || undefined;
  if (plan.type === "say" || new Set(plan.devices.map(({ areaKey }) => areaKey)).size < 2) return undefined;
  const end = later.findIndex((text) => WORDS.imperative.test(text));
  const listed = later.slice(0, end === -1 ? undefined : end);
  return listed.map((text) => placeEnding(text, home)).find(Boolean);
}

/** Reads clauses that are all to be carried out, or none of them. */
function readClauses(pieces: string[], scene: Scene): Plan | undefined {
  const clauses = pieces.map(bare);
  const readings: (Reading & { plan: { type: "calls" } })[] = [];
  for (const [n, clause] of clauses.entries()) {
    const previous = readings.at(-1);
    const recent = previous?.plan.devices.length ? previous.plan.devices.map(({ id }) => id) : scene.recent;
    const read = (changes: Partial<Bare>): Reading | undefined =>
      readClause({ ...clause, ...changes }, { ...scene, recent }, previous?.order);
    // A question mark covers its whole sentence, unless that began "could you".
    const start = pieces.findLastIndex((piece, at) => at < n && /[.!?？;]$/.test(piece)) + 1;
    const end = pieces.findIndex((piece, at) => at >= n && /[.!?？;]$/.test(piece));
    const isAsked = Boolean(clauses.at(end)?.isAsked) && !clauses.slice(start, n + 1).some((each) => each.isRequest);
    let reading = read({ isAsked });
    // "Is the lamp on and the fan off" goes on asking.
    if (reading?.isTerse && previous && !previous.order) reading = read({ isAsked: true });
    const later = clauses.slice(n + 1).map(({ text }) => text);
    const shared = reading && sharedEnding(reading, later, scene.home);
    if (shared) reading = read({ text: `${clause.text} ${shared}`, isAsked });
    if (reading?.plan.type !== "calls") return reading?.plan.type === "say" ? reading.plan : undefined;
    readings.push({ ...reading, plan: reading.plan });
  }
  const calls: ToolCall[] = readings.flatMap(({ plan }) => plan.calls);
  return { type: "calls", calls, devices: [...new Set(readings.flatMap(({ plan }) => plan.devices))] };
}

function readText(text: string, scene: Scene): Plan | undefined {
  const clause = bare(text);
  const pieces = clausesOf(text);
  const whole = readClause(clause, scene)?.plan;
  if (whole && whole.type !== "say") return whole;
  if (pieces.length > 1) return readClauses(pieces, scene);
  const isForbidden =
    WORDS.negated.test(clause.text) && readCommand({ ...clause, text: clause.text.replace(WORDS.negated, "") }, scene);
  return isForbidden ? say(LEFT_ALONE).plan : whole;
}

/** Turns a plain command or question into a plan. It abstains unless it can account for every word. */
export function reflex(text: string, scene: Scene): Plan | undefined {
  // Quoted words are talked about, not meant.
  if (text.length > TEXT_CHARS_MAX || QUOTES.test(text)) return undefined;
  const plan = readText(text, scene);
  if (!plan || plan.type === "say") return plan;
  // Folding drops emoji and signs, which can say anything, so each has to be part of a name.
  const signs = (text.match(UNUSUAL) ?? []).filter((sign) => fold(sign) === "" && !ACCENT.test(sign));
  const isNamed = (sign: string): boolean => plan.devices.some(({ name, area = "" }) => (name + area).includes(sign));
  return signs.every(isNamed) ? plan : undefined;
}
