/** The ways in which people refer to a device or a room. */
import { fold, hasPhrase } from "../src/home/names.js";
import { PARTS } from "./corpus.js";
import type { Item, Room, World } from "./homes.js";
import { placeOf, type Reference } from "./meaning.js";
import type { Random } from "./random.js";
import { misheard, spelledOut } from "./speech.js";

export type Form = "name" | "part" | "blend" | "said" | "plural";

export interface Phrase extends Reference {
  /** For `{it}`. */
  withArticle: string;
  /** For `{name}`. */
  bare: string;
}

const COUNTABLE =
  /light|lamp|strip|blind|curtain|shutter|fan|lock|speaker|tv|radiator|plug|window|door|sprinkler|heater/;
const UNCOUNTED = /(ing|music|heat|irrigation|garage|overhead|exhaust|telly|tele|box|tube|latch|radio|stereo|festoon)$/;
const OUTDOORS = /patio|balcony|porch|driveway|landing/;

export function canBePlural({ thing }: Item): boolean {
  return COUNTABLE.test(thing) && thing !== "grow-light";
}

function hasOwnArticle(words: string): boolean {
  return (
    /^(the|our|my) /i.test(words) ||
    PARTS.people.some((person) => words.toLowerCase().startsWith(`${person.toLowerCase()}'s`))
  );
}

export function withArticle(random: Random, words: string): string {
  const isNumbered = / \d$/.test(words) && random.chance(0.8);
  return hasOwnArticle(words) || isNumbered ? words : `${random.weighted({ the: 20, my: 2, our: 0.5 })} ${words}`;
}

export function roomWords(random: Random, { name, aliases = [], said }: Room): string {
  if (aliases.length > 0 && random.chance(0.4)) return random.pick(aliases);
  return random.chance(0.18) ? random.pick(said) : name;
}

/** The first word for a thing is the commonest. */
const common = (random: Random, said: string[]): string => random.pick(random.chance(0.45) ? said.slice(0, 1) : said);

function pluralFor(random: Random, { device, said }: Item): string {
  const countable = said.filter((each) => !UNCOUNTED.test(each));
  const noun = device.kind === "light" && random.chance(0.7) ? "light" : common(random, countable);
  return noun.endsWith("s") ? noun : `${noun}s`;
}

/** Some words of the name, alone (`part`) or before a word for the thing (`blend`). */
function shortened(random: Random, { said, room }: Item, name: string, form: Form): string | undefined {
  const words = name.split(" ").filter((word) => !hasPhrase(room.key, fold(word)));
  const telling = words.filter((word) => /^[a-z']{3,}$/i.test(word) && !/^(the|and)$/i.test(word));
  if (telling.length === 0) return undefined;
  if (form === "blend") {
    const head = common(random, said).split(" ").at(-1) ?? "";
    const own = telling.find((word) => !said.some((each) => fold(word).startsWith(each.split(" ").at(-1) ?? "")));
    return own && said.includes(head) ? `${own} ${head}` : undefined;
  }
  const pair = random.pick([words.slice(-2), words.slice(0, 2), [words[0], words.at(-1)]]);
  if (words.length > 2 && random.chance(0.5)) return pair.join(" ");
  return words.join(" ") === name ? random.pick(telling) : words.join(" ");
}

function nounFor(random: Random, item: Item, form: Form): string {
  const { device, said, thing } = item;
  const name = random.pick([device.name, ...(device.aliases ?? [])]).replaceAll("_", " ");
  if (form === "name" || said.length === 0) return name;
  if (device.verbs.includes("run")) {
    if (form === "said" && thing !== "other-scene") return random.pick(said);
    return /mode|scene|routine/i.test(name) ? name : `${name} ${random.pick(["scene", "scene", "mode", "routine"])}`;
  }
  if (form === "plural") return pluralFor(random, item);
  return (form !== "said" && shortened(random, item, name, form)) || common(random, said);
}

function spoken(random: Random, noun: string): string {
  if (random.chance(0.05)) return misheard(random, noun);
  return random.chance(0.4) ? noun.replace(/\b\d\b/, (digit) => spelledOut(Number(digit))) : noun;
}

function withPreposition(random: Random, where: string, { sort }: Room): string {
  if (/^(upstairs|downstairs|outside|outdoors)$/i.test(where)) return where;
  return `${OUTDOORS.test(sort) || / (floor|level)$/i.test(where) ? "on" : "in"} ${withArticle(random, where)}`;
}

function withAll(random: Random, bare: string, noun: string): string {
  if (!hasOwnArticle(bare) && random.chance(0.15)) return `every ${bare.replace(noun, noun.slice(0, -1))}`;
  return random.chance(0.3) ? `all ${bare}` : `${random.pick(["all", "all", "all of"])} ${withArticle(random, bare)}`;
}

export interface PhraseOptions {
  form: Form;
  /** The room is said in the phrase, elsewhere in the line, as "in here", or not at all. */
  room: "inside" | "elsewhere" | "here" | "unsaid";
  roomSaid: string;
}

function locate(
  random: Random,
  world: World,
  item: Item,
  noun: string,
  options: PhraseOptions,
): Omit<Phrase, "withArticle"> {
  const { form, room, roomSaid } = options;
  const words = spoken(random, noun);
  const floor = form === "plural" && room === "inside" && random.chance(0.3) ? item.room.floor : undefined;
  const where = floor ? random.pick([floor.name, ...(floor.aliases ?? [])]) : roomSaid;
  const place = placeOf(world, where);
  if (room === "elsewhere") return { noun, place, bare: words };
  if (room === "here") return { noun, place, bare: `${words} in here` };
  const isInName = [item.room.key, fold(where)].some((each) => hasPhrase(fold(noun), each));
  if (room === "unsaid" || isInName) return { noun, whole: noun, bare: words };
  if (!hasOwnArticle(noun) && random.chance(0.55))
    return { noun, place, whole: `${where} ${noun}`, bare: `${where} ${words}` };
  return { noun, place, bare: `${words} ${withPreposition(random, where, item.room)}` };
}

export function phraseFor(random: Random, world: World, item: Item, options: PhraseOptions): Phrase {
  const { form, room } = options;
  const noun = nounFor(random, item, form);
  const located = locate(random, world, item, noun, options);
  const { bare } = located;
  if (form === "plural" && random.chance(room === "unsaid" ? 0.55 : 0.25)) {
    return { ...located, isPlural: true, isAll: true, withArticle: withAll(random, bare, noun), bare: `all ${bare}` };
  }
  const isPlural = form === "plural" || (canBePlural(item) && /[^s']s$/.test(noun));
  const isProper = form === "name" && random.chance(/scene|vacuum/.test(item.thing) ? 0.6 : 0.1);
  return { ...located, isPlural, withArticle: isProper ? bare : withArticle(random, bare) };
}
