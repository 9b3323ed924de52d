import type { KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import { candidatesFor, namedBy, roomsOf } from "./candidates.js";
import { describes, isPlural, piecesOf, says } from "./clause.js";
import { isPlayback } from "./clues.js";
import { ordersFor } from "./orders.js";
import { isCalled, onFloorOf, type Search, Sieve, type Target } from "./sieve.js";
import { phrasesOf } from "./words/lexicon.js";
import { isModifier } from "./words/nouns.js";
import { wordsOf } from "./words/tokens.js";
import type { Devices } from "./words/vocabulary.js";

const OUTDOORS = ["garden", "patio", "porch", "balcony", "driveway", "garage", "shed", "outside"];
const UNKNOWN: Target = { type: "unknown", devices: [] };

function ableOf(devices: Devices, { clause, wish }: Search): KnownDevice[] {
  // "Open the door" is as likely to mean a lock as the garage.
  const isAnyDoor = !isPlural(clause) && clause.pieces.every(({ type }) => type === "word");
  const plainly = devices.filter((device) =>
    ordersFor(device, wish, device.kind === "lock" && wish.verb === "open" && isAnyDoor),
  );
  return plainly.length > 0 ? plainly : devices.filter((device) => ordersFor(device, wish, true));
}

/** "Any light", "back off", or "the other one" with no first. */
function isVague({ clause, wish, like, recent, scene, spared }: Search): boolean {
  if (says(clause, "other") && recent.length + spared.length === 0 && !(scene.area && isPlural(clause))) return true;
  if (says(clause, "any") && says(clause, "all")) return wish.verb !== "read";
  const naming = clause.pieces.filter(({ devices }) => devices);
  const isFirm = !clause.nouns.every(isModifier) || naming.some(({ isWeak }) => !isWeak);
  return naming.length + clause.nouns.length > 0 && !isFirm && !says(clause, "one") && !wish.property && !like;
}

/** "Louder" and "pause" need no noun. "Off" does. */
function impliesKind({ clause, wish, scene }: Search): boolean {
  const { verb = "set", property, unit, mode, color } = wish;
  if (says(clause, "everything", "everywhere") || (says(clause, "all") && !says(clause, "them")) || property)
    return true;
  if (color) return scene.area !== undefined && says(clause, "verb");
  return unit === "degrees" || mode !== undefined || isPlayback(wish) || ["dock", "complete", "lock"].includes(verb);
}

/** What "it", or no word at all, means. */
function pointedAt(search: Search): Target | undefined {
  const { clause, wish, recent, scene } = search;
  if (describes(clause) || says(clause, "here", "everything", "everywhere", "other")) return undefined;
  if (says(clause, "all") && !says(clause, "it", "them")) return undefined;
  // "Put the dishwasher on" is no item, whatever came before.
  if (wish.verb === "add" && piecesOf(clause, "tail").length > 0 && !says(clause, "it", "also")) return undefined;
  const isMeasured = wish.verb === "read" && wish.property === "temperature";
  const able = isMeasured ? recent.filter(({ kind }) => kind === "climate") : ableOf(recent, search);
  // To have read several devices makes no group of them: "what's playing? Skip it".
  const isOneOfMany =
    able.length > 1 && wish.verb !== "read" && !isPlural(clause) && (search.followsRead || isPlayback(wish));
  if (isOneOfMany) return new Sieve(search, true).narrow(able);
  // After "all off", "turn them back on" is for those that were on.
  const changed = wish.verb === "on" && scene.wish?.verb === "off" ? JSON.stringify(scene.undo) : "";
  if (able.length > 0)
    return { type: "found", devices: prefer(able, ({ id }) => changed?.includes(JSON.stringify(id))) };
  return recent.length === 0 || impliesKind(search) || wish.verb === "read"
    ? undefined
    : { type: "unable", devices: recent };
}

/** What serves rooms that it is not in: a vacuum goes everywhere, and one thermostat heats a whole floor. */
function serving(rooms: readonly string[], devices: KnownDevice[], { clause, lattice, scene }: Search): KnownDevice[] {
  const outdoors = OUTDOORS.flatMap((room) => phrasesOf(lattice.lexicon, `room:${room}`));
  const isIndoors = rooms.every((room) => !outdoors.includes(wordsOf(room).join("")));
  const isHeat = isIndoors && clause.nouns.every((noun) => noun === "heating") && piecesOf(clause, "term").length === 0;
  const roaming = devices.filter(({ kind }) => kind === "vacuum" || (kind === "climate" && isHeat));
  const nearest = onFloorOf(rooms, roaming, scene.home);
  return nearest.length === 1 || roaming.every(({ kind }) => kind === "vacuum") ? nearest : [];
}

function within(search: Search, rooms: readonly string[] | undefined, like?: Devices): KnownDevice[] {
  const { clause, wish, lattice, nearRooms } = search;
  const find = (where?: readonly string[]): KnownDevice[] => candidatesFor(clause, wish, lattice, where, like);
  const first = rooms ?? (says(clause, "everywhere") ? undefined : nearRooms);
  const found = first ? find(first) : [];
  if (found.length > 0) return found;
  if (!rooms) return find();
  return wish.verb === "read" ? [] : serving(rooms, find(), search);
}

/** Some devices answer only to much of their name: "the heater" is not "Heater Restart", nor "the plugs" the freezer's. */
function isReachable(device: KnownDevice, search: Search): boolean {
  const { clause, wish, like, recent, spared, scene, lattice } = search;
  // With nothing said before, "the other lights" are those of the other rooms.
  const isThis =
    recent.length + spared.length > 0 ? recent.includes(device) : device.areaKey === scene.home.areaKeyOf(scene.area);
  if (says(clause, "other") && isThis) return false;
  const [hasTerm, isAccessory] = [piecesOf(clause, "term").length > 0, lattice.vocabulary.isAccessory(device)];
  if (wish.verb === "read" || (device.inAll && !isAccessory && !device.verbs.includes("run"))) return true;
  if (piecesOf(clause, "name").length > 0 || isCalled(device, search)) return true;
  if (isAccessory && clause.pieces.some(({ isMisheard }) => isMisheard)) return false;
  if (!device.verbs.includes("run")) return hasTerm || (device.inAll && !isPlural(clause) && clause.nouns.length > 1);
  return (
    (clause.nouns.includes(device.kind) || like !== undefined) && (hasTerm || (device.kind === "scene" && device.inAll))
  );
}

/** Finds the devices of one clause. Undefined if its words are too little to go on. */
export function findTarget(search: Search): Target | undefined {
  const { clause, wish, lattice, scene } = search;
  if (isVague(search)) return undefined;
  const pointed = pointedAt(search);
  if (pointed) return pointed;
  const rooms = roomsOf(clause, scene.home.areaKeyOf(scene.area));
  const isNamed = namedBy(clause, wish, lattice).length > 0;
  const like = search.like?.devices ?? (says(clause, "other") && !isNamed ? search.recent : undefined);
  if (!isNamed && !rooms && !like?.length && !impliesKind(search)) return undefined;
  if (clause.slots.room) return UNKNOWN;
  const alike = within(search, rooms, like);
  // A word of its own outweighs the sort that a neighbour suggests.
  const isOwn = like && alike.length === 0 && piecesOf(clause, "term").some(({ isWeak }) => !isWeak);
  const fitting = (isOwn ? within(search, rooms) : alike).filter((device) => isReachable(device, search));
  const able = ableOf(fitting, search);
  if (able.length > 0) return new Sieve(search, rooms !== undefined).narrow(able);
  return isNamed && fitting.length > 0 && !isPlural(clause) ? { type: "unable", devices: fitting } : UNKNOWN;
}
