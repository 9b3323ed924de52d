import type { KnownDevice } from "../../home/home.js";
import { COSTS, isVerb, type Lattice, means, type Piece, SPAN_TOKENS_MAX, type Span } from "./lattice.js";
import { phrasesOf } from "./lexicon.js";
import { isModifier, NOUNS } from "./nouns.js";
import { isHan } from "./tokens.js";
import { holds } from "./vocabulary.js";

type Found = Omit<Piece, "from" | "to" | "meaning"> & Partial<Pick<Piece, "meaning">>;

/** These words cover several rooms by their nature. */
const WIDE_ROOMS = ["upstairs", "downstairs", "outside"];
const PLURAL_CHARS_MIN = 4;

const isGrammar = (word: Piece): boolean => isVerb(word) || means(word, "the", "in", "to", "and", "it", "is");

/** Adds the home's devices and rooms, by their whole names and by parts of them. */
export function addNames(lattice: Lattice): void {
  const { tokens, vocabulary } = lattice;
  // "Zone two" is "Zone 2".
  for (const { meaning, from, to } of [...lattice.all]) {
    const number = tokens[from]?.type === "word" && meaning[0]?.tag === "number" && meaning[0].value;
    const devices = number && vocabulary.terms.get(number);
    if (devices) lattice.put({ type: "term", from, to, devices, isWeak: true, cost: COSTS.weak });
  }
  for (const from of tokens.keys()) addNamesFrom(lattice, from);
}

function addNamesFrom(lattice: Lattice, from: number): void {
  let key = "";
  let signs = "";
  let to = from;
  for (const { type, word } of lattice.tokens.slice(from, from + SPAN_TOKENS_MAX)) {
    const span = { from, to: ++to };
    if (type === "mark" || type === "sign") signs += lattice.textOf({ from: to - 1, to });
    else key += word;
    if (signs === "") for (const found of namedAs(lattice, span, key)) lattice.put({ ...found, ...span });
    // A name may hold punctuation and emoji, but only its own.
    const devices = signs && lattice.vocabulary.names.get(key)?.filter(({ name }) => name.includes(signs));
    if (devices && devices.length > 0) lattice.put({ type: "name", ...span, devices, cost: COSTS.name });
  }
}

/** What in the home a span could stand for, if it reads as `key`. */
export function namedAs(lattice: Lattice, span: Span, key: string): Found[] {
  const { names, places, placeTerms } = lattice.vocabulary;
  const named = names.get(key);
  const rooms = places.get(key);
  const partRooms = placeTerms.get(key);
  const term = termOf(lattice, span, key);
  if (!named && !rooms && !partRooms && !term) return [];
  const words = lattice
    .startingAt(span.from)
    .filter(({ type, to, tail }) => type === "word" && to === span.to && !tail);
  const nouns = words.flatMap(({ meaning }) => meaning.flatMap(({ tag, value }) => (tag === "noun" ? value : [])));
  const found: Found[] = [];
  // A device that is called "Lamp" is found as any lamp is, so that the speaker's room can count first.
  if (named) found.push({ type: "name", devices: named, cost: areOf(named, nouns, lattice) ? COSTS.part : COSTS.name });
  if (rooms) found.push({ type: "place", rooms, cost: COSTS.place });
  if (lattice.isGuarded(span) || (words.length > 0 && words.every(isGrammar))) return found;

  const isOrdinary = key.length === 1 || (words.length > 0 && !words.some((word) => means(word, "noun", "room")));
  if (partRooms && !rooms && !isOrdinary)
    found.push({ type: "place", rooms: partRooms, isWeak: true, cost: COSTS.part });
  const isWeak = isOrdinary || rooms !== undefined || nouns.some((noun) => noun in NOUNS || isModifier(noun));
  return term ? [...found, { ...term, ...weightOf(lattice, span, isWeak || partRooms !== undefined), isWeak }] : found;
}

function areOf(devices: KnownDevice[], nouns: string[], { vocabulary, lexicon }: Lattice): boolean {
  const isOf = (device: KnownDevice, noun: string): boolean =>
    device.verbs.length === 0 || holds(vocabulary.ofNoun(noun, lexicon).all, device);
  return devices.every((device) => nouns.some((noun) => isOf(device, noun)));
}

/** "The den lights" are all those in the den, even if one is called "Old Den Light". */
function weightOf(lattice: Lattice, span: Span, isDoubtful: boolean): Pick<Piece, "cost" | "isHeaded"> {
  const isHeaded = lattice.inside(span).some((piece) => piece.to === span.to && means(piece, "noun"));
  const isPhrase =
    !isHan(lattice.keyOf(span)) && lattice.inside(span).some((piece) => means(piece, "in", "the", "bare", "number"));
  const isRun = span.to - span.from > 1 && (isHeaded || isPhrase);
  return { isHeaded, cost: isRun ? COSTS.run : isDoubtful ? COSTS.weak : COSTS.term };
}

/** A word of a name, in the singular or the plural. */
function termOf({ vocabulary, lexicon, tokens }: Lattice, { to }: Span, key: string): Omit<Found, "cost"> | undefined {
  const find = (term: string): Omit<Found, "cost"> | undefined => {
    const devices = vocabulary.withTerm(term, lexicon);
    return devices.length > 0 ? { type: "term", devices } : undefined;
  };
  let found = find(key);
  for (const suffix of (tokens[to - 1]?.word.length ?? 0) < PLURAL_CHARS_MIN ? [] : lexicon.plurals) {
    const singular = found || !key.endsWith(suffix) ? undefined : find(key.slice(0, -suffix.length));
    found ??= singular ? { ...singular, meaning: [{ tag: "many", value: "" }] } : find(key + suffix);
  }
  return found;
}

/** Adds a room by another word for it: "lounge" for the Living Room. */
export function addRoom(lattice: Lattice, span: Span, room: string): void {
  const { vocabulary, lexicon } = lattice;
  const { places, placeTerms } = vocabulary;
  const said = lattice.keyOf(span);
  if (places.has(said) || placeTerms.has(said)) return;
  const phrases = phrasesOf(lexicon, `room:${room}`);
  const whole = phrases.flatMap((phrase) => places.get(phrase) ?? []);
  const rooms = [...new Set(whole.length > 0 ? whole : phrases.flatMap((phrase) => placeTerms.get(phrase) ?? []))];
  if (rooms.length > 0)
    lattice.put({ type: "place", ...span, rooms, isWeak: !WIDE_ROOMS.includes(room), cost: COSTS.part });
  const devices = vocabulary.withPhrase(`room:${room}`, lexicon);
  if (devices.length > 0) lattice.put({ type: "term", ...span, devices, isWeak: true, cost: COSTS.weak });
}
