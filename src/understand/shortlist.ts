import type { KnownDevice } from "../home/home.js";
import { hasRisk, isMoving, KIND_NAMES } from "../home/kinds.js";
import type { Candidate } from "../llm/helpers.js";
import { isActive } from "./clues.js";
import type { Scene } from "./scene.js";
import type { Lattice, Piece } from "./words/lattice.js";
import { addMisheard } from "./words/misheard.js";
import { latticeOf, TEXT_CHARS_MAX } from "./words/reading.js";
import { has } from "./words/tags.js";
import { wordsOf } from "./words/tokens.js";
import { type Devices, holds } from "./words/vocabulary.js";

export const SHORTLIST_MAX = 64;

const CLASSES = [
  ["blind", "shade", "curtain", "shutter"],
  ["garage", "gate", "door", "garage_door"],
  ["awning"],
  ["window", "opening"],
  ["tv"],
  ["speaker", "receiver"],
  ["temperature"],
  ["humidity", "moisture"],
  ["battery"],
  ["power", "energy"],
];
const MEDIA_STATES = ["paused", "cool"];

/** One thing in the sentence that points at devices. */
interface Clue {
  type: "name" | "term" | "weakTerm" | "misheard" | "noun" | "weakNoun" | "place";
  piece: Piece;
  devices: Devices;
}

interface Shortlist {
  devices: KnownDevice[];
  candidates: Candidate[];
}

/** What the encoders read of a device. */
export function labelOf({ name, area, kind, deviceClass }: KnownDevice): string {
  const sort = (deviceClass && kind !== "switch" ? deviceClass : kind).replaceAll("_", " ");
  const where = area && !name.toLowerCase().includes(area.toLowerCase()) ? ` in the ${area}` : "";
  return `${name}, ${sort}${where}`.slice(0, 96);
}

function cluesOf(piece: Piece, { vocabulary, lexicon }: Lattice): Clue[] {
  const { type, devices = [], rooms = [], isWeak, isMisheard, meaning } = piece;
  if (type === "place") return [{ type, piece, devices: vocabulary.inRooms(rooms) }];
  if (type === "name" || type === "term") {
    return [{ type: isMisheard ? "misheard" : type === "term" && isWeak ? "weakTerm" : type, piece, devices }];
  }
  return meaning.flatMap(({ tag, value }): Clue[] => {
    const found = tag === "noun" && !piece.tail ? vocabulary.ofNoun(value, lexicon) : undefined;
    return found
      ? [
          { type: "noun", piece, devices: found.strong },
          { type: "weakNoun", piece, devices: found.all },
        ]
      : [];
  });
}

const WEIGHTS: Record<Clue["type"], number> = {
  name: 1.3,
  term: 1,
  noun: 1,
  place: 0.9,
  misheard: 0.7,
  weakNoun: 0.6,
  weakTerm: 0.25,
};

/** How well the words point at each device, and the interpreter's other facts about it. */
class Evidence {
  readonly #clues: Clue[];
  readonly #pieces: Piece[];
  readonly #here: Devices;
  readonly #floor: Devices;
  /** For each device, the weight of the best clue at each token. */
  readonly #marks = new Map<KnownDevice, number[]>();

  constructor(
    private readonly lattice: Lattice,
    private readonly scene: Scene,
  ) {
    const { vocabulary } = lattice;
    const room = scene.home.areaKeyOf(scene.area);
    this.#pieces = lattice.all;
    this.#clues = this.#pieces.flatMap((piece) => cluesOf(piece, lattice));
    this.#here = vocabulary.inRooms([room]);
    const rooms = this.#pieces.find(({ type }) => type === "place")?.rooms ?? [room];
    this.#floor = vocabulary.inRooms(
      [...scene.home.places.values()].filter((floor) => rooms.every((each) => floor.includes(each))).flat(),
    );
    for (const { type, piece, devices } of this.#clues) {
      for (const device of devices) {
        const marks = this.#marks.get(device) ?? [];
        for (let at = piece.from; at < piece.to; at++) marks[at] = Math.max(marks[at] ?? 0, WEIGHTS[type]);
        this.#marks.set(device, marks);
      }
    }
  }

  /** About the number of words that it accounts for. */
  wordScore(device: KnownDevice): number {
    return this.#marks.get(device)?.reduce((sum, mark) => sum + mark, 0) ?? 0;
  }

  rank(device: KnownDevice): number {
    const isMain = !this.lattice.vocabulary.isAccessory(device) && device.kind !== "sensor";
    const isRecent = this.scene.recent?.includes(device.id) ?? false;
    const isRare = this.lattice.vocabulary.ofKind(device.kind).length <= 4;
    const context = [isRecent, isRecent, holds(this.#here, device), isMain, isRare, isMain && isActive(device)];
    return this.wordScore(device) + 0.3 * context.filter(Boolean).length;
  }

  featuresOf(device: KnownDevice, bestScore: number): number[] {
    const { vocabulary, tokens } = this.lattice;
    const { kind, state, deviceClass = "", modes = [], verbs } = device;
    const clues = this.#clues.filter(({ devices }) => holds(devices, device));
    const hasClue = (type: Clue["type"], among = clues): boolean =>
      among.some((clue) => clue.type === type && clue.devices.length > 0);
    const said = (...tags: Parameters<typeof has>[1][]): boolean =>
      this.#pieces.some(({ meaning }) => has(meaning, ...tags));
    const words = wordsOf(device.name);
    const isLacking = (piece: Piece): boolean =>
      piece.type === "word" &&
      has(piece.meaning, "noun", "room") &&
      !this.#clues.some((clue) => clue.devices.length > 0 && clue.piece.from < piece.to && piece.from < clue.piece.to);
    const score = this.wordScore(device);
    const facts = [
      ...(Object.keys(WEIGHTS) as Clue["type"][]).map((type) => hasClue(type)),
      ...(["name", "term", "noun", "place"] as const).map((type) => hasClue(type, this.#clues) && !hasClue(type)),
      clues.some(({ type, devices }) => type !== "weakTerm" && devices.length === 1),
      score > 0 && score === bestScore,
      bestScore === 0,
      this.#pieces.some(isLacking),
      ...[this.scene.area !== undefined, holds(this.#here, device), holds(this.#floor, device), device.areaKey === ""],
      ...[Boolean(this.scene.recent?.length), this.scene.recent?.includes(device.id) ?? false],
      ...[said("many", "all", "both", "them", "everything"), said("here")],
      ...[isActive(device), state.value === "unlocked", state.muted === true, isMoving(state), !device.available],
      ...MEDIA_STATES.map((value) => state.value === value),
      ...[modes.includes("heat"), modes.includes("cool"), verbs.includes("color"), hasRisk(device)],
      ...[vocabulary.isAccessory(device), vocabulary.ofKind(kind).length === 1],
      ...KIND_NAMES.map((each) => each === kind),
      ...CLASSES.map((classes) => classes.includes(deviceClass)),
    ];
    const share =
      words.filter((word) => tokens.some((token) => token.word === word)).length / Math.max(1, words.length);
    const amounts = [Math.min(1, score / 4), Math.min(1, (bestScore - score) / 2), share];
    return [...facts.map(Number), ...amounts.map((amount) => Math.round(amount * 100) / 100)];
  }
}

/**
 * The devices that an English sentence is likeliest to be about, by its words, their sound, the room and the state.
 * `similar` are those that an embedding found, which a home too large to be listed whole needs.
 */
export function shortlist(text: string, scene: Scene, similar: Devices = []): Shortlist {
  const lattice = latticeOf(text.slice(0, TEXT_CHARS_MAX), scene, "en");
  addMisheard(lattice);
  const evidence = new Evidence(lattice, scene);
  const ranked = scene.home.devices
    .map((device) => ({ device, rank: evidence.rank(device) }))
    .sort((a, b) => b.rank - a.rank)
    .map(({ device }) => device);
  const devices = [
    ...new Set([...ranked.slice(0, SHORTLIST_MAX - similar.length), ...similar, ...ranked.slice(0, SHORTLIST_MAX)]),
  ].slice(0, SHORTLIST_MAX);
  const bestScore = Math.max(0, ...devices.map((device) => evidence.wordScore(device)));
  return {
    devices,
    candidates: devices.map((device) => ({ label: labelOf(device), features: evidence.featuresOf(device, bestScore) })),
  };
}
