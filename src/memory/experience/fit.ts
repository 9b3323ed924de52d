/** How words bear on the devices of a home, and whether a lesson still does. */
import type { Kind } from "../../home/device.js";
import type { Home, KnownDevice } from "../../home/home.js";
import { isSuggested } from "../../understand/clues.js";
import { type Plan, Planner } from "../../understand/plan.js";
import { type Order, wishBehind } from "../../understand/wish.js";
import { isOfSort, NOUNS } from "../../understand/words/nouns.js";
import type { Devices } from "../../understand/words/vocabulary.js";
import { gistOf } from "./gist.js";
import { callOf, digestOf, idsOf, type Lesson, type Step } from "./lesson.js";

const RIVALS_MAX = 48;
const PROVEN_REPLAYS = 2;
/** The kind of device that a complaint is about, by its scale. */
const SERVED_BY: Partial<Record<string, Kind>> = {
  light: "light",
  heat: "climate",
  sound: "media_player",
  air: "fan",
  damp: "fan",
};

type Symbols = ReadonlySet<string>;

export const isServedBy = (kind: Kind, symbols: Symbols): boolean =>
  [...symbols].some((cue) => /^[-+=]/.test(cue) && SERVED_BY[cue.slice(1)] === kind);

export const isProven = ({ counters }: Lesson): boolean => (counters.verified ?? 0) >= PROVEN_REPLAYS;

export const devicesOf = (steps: readonly Step[], home: Home): KnownDevice[] =>
  idsOf(steps).flatMap((id) => home.get(id) ?? []);

/** The home makes a new list of its devices whenever a name, room or device changes. */
const built = new WeakMap<Devices, Map<string, Namer>>();

/** Knows the symbols that the devices and rooms of one home answer to, in one language. */
export class Namer {
  readonly #byName = new Map<string, string[]>();
  readonly #byDevice = new Map<KnownDevice, Symbols>();

  private constructor(
    readonly home: Home,
    private readonly language: string,
  ) {}

  static of(home: Home, language: string): Namer {
    const namers = built.get(home.devices) ?? new Map<string, Namer>();
    const namer = namers.get(language) ?? new Namer(home, language);
    built.set(home.devices, namers.set(language, namer));
    return namer;
  }

  ofName(name: string): string[] {
    const symbols = this.#byName.get(name) ?? [...gistOf(name, this.language).telling.keys()].filter(isNaming);
    this.#byName.set(name, symbols);
    return symbols;
  }

  /** Those of its names, its room, its floor and its kind. */
  ofDevice(device: KnownDevice): Symbols {
    const known = this.#byDevice.get(device);
    if (known) return known;
    const places = [...this.home.places].flatMap(([place, rooms]) => (rooms.includes(device.areaKey) ? place : []));
    const nouns = Object.keys(NOUNS).filter((noun) => NOUNS[noun]?.strong?.some((sort) => isOfSort(device, sort)));
    const named = [
      ...[device.name, ...(device.aliases ?? [])].flatMap((name) => this.ofName(name)),
      // Crumbs on the floor are no matter for all that is on the first floor.
      ...places.flatMap((place) => this.ofName(place)).filter((symbol) => symbol !== "noun:floor"),
    ];
    const symbols = new Set([...named, ...nouns.map((noun) => `noun:${noun}`)]);
    this.#byDevice.set(device, symbols);
    return symbols;
  }

  namesPlace(symbols: Symbols): boolean {
    const isSaid = (parts: string[]): boolean => parts.length > 0 && parts.every((part) => symbols.has(part));
    return (
      [...symbols].some((symbol) => symbol.startsWith("room:")) ||
      [...this.home.places.keys()].some((place) => isSaid(this.ofName(place)))
    );
  }

  /** How many of the symbols it answers to. */
  score(device: KnownDevice, symbols: Symbols): number {
    return [...this.ofDevice(device)].filter((symbol) => symbols.has(symbol)).length;
  }

  /** The other devices that the words fit as well as one of `chosen`, or better. Where they fit none, those of its kind. */
  rivals(chosen: Devices, symbols: Symbols): KnownDevice[] {
    const bars = chosen.map((device) => ({ kind: device.kind, score: this.score(device, symbols) }));
    return this.home.devices.filter((device) => {
      if (device.verbs.length === 0 || chosen.includes(device)) return false;
      const own = this.score(device, symbols);
      // "It's dark in the shed" is no matter for a fan, merely for its being in the shed.
      const byRoom = this.ofName(device.area ?? "").filter((symbol) => symbols.has(symbol)).length;
      return bars.some(
        ({ kind, score }) => own >= score && (kind === device.kind || own > (isServedBy(kind, symbols) ? byRoom : 0)),
      );
    });
  }

  /** A digest of what `chosen` are, and one for each of their rivals, or for all together where those are many. */
  marks(chosen: Devices, symbols: Symbols): NonNullable<Lesson["marks"]> {
    const least = Math.min(...chosen.map((device) => this.score(device, symbols)));
    const rivals = this.rivals(chosen, symbols);
    const each = rivals.map((one) => digestOf([one.id, this.score(one, symbols) > least]).slice(0, 6)).sort();
    const peers = digestOf(
      peersOf(chosen, rivals)
        .map(({ id, name }) => `${id} ${name}`)
        .sort(),
    );
    const traits = chosen.map((one) => [one.id, one.name, one.areaKey, one.kind, one.verbs, one.range, one.unit]);
    return { devices: digestOf(traits), rivals: each.length > RIVALS_MAX ? digestOf(each) : each.join(" "), peers };
  }
}

const isNaming = (symbol: string): boolean => !/^(?:[-+=!]|do:|many:|lean:)/.test(symbol);

export const peersOf = (chosen: Devices, rivals: Devices): Devices =>
  rivals.filter(({ kind }) => chosen.some((device) => device.kind === kind));

/** Whether the step would do anything for one of these other devices, as they now stand. */
export function isWantedBy({ args, wish, way }: Step, peers: Devices): boolean {
  const meant =
    wish ?? (way ? ({ verb: way > 0 ? "up" : "down" } as const) : wishBehind({ action: "set", ...args } as Order));
  return peers.some((peer) => isSuggested(peer, meant));
}

/** Where a device stands on the scale that an order sets. */
function standingOf({ kind, state }: KnownDevice, action: unknown): number | undefined {
  if (action !== "set") return action === "white" ? state.kelvin : state.target;
  return kind !== "media_player" && (state.value === "off" || state.value === "closed") ? 0 : state.level;
}

function callsOf(step: Step, rivals: Devices, planner: Planner): Plan["calls"] | string {
  const { args, wish, way, wasAlone } = step;
  const devices = devicesOf([step], planner.home);
  if (wasAlone && isWantedBy(step, peersOf(devices, rivals))) return "another device may be meant, as things now stand";
  const isPassed = (device: KnownDevice): boolean =>
    Math.sign(Number(args.value) - (standingOf(device, args.action) ?? Number.NaN)) !== way;
  if (way && devices.some(isPassed)) return "its value no longer lies the way that was asked for";
  const calls = wish ? planner.grant(devices, wish).calls : [callOf(step, planner.home)];
  return calls.length > 0 && calls.every(({ name }) => name === step.tool) ? calls : "its devices can go no further";
}

/** The plan of a learned lesson that has the symbols `own`, for a request with these `symbols`, or why it no longer applies. */
export function planOf(lesson: Lesson, symbols: Symbols, own: Symbols, namer: Namer): Plan | string {
  const { home } = namer;
  const gone = idsOf(lesson.steps).find((id) => !home.get(id)?.available);
  if (gone) return `${lesson.names[gone]} is gone or offline`;
  const devices = devicesOf(lesson.steps, home);
  const marks = namer.marks(devices, symbols);
  if (marks.devices !== lesson.marks?.devices) return "a device has another name, room or abilities";
  const rivals = namer.rivals(devices, symbols);
  if (marks.rivals.split(" ").some((rival) => !lesson.marks?.rivals.includes(rival)))
    return "the words also fit other devices";
  // A young lesson may hold a mistake that nobody saw, and the device that was really meant may be the one that has gone.
  if (!isProven(lesson) && namer.marks(devices, own).peers !== lesson.marks.peers)
    return "another device that the words fit has changed";
  const planner = new Planner(home, lesson.language);
  const parts = lesson.steps.map((step) => callsOf(step, rivals, planner));
  const hitch = parts.find((part) => typeof part === "string");
  if (hitch) return hitch;
  const [only, ...others] = lesson.steps;
  const wish =
    only && others.length === 0 ? (only.wish ?? wishBehind({ action: "set", ...only.args } as Order)) : undefined;
  return planner.of({ calls: parts.flat() as Plan["calls"], devices, wish, lesson: lesson.id });
}
