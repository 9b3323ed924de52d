import type { KnownDevice } from "../home/home.js";
import type { Aim, Case } from "./aim.js";
import { hasAction, says } from "./clause.js";
import { isImperative, isOrdering } from "./mood.js";
import { isRiskyWish, ordersFor } from "./orders.js";
import { isWordy } from "./segments.js";
import { LIST_VERBS } from "./words/items.js";
import { means, type Piece } from "./words/lattice.js";
import { holds } from "./words/vocabulary.js";

/** The least confidence for acting. models/interpreter/README.md has the figures that these were chosen by. */
export const NEEDED = { agreed: 0.5, plain: 0.75, hedged: 0.85, risky: 0.9, never: Number.POSITIVE_INFINITY };

const OPPOSITES = ["on off", "up down", "open close", "lock unlock", "play pause", "mute unmute", "next previous"];
/** Acts that come to much the same, so that doubt between them is no doubt about what is wanted. */
const KIN = ["on up set", "open up set", "close down set", "stop pause off", "complete remove", "heat up", "cool down"];
/** What serves a room from outside it. */
const ROAMING = ["vacuum", "climate", "valve", "todo", "scene", "weather", "lock"];

const fellowsOf = (act: string, groups: string[]): string[] =>
  groups.flatMap((group) => (group.split(" ").includes(act) ? group.split(" ") : [])).filter((each) => each !== act);

const names = (piece: Piece, { devices }: Aim): boolean => devices.some((device) => holds(piece.devices ?? [], device));
const namesOther = (piece: Piece, aim: Aim): boolean =>
  piece.devices !== undefined && !piece.isMisheard && !names(piece, aim);

/** How likely it is that this is what was wanted of these devices. */
export function confidenceOf({ judgement }: Case, { clause, devices, isByWords }: Aim): number {
  const acts = [judgement.choice, ...fellowsOf(judgement.choice, KIN)];
  // Where code has accounted for every word, the model is asked only what to do.
  const kinds = isByWords && !isWordy([clause]) ? devices.map(({ kind }) => kind) : [];
  const isOwn = (device: KnownDevice): boolean => holds(devices, device) || kinds.includes(device.kind);
  const options = judgement.options.filter(({ device, choice }) => device && acts.includes(choice) && isOwn(device));
  return options.reduce((sum, { probability }) => sum + probability, 0);
}

/** The words name a room, and the devices are neither in it nor named for it. */
export function isElsewhere({ segment, lattice, scene, wish }: Case, aim: Aim): boolean {
  const { devices, clause, isByWords } = aim;
  if (isByWords || devices.some(({ kind, areaKey }) => areaKey === "" || ROAMING.includes(kind))) return false;
  // A device that is named outright is held only to a room in its own clause.
  const isNamed = clause.pieces.some((piece) => names(piece, aim));
  const pieces = (isNamed ? [clause] : segment).flatMap((each) => each.pieces);
  const places = pieces.filter(({ type, isWeak, isMisheard }) => type === "place" && !isWeak && !isMisheard);
  if (places.some((place) => lattice.inside(place).some((piece) => names(piece, aim)))) return false;
  const isHere = !isNamed && scene.area && pieces.some((piece) => means(piece, "here"));
  const rooms = [
    ...places.flatMap((place) => place.rooms ?? []),
    ...(isHere ? [scene.home.areaKeyOf(scene.area)] : []),
  ];
  if (rooms.length === 0) return isNamed && clause.slots.room !== undefined && wish.verb !== "read";
  const inside = lattice.vocabulary.inRooms(rooms);
  return !devices.some((device) => holds(inside, device));
}

/** It wonders, reports a value, would end a scene, or is said to a person: "turn your light off". */
function isNoOrder({ segment: [clause, ...others], judgement: { choice } }: Case, verbs: string[]): boolean {
  if (choice === "run" && (says(clause, "cancel") || verbs.some((verb) => ["stop", "off", "remove"].includes(verb))))
    return true;
  if ([clause, ...others].some((each) => says(each, "your") && hasAction(each))) return true;
  const isReport = choice === "set" && says(clause, "is") && !isImperative(clause);
  return others.length === 0 && !says(clause, "request") && (says(clause, "ask") || isReport);
}

/** The words name a device that could obey, and nothing in them leads to the model's choice. */
function isAgainstName({ segment, wish }: Case, aim: Aim): boolean {
  const naming = segment.flatMap(({ pieces }) => pieces).filter(({ devices, isMisheard }) => devices && !isMisheard);
  const canObey = ({ devices = [] }: Piece): boolean => devices.some((device) => ordersFor(device, wish));
  return !aim.isByWords && naming.every((piece) => namesOther(piece, aim)) && naming.some(canObey);
}

/** The words before a noun that say nothing of these devices: "the pool heater" may be none that the home has. */
function strangeQualifiers({ lattice }: Case, aim: Aim): Piece[] {
  const isBetween = ({ from, to }: Piece): boolean =>
    lattice.all.some((piece) => piece.to === from && means(piece, "the")) &&
    lattice.startingAt(to).some((piece) => means(piece, "noun"));
  return aim.clause.pieces.filter((piece) => (piece.type === "unknown" || namesOther(piece, aim)) && isBetween(piece));
}

/** The clause starts with a verb of its own that says the same, and its words lead to the devices. */
function isAgreed({ segment, judgement: { choice } }: Case, { clause, isByWords }: Aim): boolean {
  const isSaid = [choice, ...fellowsOf(choice, KIN)].includes(clause.slots.do ?? (hasAction(clause) ? "set" : ""));
  const first = clause.pieces.find((piece) => piece.type === "unknown" || isOrdering(piece));
  return isByWords && isSaid && first !== undefined && isOrdering(first) && !segment.some((each) => says(each, "not"));
}

/** How certain the model must be, given how well the words bear it out. */
export function levelOf(it: Case, aim: Aim): keyof typeof NEEDED {
  const { segment, wish, judgement } = it;
  const { choice } = judgement;
  const senses = segment.flatMap(({ pieces }) => pieces.filter(isOrdering)).flatMap(({ meaning }) => meaning);
  const verbs = senses.flatMap(({ tag, value }) => (tag === "do" ? value : []));
  const qualifiers = strangeQualifiers(it, aim);
  if (isNoOrder(it, verbs) || isAgainstName(it, aim) || qualifiers.some(({ devices }) => devices)) return "never";
  const isOpposed = verbs.length > 0 && verbs.every((verb) => fellowsOf(choice, OPPOSITES).includes(verb));
  // A scene can do anything, and much talk sounds like a call for one.
  const isImpliedScene = choice === "run" && !segment.some(({ pieces }) => pieces.some((piece) => names(piece, aim)));
  if (isOpposed || isImpliedScene || aim.devices.some((device) => isRiskyWish(device, wish))) return "risky";
  // Much talk sounds like something to buy or do, too.
  const isLoose = choice === "run" ? !segment.some(isImperative) : choice === "add" && !aim.isByWords;
  if (isLoose || qualifiers.length > 0 || segment.some((clause) => says(clause, "if"))) return "hedged";
  return LIST_VERBS.includes(choice) || isAgreed(it, aim) ? "agreed" : "plain";
}
