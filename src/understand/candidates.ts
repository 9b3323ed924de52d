import type { Kind } from "../home/device.js";
import type { KnownDevice } from "../home/home.js";
import { KIND_NAMES, KINDS } from "../home/kinds.js";
import { type Clause, devicesOf, piecesOf, says } from "./clause.js";
import { KINDS_WITH, type Wish } from "./wish.js";
import type { Lattice } from "./words/lattice.js";
import { type Devices, inAll, inAny } from "./words/vocabulary.js";

/** What a room means when it stands for its devices. To turn off the kitchen is to turn off its lights, not its fridge. */
function kindsMeant({ verb, property, unit, color, white, mode, amount }: Wish, isEverything: boolean): Kind[] {
  if (property) return KINDS_WITH[property];
  if (unit === "degrees" || mode) return ["climate"];
  if (color || white || unit === "kelvin") return ["light"];
  if (verb === "read") return KIND_NAMES.filter((kind) => !KINDS[kind].verbs.run);
  if (verb === "on" || verb === "off") {
    return isEverything ? KIND_NAMES.filter((kind) => KINDS[kind].isInEverything) : ["light"];
  }
  if (verb === "open" || verb === "close") return ["cover"];
  if (verb === "start" || verb === "run" || verb === "toggle") return [];
  if (verb && verb !== "set" && verb !== "up" && verb !== "down") {
    return KIND_NAMES.filter((kind) => kind !== "valve" && KINDS[kind].verbs[verb]);
  }
  if (amount !== undefined && !unit) return ["climate"];
  return ["light"];
}

export function roomsOf(clause: Clause, speakerRoom: string): readonly string[] | undefined {
  // "The bedroom upstairs" is where both hold. Two rooms that share nothing are a list with its commas left out.
  const places = piecesOf(clause, "place").map(({ rooms = [] }) => rooms);
  const shared = places[0]?.filter((room) => places.every((rooms) => rooms.includes(room)));
  if (shared) return shared.length > 0 || places.some(({ length }) => length > 1) ? shared : places.flat();
  return says(clause, "here") && speakerRoom ? [speakerRoom] : undefined;
}

/** The nouns of a question include what it asks for: "how warm" asks a thermometer. */
export function nounsOf(clause: Clause, { verb, property }: Wish): string[] {
  const isMeasured = verb === "read" && property === "temperature";
  const isOwn = clause.nouns.some((noun) => ["thermostat", "heating", "aircon", "heater", "weather"].includes(noun));
  return isMeasured && !isOwn ? [...clause.nouns, property] : clause.nouns;
}

/** The lists that a device must be on, each of them, to be what the clause names. Empty if it names nothing. */
export function namedBy(clause: Clause, wish: Wish, { vocabulary, lexicon }: Lattice): Devices[] {
  const nouns = nounsOf(clause, wish).map((noun) => vocabulary.ofNoun(noun, lexicon).all);
  return [...devicesOf(clause, "name"), ...devicesOf(clause, "term"), ...nouns];
}

/** Every device that the clause's words fit. `like` stands in for a noun that it leaves out. */
export function candidatesFor(
  clause: Clause,
  wish: Wish,
  lattice: Lattice,
  rooms: readonly string[] | undefined,
  like?: Devices,
): KnownDevice[] {
  const { vocabulary } = lattice;
  const lists = namedBy(clause, wish, lattice);
  const isEverything = says(clause, "everything") || (says(clause, "all") && !rooms);
  const kinds = like
    ? [...new Set(like.map(({ kind }) => kind))]
    : lists.length === 0 && kindsMeant(wish, isEverything);
  const placed = rooms ? [vocabulary.inRooms(rooms)] : [];
  // "The speed of light" is nothing that a light has.
  const { verb, property = "temperature" } = wish;
  const has = ({ kind }: KnownDevice): boolean =>
    verb !== "read" ||
    (!KINDS[kind].verbs.run && (property === "temperature" || [...KINDS_WITH[property], "sensor"].includes(kind)));
  if (!kinds) return inAll([...lists, ...placed]).filter(has);
  const pool =
    lists.length + placed.length > 0
      ? inAll([...lists, ...placed])
      : inAny(kinds.map((kind) => vocabulary.ofKind(kind)));
  return pool.filter(({ kind }) => kinds.includes(kind));
}
