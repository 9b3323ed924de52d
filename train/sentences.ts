/** Fills a corpus line for one home, and labels it. */
import type { Verb } from "../src/home/device.js";
import { fold, hasPhrase } from "../src/home/names.js";
import { ACTS, type Act, type Verdict } from "../src/understand/acts.js";
import { type Line, PARTS } from "./corpus.js";
import { type Item, randomState, type World } from "./homes.js";
import {
  fitting,
  impliedMeaning,
  isAble,
  isIn,
  isSubject,
  type Meaning,
  meaningOf,
  placeOf,
  type Situation,
  stemmed,
} from "./meaning.js";
import type { Random } from "./random.js";
import { canBePlural, type Form, type Phrase, phraseFor, roomWords, withArticle } from "./references.js";
import { spelledOut } from "./speech.js";

export interface Sentence {
  text: string;
  situation: Situation;
  /** How the device was referred to. */
  form: Form | "pronoun" | "implied";
  answer: Act | Verdict;
  items: Item[];
  isMany: boolean;
}

/** A line with its choices settled, and the device that the speaker has in mind. */
interface Draft {
  line: Line;
  template: string;
  act: Act;
  item: Item;
  situation: Situation;
  roomSaid: string;
}

const NEEDS: Record<string, Verb[]> = {
  "{level}": ["set"],
  "{degrees}": ["temperature"],
  "{color}": ["color", "white"],
};
/** States in which the act would change something. A kind takes the first that it can be in. */
const BEFORE: Partial<Record<Act, Record<string, string>>> = {
  ...{ on: { any: "off" }, off: { any: "on", media_player: "playing", climate: "heat" } },
  ...{ open: { any: "closed" }, close: { any: "open" }, lock: { any: "unlocked" }, unlock: { any: "locked" } },
  ...{ play: { any: "paused" }, start: { any: "docked" }, dock: { any: "cleaning" } },
  pause: { any: "playing", vacuum: "cleaning" },
  stop: { any: "playing", vacuum: "cleaning", cover: "closing", valve: "open" },
  ...Object.fromEntries(["next", "previous", "mute", "unmute", "set"].map((act) => [act, { media_player: "playing" }])),
  up: { light: "on", fan: "on", media_player: "playing" },
  down: { light: "on", fan: "on", media_player: "playing", cover: "open" },
};
const COLORS =
  "(red|green|blue|purple|pink|orange|yellow|teal|amber|violet|white|warm white|cool white|daylight|soft white|2700 kelvin)";
const DEVICE_SLOT = /\{(it|name)\}/;
const ROOM_SLOT = /\{(bare-)?room\}/;

const actOf = ({ choices }: Line): Act => ACTS.find((act) => act === choices[0].answer) ?? "read";

function fill(
  random: Random,
  { template, item, roomSaid }: Draft,
  phrase?: Pick<Phrase, "withArticle" | "bare" | "isPlural">,
): string {
  const number = (value: number): string => (random.chance(0.3) ? spelledOut(value) : `${value}`);
  const percent = (value: number): string =>
    random.pick([`${value}%`, `${number(value)} percent`, `${number(value)} percent`, number(value)]);
  const amount = (): string =>
    item.device.kind === "climate"
      ? `${number(random.between(2, 5))} degrees`
      : `${number(5 * random.between(1, 6))} percent`;
  const slots: Record<string, () => string> = {
    it: () => phrase?.withArticle ?? "",
    name: () => phrase?.bare ?? "",
    room: () => withArticle(random, roomSaid),
    "bare-room": () => roomSaid,
    level: () =>
      random.chance(0.15)
        ? "(half|the max|maximum|full|minimum|a quarter|halfway)"
        : percent(5 * random.between(1, 20)),
    degrees: () => `${number(random.pick([random.between(16, 26), random.between(62, 78)]))}( degrees| degrees|°|.5||)`,
    step: () =>
      random.chance(0.7)
        ? "(a bit|a little|a notch|a touch|a tad|slightly|a lot|some more|a little bit)"
        : `(by |)${amount()}`,
    color: () => COLORS,
    item: () => random.pick(item.thing === "task-list" ? PARTS.tasks : PARTS.shopping),
  };
  const agreed = phrase?.isPlural
    ? template
        .replace(/(?<=\{it\}) is\b|(?<=\{it\})'s/, " are")
        .replace(/\bis(?= \{it\})/, "are")
        .replace(/(?<=\{it\} )has\b/, "have")
        .replace(/(?<=\{it\}.*)\bit\b(?!'| is)/, "them")
    : template;
  return random.expand(agreed.replace(/\{([a-z-]+)\}/g, (_, slot: string) => slots[slot]?.() ?? ""));
}

/** A device that the line could be about, from the first of its choices that the home has. */
function pickItem(random: Random, line: Line, template: string, { items }: World, isUnable = false): Item | undefined {
  const needs = Object.entries(NEEDS).find(([slot]) => actOf(line) === "set" && template.includes(slot))?.[1];
  const allowsSibling = DEVICE_SLOT.test(template) && random.chance(0.2);
  for (const choice of line.choices) {
    const act = ACTS.find((each) => each === choice.answer) ?? "read";
    const suits = (item: Item): boolean =>
      isAble(item, act) && (needs?.some((verb) => item.device.verbs.includes(verb)) ?? true);
    const fits = items.filter(
      (item) => isSubject(item, choice) && suits(item) !== isUnable && (allowsSibling || item.thing !== "sibling"),
    );
    if (fits.length === 0) continue;
    // Half of the time every thing is as likely as another, or lights would crowd out the rest.
    const thing = random.chance(0.5) ? random.pick([...new Set(fits.map((item) => item.thing))]) : undefined;
    return random.pick(fits.filter((item) => !thing || item.thing === thing));
  }
  return undefined;
}

function setStates(random: Random, { home, items }: World, item: Item, act: Act): void {
  for (const { device } of items.filter(({ device }) => device.kind === item.device.kind)) {
    home.report(device.id, randomState(random, device), true);
  }
  const before = BEFORE[act]?.[item.device.kind] ?? BEFORE[act]?.any;
  if (!before || random.chance(0.2)) return;
  const state = randomState(random, item.device, before === "closing" ? random.pick(["opening", before]) : before);
  home.report(item.device.id, act === "unmute" ? { ...state, muted: true } : state, true);
}

function draft(random: Random, line: Line, template: string, world: World, item: Item): Draft {
  const isSilent = !DEVICE_SLOT.test(template) && !ROOM_SLOT.test(template);
  const where = random.weighted({ unknown: 4.5, there: isSilent ? 6 : 2.5, anywhere: isSilent ? 2 : 3 });
  const room = world.rooms.find(({ sort }) => sort === item.room.sort && !world.rooms.includes(item.room)) ?? item.room;
  const speaker = {
    unknown: undefined,
    there: world.rooms.find((each) => each === room),
    anywhere: random.pick(world.rooms),
  }[where];
  // After another device, a line's own "it" would mean that one.
  const hasPronoun = !DEVICE_SLOT.test(template) && /\b(it|that|them)\b(?!'s| is)/.test(template);
  const earlier = random.weighted({ none: 7, same: 0.7, other: hasPronoun ? 0 : 2.3 });
  const recent = { none: [], same: world.items.filter((each) => each === item), other: [random.pick(world.items)] }[
    earlier
  ];
  const isRoaming = /vacuum|thermostat/.test(item.thing) && !DEVICE_SLOT.test(template) && random.chance(0.6);
  const roomSaid = roomWords(random, isRoaming ? random.pick(world.rooms) : room);
  return { line, template, act: actOf(line), item, situation: { world, speaker, recent }, roomSaid };
}

function phraseOf(random: Random, { template, item, situation, roomSaid, act }: Draft): Phrase & { form: Form } {
  const { world, speaker } = situation;
  const { name, areaKey, kind } = item.device;
  const plural = canBePlural(item) ? (act === "read" ? 10 : 28) : 0;
  const form = random.weighted<Form>({ name: 30, part: 12, blend: 8, said: 30, plural });
  const isRival = ({ device, thing }: Item): boolean =>
    form === "name" ? device.name === name : thing === item.thing || (kind === "light" && device.kind === kind);
  const needsRoom = world.items.filter(isRival).length > 1 && speaker !== item.room && form !== "blend";
  const canPlace = areaKey !== "" || fold(name).includes(item.room.key);
  const inside = needsRoom ? 2.6 : 0.28;
  const weights = { inside: canPlace ? inside : 0, here: speaker?.key === areaKey ? 0.15 : 0, unsaid: 1 };
  const room = ROOM_SLOT.test(template) ? "elsewhere" : random.weighted(weights);
  return {
    ...phraseFor(random, world, item, { form, room, roomSaid: room === "here" ? item.room.name : roomSaid }),
    form,
  };
}

function labelled(
  { line, situation }: Draft,
  text: string,
  form: Sentence["form"],
  { act, items, isMany }: Meaning,
): Sentence {
  const { answer } = line.choices[0];
  if (answer === "nothing" || answer === "other") return { text, situation, form, answer, items: [], isMany: false };
  return { text, situation, form, answer: items.length > 0 ? act : "missing", items, isMany };
}

function byPronoun(random: Random, made: Draft): Sentence {
  const { item, act, situation, line } = made;
  const { items: all } = situation.world;
  const group = all.filter(
    (each) => each.room === item.room && each.device.kind === item.device.kind && each.thing !== "sibling",
  );
  const isPlural = group.length > 1 && canBePlural(item) && random.chance(0.5);
  const isAdrift =
    !isPlural && line.choices[0].subjects[0] === "any" && ["on", "off"].includes(act) && random.chance(0.15);
  situation.recent = isAdrift ? [] : isPlural ? group : [item];
  const items = (isAdrift ? all : situation.recent).filter((each) => isAble(each, act));
  const word = random.pick(isPlural ? ["them", "them", "those", "them all"] : ["it", "it", "it", "that", "that one"]);
  const text = fill(random, made, { withArticle: word, bare: word, isPlural }).replace(
    /(?<=\bare )them|them(?= (are|should|need|can|have)\b)/,
    "they",
  );
  return labelled(made, text, "pronoun", { act, items, isMany: isPlural && items.length > 1 });
}

function byImplication(random: Random, made: Draft): Sentence | undefined {
  const { line, template, situation, roomSaid, act } = made;
  const text = fill(random, made);
  if (act !== line.choices[0].answer) return labelled(made, text, "implied", { act, items: [], isMany: false });
  const written = [...situation.world.home.places.keys()].find((key) => hasPhrase(fold(template), key));
  const where = ROOM_SLOT.test(template) ? roomSaid : written;
  const meaning = impliedMeaning(line, template, where ? placeOf(situation.world, where) : undefined, situation);
  // The word may not be meant as a place: "it's dark outside".
  if (meaning.items.length === 0 && written) return undefined;
  const unplaced = situation.world.items.filter(({ device }) => device.areaKey === "");
  // A device with no room might be the one.
  if (meaning.items.length === 0 && unplaced.some((item) => line.choices.some((choice) => isSubject(item, choice))))
    return undefined;
  return labelled(made, text, "implied", withList(made, meaning));
}

/** Milk goes on a shopping list, if "the list" could be any. */
function withList({ item, template }: Draft, meaning: Meaning): Meaning {
  const alike = meaning.items.filter(({ thing }) => thing === item.thing);
  return template.includes("{item}") && alike.length > 0 ? { ...meaning, items: alike } : meaning;
}

/** The devices that the rest of the sentence leaves open. "Is the door locked?" is not about its contact sensor. */
function poolFor({ line, act, item, situation }: Draft): Item[] {
  const isOpen = act !== "read" || line.choices[0].subjects.includes("any");
  return situation.world.items.filter(({ device }) => isOpen || device.kind === item.device.kind);
}

/** Undefined if the line does not suit this home, or its label would be in doubt. */
export function compose(random: Random, line: Line, world: World): Sentence | undefined {
  const template = random.expand(line.template);
  const item = pickItem(random, line, template, world);
  if (!item) return undefined;
  const made = draft(random, line, template, world, item);
  setStates(random, world, item, made.act);
  if (!DEVICE_SLOT.test(template)) return byImplication(random, made);
  if (!/\{(name|room|bare-room)\}/.test(template) && random.chance(0.08)) return byPronoun(random, made);
  const phrase = phraseOf(random, made);
  const isTrigger = item.device.verbs.includes("run") && phrase.form !== "said";
  const named = isTrigger ? phrase.noun.replace(/ (scene|mode|routine)$/, "") : phrase.noun;
  const reference = { ...phrase, noun: named, whole: phrase.whole?.replace(phrase.noun, named) };
  const meaning = withList(made, meaningOf(reference, made.act, poolFor(made), made.situation));
  const suits = (each: Item): boolean => each.device.kind === item.device.kind || isSubject(each, line.choices[0]);
  const isSound = meaning.items.length > 0 && meaning.items.every(suits);
  if (!isSound) return undefined;
  if (phrase.isAll && meaning.items.length === 2 && random.chance(0.6)) {
    phrase.withArticle = phrase.withArticle.replace(/^all/, "both");
  }
  return labelled(made, fill(random, made, phrase), phrase.form, meaning);
}

/** Whether a listener might take one of the home's devices for what was said. The back door is not the Front Door. */
function couldBeMistaken({ item, situation }: Draft, { noun, place }: Phrase): boolean {
  const inReach = situation.world.items.filter(
    (each) => !place || each.device.areaKey === "" || isIn(each, place) || each.thing === "thermostat",
  );
  const words = stemmed(noun).split(" ");
  const isOtherOne = ({ device, room }: Item): boolean => {
    const own = stemmed(fold(device.name).replace(room.key, "")).split(" ");
    return words.length > 1 && own.length > 1 && own.at(-1) === words.at(-1);
  };
  const isAlike = (each: Item): boolean =>
    each.thing === item.thing || (["temperature", "thermostat"].includes(item.thing) && each.device.kind === "climate");
  return fitting(inReach, noun).length > 0 || inReach.some((each) => isAlike(each) && !isOtherOne(each));
}

/** Asks this home for a device of another home, for an appliance that none has, or for more than a device can do. */
export function composeMissing(random: Random, line: Line, world: World, other: World): Sentence | undefined {
  const template = random.expand(line.template);
  const isUnable = DEVICE_SLOT.test(template) && !line.choices[0].subjects.includes("any") && random.chance(0.3);
  const found = pickItem(random, line, template, isUnable ? world : other, isUnable);
  if (!found) return undefined;
  const isAbsent = !isUnable && line.choices[0].subjects.includes("any") && random.chance(0.3);
  const name = random.pick(PARTS.absent);
  const item = isAbsent
    ? { ...found, thing: name, said: [name], device: { ...found.device, name, aliases: [] } }
    : found;
  const made = draft(random, line, template, world, item);
  if (!DEVICE_SLOT.test(template)) {
    const sentence = byImplication(random, made);
    return sentence?.answer === "missing" ? sentence : undefined;
  }
  const phrase = phraseOf(random, made);
  const meaning = meaningOf(phrase, made.act, world.items, made.situation);
  if (meaning.items.length > 0 || (!isUnable && couldBeMistaken(made, phrase))) return undefined;
  return labelled(made, fill(random, made, phrase), phrase.form, meaning);
}
