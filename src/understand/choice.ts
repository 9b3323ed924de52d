import type { KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import { namedBy, roomsOf } from "./candidates.js";
import { type Clause, clausesOf, describes, devicesOf, hasAction, isCutShort, says } from "./clause.js";
import { isOrdering } from "./mood.js";
import { ordersFor } from "./orders.js";
import { type Plan, Planner } from "./plan.js";
import type { Scene } from "./scene.js";
import { type Lattice, means, type Piece } from "./words/lattice.js";
import { addMisheard } from "./words/misheard.js";
import { pathsThrough } from "./words/paths.js";
import { languagesOf, latticeOf, TEXT_CHARS_MAX } from "./words/reading.js";
import { has } from "./words/tags.js";
import { type Devices, holds, inAll } from "./words/vocabulary.js";

const READINGS_MAX = 32;
const ANSWER_CHARS_MAX = 40;

type Question = NonNullable<Plan["question"]>;

function* readings(text: string, scene: Scene): Generator<{ path: Piece[]; lattice: Lattice }> {
  if (text.length > TEXT_CHARS_MAX || /[?？]/.test(text)) return;
  for (const language of scene.languages ?? ["en"]) {
    const lattice = latticeOf(text, scene, language);
    addMisheard(lattice);
    // "All right" is a yes, and not all of those on the right.
    const paths = [...pathsThrough(lattice, READINGS_MAX)];
    const isYes =
      paths[0]?.some((piece) => piece.to - piece.from > 1 && means(piece, "yes", "skip")) && paths[0].length === 1;
    for (const path of paths) if (!isYes || path.length === 1) yield { path, lattice };
  }
}

/** Whether a message is a plain yes or no, and nothing more. */
export function assentIn(text: string, scene: Scene): "yes" | "no" | undefined {
  for (const { path } of readings(text, scene)) {
    const telling = path.filter(
      ({ type, meaning }) =>
        type !== "word" || meaning.some(({ tag }) => !["skip", "please", "comma", "stop"].includes(tag)),
    );
    const answer = (["yes", "no"] as const).find((tag) => telling.every(({ meaning }) => has(meaning, tag)));
    if (telling.length > 0 && answer) return answer;
  }
  return undefined;
}

function picked(clause: Clause, { devices, wish }: Question, lattice: Lattice, scene: Scene): Devices {
  const { nth, room } = clause.slots;
  if (nth) return describes(clause) ? [] : [devices.at(Number(nth) - Number(nth !== "-1")) ?? []].flat();
  if (room) return [];
  const rooms = roomsOf(clause, scene.home.areaKeyOf(scene.area));
  const lists = [...namedBy(clause, {}, lattice), ...(rooms ? [lattice.vocabulary.inRooms(rooms)] : [])];
  const isAll = says(clause, "both") ? devices.length === 2 : says(clause, "all") && !says(clause, "any");
  const fitting = lists.length > 0 || isAll ? inAll([devices, ...lists]) : [];
  const isStrong = (device: KnownDevice): boolean =>
    clause.nouns.every((noun) => holds(lattice.vocabulary.ofNoun(noun, lattice.lexicon).strong, device));
  const offered = isAll ? fitting : prefer(fitting, isStrong);
  // The whole name of another device is an answer too.
  const [named = []] = offered.length > 0 ? [] : devicesOf(clause, "name");
  return named.length === 1 && !rooms && named.every((device) => ordersFor(device, wish)) ? named : offered;
}

/** It only points: it orders, asks and refuses nothing. */
function isAnswer(clause: Clause, lattice: Lattice): boolean {
  const [first] = clause.pieces;
  const isQuestion = says(clause, "ask", "what", "which") || (first && means(first, "is") && !means(first, "it"));
  const isOther = says(clause, "no", "not", "keep", "except", "if", "later", "tomorrow", "cancel", "undo", "verb");
  return !isQuestion && !isOther && !hasAction(clause) && !clause.slots.state && !isCutShort(clause, lattice);
}

/** Reads the answer to "Which one?". Undefined if it is no answer. */
export function choose(text: string, question: Question, scene: Scene): Plan | undefined {
  const nth = /^\d\.?$/.test(text.trim()) ? question.devices[Number.parseInt(text, 10) - 1] : undefined;
  if (nth && !question.devices.some(({ name }) => /\d/.test(name)))
    return new Planner(scene.home, scene.languages?.[0]).grant([nth], question.wish);
  for (const { path, lattice } of readings(text, scene)) {
    const clauses = clausesOf(path);
    const picks = clauses.map((clause) => (isAnswer(clause, lattice) ? picked(clause, question, lattice, scene) : []));
    if (picks.length === 0 || picks.some(({ length }) => length === 0)) continue;
    const planner = new Planner(scene.home, lattice.lexicon.code);
    const shared = inAll(picks);
    const devices = shared.length > 0 ? shared : [...new Set(picks.flat())];
    const isSettled = picks.every((each, n) => each.length === 1 || says(clauses[n] as Clause, "all", "both", "many"));
    return isSettled || devices.length === 1
      ? planner.grant(devices, question.wish)
      : planner.which(devices, question.wish);
  }
  return byTellingWord(text, question, scene);
}

/** "The road side": a short answer, with a word that fits just one of the choices and none that orders or doubts. */
function byTellingWord(text: string, { devices, wish }: Question, scene: Scene): Plan | undefined {
  if (text.length > ANSWER_CHARS_MAX || /[?？]/.test(text)) return undefined;
  const [language = "en"] = languagesOf(text, scene);
  const { all, vocabulary } = latticeOf(text, scene, language);
  const isOther = (piece: Piece): boolean =>
    piece.type === "name" ||
    isOrdering(piece) ||
    means(piece, "not", "no", "if", "later", "except", "ask", "is", "bare", "state", "keep", "other", "cancel");
  const fits = all.flatMap((piece) =>
    piece.type === "place"
      ? [vocabulary.inRooms(piece.rooms ?? [])]
      : piece.devices && !piece.isWeak
        ? [piece.devices]
        : [],
  );
  const telling = new Set(
    fits.map((each) => inAll([devices, each])).flatMap((each) => (each.length === 1 ? each : [])),
  );
  return telling.size === 1 && !all.some(isOther)
    ? new Planner(scene.home, language).grant([...telling], wish)
    : undefined;
}
