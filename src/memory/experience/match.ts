/** Whether a request says what a lesson's did. A doubt is a no: a wrong replay is far worse than a model call. */
import type { KnownDevice } from "../../home/home.js";
import type { Scene } from "../../understand/scene.js";
import { type Devices, vocabularyOf } from "../../understand/words/vocabulary.js";
import { devicesOf, isServedBy, Namer, peersOf } from "./fit.js";
import { type Gist, gistOf, says, type Unit, wordingOf } from "./gist.js";
import { type Draft, isLook, type Step } from "./lesson.js";

const LOOSE_WORDS_MAX = 3;
/** What follows one of these and an "and" may be negated too. */
const NEGATIONS = /^(?:dont|donot|never|not|no|without|except)/;
const OF_THE_SPEAKER = /^(?:im|am|weare|feel|feeling)$/;

export interface Match {
  /** `same` words, the same `gist`, or one that is `near`: it has other words besides, which the embedder must vouch for. */
  likeness: "same" | "gist" | "near";
  /** The request's symbols, with those of the speaker's room where that stands for a room. */
  symbols: Set<string>;
}

const gists = new WeakMap<Draft, Gist>();

export function gistOfLesson(lesson: Draft): Gist {
  const gist = gists.get(lesson) ?? gistOf(lesson.said, lesson.language);
  gists.set(lesson, gist);
  return gist;
}

export const symbolsOf = ({ telling }: Gist, area: string | undefined, namer: Namer): Set<string> =>
  new Set([...telling.keys(), ...(area ? namer.ofName(area) : [])]);

const actOf = ({ args, wish, way }: Step): string =>
  `do:${wish?.verb ?? (way ? (way > 0 ? "up" : "down") : args.action)}`;

/** The symbols that a request shares with another, in the parts that can change places: "lamp on and fan off". */
function partsOf({ units }: Gist, other: Gist): Unit[][] {
  const isNegated = units.some(({ said }) => NEGATIONS.test(said));
  const parts: Unit[][] = [];
  for (const [n, unit] of units.entries()) {
    if (unit.clause !== units[n - 1]?.clause || (unit.said === "and" && !isNegated)) parts.push([]);
    if (unit.symbol.split(" ").some((symbol) => other.telling.has(symbol)) || other.telling.has(unit.symbol))
      parts.at(-1)?.push(unit);
  }
  return parts.filter(({ length }) => length > 0);
}

const spell = (units: Unit[]): string => units.map(({ symbol }) => `${symbol.replace(" many:", "")},`).join("");

/** A thing and its pronoun have changed places: "the fan is rattling, stop it" and "stop the fan, it's rattling". */
function isPronounMoved(request: Gist, lesson: Gist): boolean {
  const sidesOf = (gist: Gist, other: Gist): Unit[][] => {
    const parts = partsOf(gist, other);
    const pronouns = gist.units.filter(({ role, said }) => role === "pronoun" || said === "its" || said === "itis");
    const refers = ([first]: Unit[]): boolean => pronouns.some(({ clause }) => clause === first?.clause);
    return parts.length === 2 ? [parts.find((part) => !refers(part)) ?? [], parts.find(refers) ?? []] : [];
  };
  const thingIn = (naming: Unit[] = [], referring: Unit[] = []): string => {
    const thing = naming.filter(({ symbol }) => !referring.some((unit) => unit.symbol === symbol));
    const isAlike = spell(naming.filter((unit) => !thing.includes(unit))) === spell(referring);
    return isAlike && thing.every(({ role }) => role === "word" || role === "target") ? spell(thing) : "";
  };
  const [mine, theirs] = [sidesOf(request, lesson), sidesOf(lesson, request)];
  return thingIn(mine[0], theirs[1]) !== "" && thingIn(mine[0], theirs[1]) === thingIn(theirs[0], mine[1]);
}

/** With two things to do, two rooms or a "not", the order says which goes with which. */
function isInOrder(request: Gist, lesson: Gist): boolean {
  const [mine, theirs] = [partsOf(request, lesson), partsOf(lesson, request)];
  const count = (units: Unit[], ...roles: Unit["role"][]): number =>
    new Set(units.flatMap(({ role, symbol }) => (roles.includes(role) && !symbol.startsWith("unit:") ? symbol : [])))
      .size;
  const all = theirs.flat();
  const [said, known] = [spell(mine.flat()), spell(all)];
  const rooms = new Set(known.match(/room:\w+/g)).size;
  if (said === known || isPronounMoved(request, lesson)) return true;
  // A clause that is moved to the front gains a comma.
  const isFronted = (two: Unit[][], one: Unit[][]): boolean =>
    two.length === 2 && one.length === 1 && spell(two.toReversed().flat()) === spell(one.flat());
  if (isFronted(mine, theirs) || isFronted(theirs, mine)) return true;
  if (count(all, "cue", "act") < 2 && rooms < 2) {
    const isRotated = said.length === known.length && `,${known}${known}`.includes(`,${said}`);
    // "Done with work, off to lunch" has two sides, though it has no two verbs.
    const hasSides = (count(all, "act") > 0 || lesson.telling.has("~done")) && count(all, "word", "act") > 2;
    if (isRotated || (count(all, "guard") === 0 && !hasSides)) return true;
  }
  // A device that stands alone takes its verb from a neighbour.
  const isWhole = (part: Unit[]): boolean => count(part, "target") === 0 || count(part, "cue", "act", "word") > 0;
  return theirs.every(isWhole) && mine.map(spell).sort().join(";") === theirs.map(spell).sort().join(";");
}

/** Synonyms end where the home tells them apart: it may have both a study and an office. */
function namesAnother(request: Gist, lesson: Gist, devices: Devices, peers: Devices, { home }: Namer): boolean {
  const { terms, placeTerms } = vocabularyOf(home);
  const onlyIn = (gist: Gist, other: Gist): Unit[] =>
    gist.units.filter(({ role, said }) => /target|word/.test(role) && !other.units.some((unit) => unit.said === said));
  const named = (said: string): Devices => [
    ...(terms.get(said) ?? []),
    ...vocabularyOf(home).inRooms(placeTerms.get(said) ?? []),
  ];
  const isOwn = ({ said }: Unit): boolean => named(said).some((device) => devices.includes(device));
  const isOthers = (unit: Unit): boolean => !isOwn(unit) && (named(unit.said).length > 0 || placeTerms.has(unit.said));
  const hasChosen = (unit: Unit): boolean =>
    isOwn(unit) && peers.some((peer) => !named(unit.said).includes(peer) && unit.symbol.startsWith("noun:"));
  return onlyIn(request, lesson).some(isOthers) || onlyIn(lesson, request).some(hasChosen);
}

/** A word that only adds to a complaint, as the "chop onions" of "too dark in the kitchen to chop onions". */
function isAside(unit: Unit | undefined, { units }: Gist): boolean {
  const cue = units.findIndex(({ role }) => role === "cue");
  if (unit?.role !== "word" || unit.symbol.startsWith("~") || units[cue]?.clause !== unit.clause) return false;
  const between = units.slice(cue, units.indexOf(unit));
  return between.some(({ said }) => said === "to") && !between.some(({ said }) => said === "and" || said === "then");
}

const saidAs = ({ units }: Gist, role: Unit["role"]): string[] =>
  units.flatMap((unit) => (unit.role === role ? unit.said : []));

/** "The stew is simmering" is not "get the stew simmering". A cue that complains has settled that already. */
function isSameMood(request: Gist, lesson: Gist): boolean {
  const isStated = (gist: Gist): boolean => saidAs(gist, "stating").some((said) => !OF_THE_SPEAKER.test(said));
  if (says(lesson, "cue") && says(request, "cue")) return true;
  if (isStated(request) && !isStated(lesson)) return says(request, "wishing") && says(lesson, "wishing");
  return !isStated(lesson) || isStated(request) || says(lesson, "wishing") || !says(request, "wishing");
}

/** They share more than the name of a thing, or want it in the same words: "I need my coffee". */
function isAkin(request: Gist, lesson: Gist): boolean {
  const shared = [...lesson.telling].filter(([symbol]) => request.telling.has(symbol));
  const wish = saidAs(lesson, "wishing").join();
  const isWishedAlike = shared.length > 0 && wish !== "" && wish === saidAs(request, "wishing").join();
  return (
    !lesson.isLiteral &&
    (isWishedAlike || shared.some(([, { role }]) => role !== "target")) &&
    isSameMood(request, lesson)
  );
}

export function match(request: Gist, lesson: Draft, { home, area }: Pick<Scene, "home" | "area">): Match | undefined {
  const own = gistOfLesson(lesson);
  const isSame = wordingOf(request) === wordingOf(own);
  if (!isSame && (isLook(lesson) || !isAkin(request, own))) return undefined;

  const namer = Namer.of(home, lesson.language);
  const [isPlaced, wasPlaced] = [request, own].map(({ telling }) => namer.namesPlace(new Set(telling.keys())));
  const isBound = lesson.area !== undefined;
  if (isBound && (isSame || wasPlaced) && home.areaKeyOf(area) !== home.areaKeyOf(lesson.area)) return undefined;
  const isHere = says(request, "here") || (isBound && wasPlaced) || (!isPlaced && (isBound || wasPlaced));
  const before = symbolsOf(own, lesson.area, namer);
  if (isSame) return { likeness: "same", symbols: before };
  const symbols = symbolsOf(request, isHere ? area : undefined, namer);

  const devices = devicesOf(lesson.steps, home);
  const peers = peersOf(devices, namer.rivals(devices, before));
  const hasCue = says(own, "cue");
  // What is true of all that the lesson does may be said or left out: "it's cold, turn the heating up".
  const isImplied = (symbol: string): boolean =>
    (symbol === "many:" && peers.length === 0) ||
    symbol.startsWith("lean:") ||
    (hasCue && lesson.steps.every((step) => actOf(step) === symbol)) ||
    (devices.length > 0 && devices.every((device) => namer.ofDevice(device).has(symbol)));
  const added = [...symbols].filter((symbol) => !before.has(symbol) && !isImplied(symbol));
  const dropped = [...before].filter((symbol) => !symbols.has(symbol) && !isImplied(symbol));
  if (!isInOrder(request, own) || namesAnother(request, own, devices, peers, namer)) return undefined;
  if (added.length + dropped.length === 0) return { likeness: "gist", symbols };
  // Other words can have had no say if the cue and the room leave one thing to do, and nothing to choose between.
  const isAnswer = (device: KnownDevice): boolean =>
    namer.score(device, symbols) > 0 && isServedBy(device.kind, before);
  const isLoose =
    hasCue &&
    lesson.steps.length === 1 &&
    peers.length === 0 &&
    devices.every(isAnswer) &&
    Math.max(added.length, dropped.length) <= LOOSE_WORDS_MAX &&
    added.every((symbol) => isAside(request.telling.get(symbol), request)) &&
    dropped.every((symbol) => own.telling.get(symbol)?.role === "word") &&
    !says(own, "guard", "question");
  return isLoose ? { likeness: added.length > 0 ? "near" : "gist", symbols } : undefined;
}
