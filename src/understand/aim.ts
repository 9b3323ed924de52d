import type { KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import { type Clause, hasTarget, isPlural, says } from "./clause.js";
import type { Judgement } from "./judgement.js";
import { ordersFor } from "./orders.js";
import { Resolver } from "./resolve.js";
import type { Scene } from "./scene.js";
import { isWordy, type Segment } from "./segments.js";
import type { Wish } from "./wish.js";
import { type Lattice, means } from "./words/lattice.js";
import { type Devices, holds } from "./words/vocabulary.js";

/** One judgement, and the words that it was made of. */
export interface Case {
  judgement: Judgement;
  wish: Wish;
  segment: Segment;
  lattice: Lattice;
  scene: Scene;
}

export interface Aim {
  clause: Clause;
  devices: Devices;
  /** They are all meant. Otherwise one of them is. */
  isSettled: boolean;
  /** The clause's own words lead to them. */
  isByWords: boolean;
}

const isOfAll = (segment: Segment): boolean =>
  segment.some((clause) => says(clause, "both") || (says(clause, "all") && !says(clause, "is")));

/** Whether the devices that a clause's known words lead to can stand beside the model's choice. */
function agrees(clause: Clause, devices: Devices, { judgement, segment }: Case): boolean {
  const { rivals, isGroup } = judgement;
  const [favourite] = rivals as [KnownDevice];
  const isOfKind = devices.every(({ kind }) => kind === favourite.kind);
  const isNamed = clause.pieces.some((piece) => piece.devices || means(piece, "noun", "everything"));
  if (!isWordy(segment)) return isNamed || isOfKind;
  if (!isOfKind || !holds(devices, favourite)) return false;
  if (devices.length === 1 || rivals.length > 1) return true;
  // The words that code passed over may be the ones that tell: "the light over the sink", "lights out for the plants".
  const isOneRoom = devices.every(({ areaKey }) => areaKey === favourite.areaKey);
  return says(clause, "all", "both", "everything") || (isOneRoom && (isPlural(clause) || isGroup));
}

function byWords(it: Case): Aim | undefined {
  const { wish, segment, lattice, scene } = it;
  for (const clause of isWordy(segment) ? segment.filter(hasTarget) : segment) {
    const request = { clause, wish, isException: false };
    const { type, devices = [] } = new Resolver([request], lattice, scene).targetOf(request) ?? {};
    const isUsable = type === "found" || (type === "ambiguous" && !isOfAll(segment));
    if (isUsable && agrees(clause, devices, it))
      return { clause, devices, isSettled: type === "found", isByWords: true };
  }
  return undefined;
}

/** To read too much does no harm, so the sorts of thing that the words name are read as well. */
function toRead({ judgement, segment, lattice: { vocabulary, lexicon } }: Case): Aim {
  const isEach = segment.some((clause) => isPlural(clause) || says(clause, "any", "which"));
  const rated = judgement.options.flatMap(({ choice, device }) => (choice === "read" && device) || []);
  const ofNoun = (noun: string): KnownDevice[] =>
    rated.filter((device) => holds(vocabulary.ofNoun(noun, lexicon).strong, device)).slice(0, isEach ? undefined : 1);
  const devices = [...new Set([...judgement.rivals, ...segment.flatMap(({ nouns }) => nouns.flatMap(ofNoun))])];
  return { clause: segment[0], devices, isSettled: false, isByWords: false };
}

function byModel({ judgement, wish, segment }: Case): Aim {
  const rooms = segment.flatMap(({ pieces }) => pieces).flatMap((piece) => piece.rooms ?? []);
  const able = prefer(judgement.rivals, (device) => ordersFor(device, wish, true) !== undefined);
  const devices = prefer(able, ({ areaKey }) => rooms.includes(areaKey));
  const [first] = devices;
  const isAll = isOfAll(segment);
  const isAlike = ({ areaKey, kind, inAll }: KnownDevice): boolean =>
    inAll && kind === first?.kind && (isAll || areaKey === first.areaKey);
  const isSettled = devices.length === 1 || ((judgement.isGroup || isAll) && devices.every(isAlike));
  return { clause: segment.find(hasTarget) ?? segment[0], devices, isSettled, isByWords: false };
}

/** The devices that a judgement is about. Code owns groups and rooms, so its reading stands wherever the model's fits. */
export function aimOf(it: Case): Aim {
  return byWords(it) ?? (it.judgement.choice === "read" ? toRead(it) : byModel(it));
}
