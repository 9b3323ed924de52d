/** Turns a request that a model has dealt with into a lesson, unless it would not hold another time. */
import type { Home, KnownDevice } from "../../home/home.js";
import { DEVICE_GET, DEVICE_SET } from "../../home/select.js";
import type { Caller } from "../../kernel/trust.js";
import type { Action } from "../../toolbox/action.js";
import type { Plan } from "../../understand/plan.js";
import { isRelative, type Order } from "../../understand/wish.js";
import { languagesOf } from "../../understand/words/reading.js";
import { namespaceOf } from "../notes/namespace.js";
import type { Experience } from "./experience.js";
import { devicesOf, isProven, isWantedBy, Namer, peersOf } from "./fit.js";
import { type Gist, gistOf, says } from "./gist.js";
import { type Draft, effectOf, type Lesson, namesOf, type Step } from "./lesson.js";
import { gistOfLesson, symbolsOf } from "./match.js";
import { candidatesFor } from "./recall.js";

/** For each order that takes a value: its unit, and the largest change that is a nudge rather than a goal. */
const SCALES: Partial<Record<string, { unit: "percent" | "degrees"; nudge: number }>> = {
  set: { unit: "percent", nudge: 30 },
  temperature: { unit: "degrees", nudge: 6 },
};

/** How a question starts that a reading answers. One with "will" or "should" asks for a judgement. */
const OF_THE_PRESENT =
  /^\W*(?:is|are|has|have|did|can (?!you|i|we)|how (?:much|many)|how['’]?s)\b(?!.*\b(?:you|should|ok|okay|worth|normal|than|better)\b)/i;

/** A request, and all that came of it. The actions went well, and are all device commands or all readings. */
interface Episode {
  text: string;
  caller: Caller;
  actions: readonly Action[];
  /** The interpreter's, if it was that. */
  plan?: Plan;
  /** The user picked the devices, so their state had no say. */
  isPicked?: boolean;
  /** The chat's turn before, if it was recent. */
  before?: { text: string; devices: readonly string[] };
}

/** How far an action moved a device, as its undo tells. Undefined if that is unknown. */
function changeOf({ undo }: Action, id: string, { action, value = 0 }: Order): number | undefined {
  const back = undo?.map(({ args }) => args as Order & { name: string }).find(({ name }) => name === id);
  if (!back) return undo && 0;
  const from = back.action === action ? back.value : { off: 0, close: 0, open: 100 }[back.action as string];
  return from === undefined ? undefined : Math.round((value - from) * 10) / 10;
}

const partsOf = ({ telling }: Gist): string[] => [...telling.keys()].flatMap((symbol) => symbol.split(" "));

/** The words ask for a change, in so many words: "warmer", "down", "more light". */
function isCompared(gist: Gist): boolean {
  return (
    partsOf(gist).some((symbol) => /^(?:do:(?:up|down)|!more|!less)$/.test(symbol)) ||
    gist.units.some(({ degree, said }) => degree && (degree.endsWith("er") || /^(?:more|less)/.test(said)))
  );
}

/** A value that the words do not give may have been worked out from where the device stood. */
function stepFor(device: KnownDevice, order: Order, change: number | undefined, gist: Gist): Step | undefined {
  const step: Step = { tool: DEVICE_SET, args: { ...order }, devices: [device.id] };
  const isSaid = (symbol: string): boolean => Number(/^(?:number|level|white):(.+)/.exec(symbol)?.[1]) === order.value;
  if (order.value === undefined || (partsOf(gist).some(isSaid) && !gist.telling.has("!by"))) return step;
  const way = (change ?? 0) > 0 ? 1 : -1;
  // Words that code cannot read may still ask for a change, so such a value holds only while it is one.
  if (!isCompared(gist) && !says(gist, "cue"))
    return change && (device.kind === "climate" || gist.isLiteral) ? { ...step, way } : step;
  if (!change) return undefined;
  const [scale, amount] = [SCALES[order.action], Math.abs(change)];
  // "Dim" brings a lamp that is off up to a low level.
  const isContrary =
    device.kind === "light" && way > 0 && partsOf(gist).some((part) => /^(-light|do:down)$/.test(part));
  if (!scale || isContrary || (!isCompared(gist) && amount > scale.nudge)) return { ...step, way };
  return { ...step, args: {}, wish: { verb: way > 0 ? "up" : "down", amount, unit: scale.unit } };
}

/** Models fill in a value whether or not it is wanted, and with "on" it is a level. */
function orderOf({ action = "set", value, text }: Partial<Order>, { kind, verbs }: KnownDevice): Order {
  const isLevel = (action === "on" || action === "open") && value && kind !== "media_player" && verbs.includes("set");
  const taken = isLevel ? "set" : action;
  return { action: taken, value: taken in SCALES || taken === "white" ? value : undefined, text };
}

/** The look at one device that answered a question. A replay looks again. */
function lookOf({ text, actions }: Episode): Step[] | string {
  const devices = actions.flatMap(({ proposal }) => proposal?.devices ?? []);
  const isPlain = actions.length === 1 && devices.length === 1 && OF_THE_PRESENT.test(text);
  return isPlain ? [{ tool: DEVICE_GET, args: {}, devices, wish: { verb: "read" } }] : "one reading may not answer it";
}

function stepsOf({ actions, plan }: Episode, gist: Gist, home: Home): Step[] | string {
  if (plan?.wish && !plan.isMixed && isRelative(plan.wish))
    return [{ tool: DEVICE_SET, args: {}, devices: plan.devices.map(({ id }) => id), wish: plan.wish }];
  const steps = new Map<string, Step>();
  const pairs = actions.flatMap((action, n) => action.proposal?.devices?.map((id) => ({ action, n, id })) ?? []);
  for (const { action, n, id } of pairs) {
    const device = home.get(id);
    const order = device && orderOf(action.proposal?.input ?? {}, device);
    const step = order && stepFor(device, order, changeOf(action, id, order), gist);
    if (!step) return "its value may have come from the present state";
    const key = JSON.stringify([n, step.args, step.wish, step.way]);
    steps.set(key, { ...step, devices: [...(steps.get(key)?.devices ?? []), id] });
  }
  return steps.size > 0 ? [...steps.values()] : "it changed no device";
}

/** The words say too little by themselves, and the turn before can have supplied the rest. */
function leansOnChat({ text, before }: Episode, gist: Gist, devices: KnownDevice[], namer: Namer): boolean {
  if (!before || before.text === text) return false;
  const isUnnamed = (symbols: Iterable<string>): boolean =>
    devices.every((device) => namer.score(device, new Set(symbols)) === 0);
  const isElliptical =
    !says(gist, "cue", "word", "stating", "wishing") &&
    ![...gist.telling.keys()].some((symbol) => symbol.startsWith("do:"));
  if (isElliptical || says(gist, "here") || !isUnnamed([...gist.telling.keys()])) return isElliptical;
  return (
    says(gist, "pronoun") ||
    devices.every(({ id }) => before.devices.includes(id)) ||
    !isUnnamed(namer.ofName(before.text))
  );
}

/** Whether the same words, said in another room, could mean other devices. */
function dependsOnRoom(gist: Gist, devices: KnownDevice[], area: string | undefined, namer: Namer): boolean {
  const symbols = new Set(gist.telling.keys());
  const rooms = new Set(devices.map(({ areaKey }) => areaKey));
  const isUnnamed = devices.some((device) => namer.score(device, symbols) === 0);
  const hasNamesake = peersOf(devices, namer.rivals(devices, symbols)).some(({ areaKey }) => !rooms.has(areaKey));
  if (says(gist, "here")) return true;
  if (namer.namesPlace(symbols)) return hasNamesake && !isUnnamed && rooms.size === 1;
  // Another room may have a thing of another kind or name that the same hint would mean.
  const isHinted = ({ name, areaKey }: KnownDevice): boolean =>
    areaKey === namer.home.areaKeyOf(area) && !namer.ofName(name).every((symbol) => symbols.has(symbol));
  if (area && devices.some(isHinted)) return true;
  const mayBeLocal = rooms.size === 1 || rooms.has(namer.home.areaKeyOf(area));
  return (isUnnamed || hasNamesake) && (mayBeLocal || says(gist, "cue"));
}

function draftOf(episode: Episode, home: Home, languages: readonly string[]): Draft | string {
  const { text, caller } = episode;
  const [language = "en"] = languagesOf(text, { home, languages });
  const gist = gistOf(text, language);
  if (says(gist, "chat", "fix") || gist.telling.size === 0) return "it leans on the chat";
  if (says(gist, "moment")) return "it leans on the moment";
  const isLook = episode.actions[0]?.name === DEVICE_GET;
  const steps = isLook ? lookOf(episode) : stepsOf(episode, gist, home);
  if (typeof steps === "string") return steps;
  const namer = Namer.of(home, language);
  const devices = devicesOf(steps, home);
  if (leansOnChat(episode, gist, devices, namer)) return "it leans on the chat";
  // A routine's setting, unlike that of a request for one thing, is meant as it stands.
  if (steps.length > 1 && !says(gist, "cue") && !isCompared(gist)) for (const step of steps) step.way = undefined;
  const area = dependsOnRoom(gist, devices, caller.area, namer) ? (caller.area ?? "") : undefined;
  const symbols = symbolsOf(gist, area, namer);
  const rivals = namer.rivals(devices, symbols);
  for (const step of isLook || episode.isPicked ? [] : steps) {
    const peers = peersOf(devicesOf([step], home), rivals);
    if (peers.length > 0 && !isWantedBy(step, peers)) step.wasAlone = true;
  }
  const about = { namespace: namespaceOf(caller), language, area, marks: namer.marks(devices, symbols) };
  return { said: text.trim(), source: "learned", steps, names: namesOf(steps, home), ...about };
}

/** Whether a correction gives a young lesson's order to a peer that the words fit no worse. Any other may be a change of mind. */
export function isRereading(wrong: Lesson, actions: readonly Action[], home: Home): boolean {
  const namer = Namer.of(home, wrong.language);
  const taken = devicesOf(wrong.steps, home);
  const peers = peersOf(taken, namer.rivals(taken, symbolsOf(gistOfLesson(wrong), wrong.area, namer)));
  const isPeer = (id: string): boolean => peers.some((peer) => peer.id === id);
  const [step, ...others] = wrong.steps;
  const isAlike = ({ proposal }: Action): boolean =>
    proposal?.devices?.every(isPeer) === true && (proposal.input as Order).action === step?.args.action;
  return !isProven(wrong) && others.length === 0 && actions.every(isAlike);
}

/** Keeps the lesson of an episode, or says why not. `turn` stands for the turn that it came from. */
export function draw(episode: Episode, turn: string, experience: Experience): Lesson | string {
  const { config, clock } = experience.parts;
  const { text, caller } = episode;
  const home = experience.parts.home.within(caller.scope);
  const draft = draftOf(episode, home, config.LANGUAGES);
  if (typeof draft === "string") return draft;
  const alike = candidatesFor({ text, caller, scene: { home, area: caller.area } }, experience.lessons);
  const isBarred = ({ demoted }: Lesson): boolean => demoted !== undefined && clock.now() < demoted.until;
  const twins = alike.map(({ lesson }) => lesson).filter((lesson) => effectOf(lesson) === effectOf(draft));
  const barred = twins.find(isBarred);
  if (barred) {
    // So that a second correction finds it.
    Object.assign(barred, { turn, usedAt: clock.now() });
    experience.saveLater();
    return "the same plan was demoted";
  }
  const lapsed = twins.filter(({ demoted }) => demoted);
  if (lapsed.length > 0) experience.delete(lapsed);
  const old = alike.find(({ likeness, lesson }) => likeness === "same" && !lesson.demoted)?.lesson;
  const coreOf = ({ steps, marks, area }: Draft): string => JSON.stringify([steps, marks, area]);
  if (old && coreOf(old) === coreOf(draft)) return Object.assign(old, { turn, usedAt: clock.now() });
  return experience.keep({ ...draft, turn }, old);
}
