import type { Kind } from "../../home/device.js";
import type { Home, KnownDevice } from "../../home/home.js";
import { type Lexicon, lexiconOf, phrasesOf } from "./lexicon.js";
import { isOfSort, kindOfSort, NOUNS } from "./nouns.js";
import { isHan, wordsOf } from "./tokens.js";

export type Devices = readonly KnownDevice[];

interface NounDevices {
  all: Devices;
  strong: Devices;
}

/** Any two neighbouring words of a name count as one, and any few Chinese characters. */
const RUN_WORDS_MAX = 2;
const RUN_HAN_MAX = 6;
const NAME_WORDS_MAX = 16;
const PART_CHARS_MIN = 3;
const RICH_KINDS: Kind[] = ["light", "fan", "cover", "valve", "lock", "climate", "media_player", "vacuum"];

export function file<K, V>(index: Map<K, V[]>, key: K, value: V): void {
  const values = index.get(key);
  if (!values) index.set(key, [value]);
  else if (values.at(-1) !== value) values.push(value);
}

function runsOf(words: readonly string[]): string[] {
  return words.flatMap((word, from) => {
    const lengths = Array.from({ length: isHan(word) ? RUN_HAN_MAX : RUN_WORDS_MAX }, (_, n) => n + 1);
    return lengths.flatMap((length) =>
      from + length <= words.length ? words.slice(from, from + length).join("") : [],
    );
  });
}

const members = new WeakMap<Devices, ReadonlySet<KnownDevice>>();

export function holds(devices: Devices, device: KnownDevice): boolean {
  if (devices.length < 8) return devices.includes(device);
  const set = members.get(devices) ?? new Set(devices);
  members.set(devices, set);
  return set.has(device);
}

/** It walks the shortest list, so that a request costs no more in a large home. */
export function inAll(lists: readonly Devices[]): KnownDevice[] {
  const [shortest = [], ...others] = lists.toSorted((a, b) => a.length - b.length);
  return shortest.filter((device) => others.every((list) => holds(list, device)));
}

export function inAny(lists: readonly Devices[]): Devices {
  const filled = lists.filter(({ length }) => length > 0);
  return filled.length === 1 && filled[0] ? filled[0] : [...new Set(filled.flat())];
}

/** The words of one home, indexed. Keys have no spaces, so "night light" finds "Nightlight" and the reverse. */
export class Vocabulary {
  readonly names = new Map<string, KnownDevice[]>();
  /** Parts of names. */
  readonly terms = new Map<string, KnownDevice[]>();
  /** The keys of the rooms that a name, alias or floor covers. */
  readonly places = new Map<string, readonly string[]>();
  /** The same by a part of the name: "porch" for the Front Porch. */
  readonly placeTerms = new Map<string, string[]>();
  readonly #rooms = new Map<string, KnownDevice[]>();
  readonly #kinds = new Map<Kind, KnownDevice[]>();
  /** Switches and buttons that are a setting of another device, such as "Speaker Loudness". */
  readonly #accessories = new Set<KnownDevice>();
  readonly #nouns = new Map<string, NounDevices>();
  #parts: Map<string, KnownDevice[]> | undefined;

  constructor(readonly home: Home) {
    for (const [said, rooms] of home.places) {
      const words = wordsOf(said);
      this.places.set(words.join(""), rooms);
      if (rooms.length === 1) for (const run of runsOf(words)) file(this.placeTerms, run, rooms[0] as string);
    }
    const families = new Set<string>();
    const settings = new Map<KnownDevice, string[]>();
    for (const device of home.devices) {
      const words = this.#index(device);
      if (RICH_KINDS.includes(device.kind) && words.length > 2) families.add(this.#familyOf(words));
      if (device.kind === "switch" || device.kind === "button") settings.set(device, words);
    }
    for (const [device, words] of settings) if (this.#isSetting(words, families)) this.#accessories.add(device);
  }

  isAccessory(device: KnownDevice): boolean {
    return this.#accessories.has(device);
  }

  ofKind(kind: Kind): Devices {
    return this.#kinds.get(kind) ?? [];
  }

  inRooms(rooms: readonly string[]): Devices {
    return inAny(rooms.map((room) => this.#rooms.get(room) ?? []));
  }

  /** The devices with this word in their name, or in a language of compounds, at either end of one of its words. */
  withTerm(term: string, { links }: Lexicon): Devices {
    return inAny([this.terms.get(term) ?? [], (links && this.#compoundParts().get(term)) || []]);
  }

  /** The devices with any phrase of a noun or room in their name. English is never a part of a compound. */
  withPhrase(name: string, lexicon: Lexicon): Devices {
    const lexicons = [...new Set([lexicon, lexiconOf("en")])];
    return inAny(
      lexicons.flatMap((each) => each.phrases.get(name)?.map((phrase) => this.withTerm(phrase, each)) ?? []),
    );
  }

  ofNoun(noun: string, lexicon: Lexicon): NounDevices {
    const key = `${lexicon.code} ${noun}`;
    const found = this.#nouns.get(key) ?? this.#findNoun(noun, lexicon);
    this.#nouns.set(key, found);
    return found;
  }

  /** Returns the words of its name. */
  #index(device: KnownDevice): string[] {
    const names = [device.name, ...(device.aliases ?? [])].map((name) => wordsOf(name).slice(0, NAME_WORDS_MAX));
    const runs = names.flatMap(runsOf);
    for (const words of names) file(this.names, words.join(""), device);
    for (const run of runs) file(this.terms, run, device);
    file(this.#kinds, device.kind, device);
    // A device with no room is taken to be in the one that its name has.
    const rooms = device.areaKey ? [[device.areaKey]] : runs.map((run) => this.places.get(run) ?? []);
    for (const [room, ...others] of rooms) if (room && others.length === 0) file(this.#rooms, room, device);
    return names[0] ?? [];
  }

  /** The start that a maker gives to all parts of one device. A room's name is no such thing. */
  #familyOf([first = "", second = ""]: string[]): string {
    return this.placeTerms.has(first) || this.places.has(first) || isHan(first) ? "" : `${first} ${second}`;
  }

  #isSetting(words: string[], families: ReadonlySet<string>): boolean {
    const starts = words.slice(1).map((_, n) => words.slice(0, n + 1).join(""));
    const isDevice = (start: string): boolean =>
      !this.placeTerms.has(start) && Boolean(this.names.get(start)?.some(({ verbs }) => verbs.length > 0));
    // "Plug 2" is no setting of "Plug".
    if (/^\d+$/.test(words.at(-1) ?? "")) return false;
    const family = this.#familyOf(words);
    return starts.some(isDevice) || (words.length > 2 && family !== "" && families.has(family));
  }

  #compoundParts(): Map<string, KnownDevice[]> {
    if (this.#parts) return this.#parts;
    this.#parts = new Map();
    for (const device of this.home.devices) {
      for (const word of device.keys.flatMap(wordsOf)) {
        for (let at = PART_CHARS_MIN; at <= word.length - PART_CHARS_MIN; at++) {
          for (const part of [word.slice(0, at), word.slice(at)]) file(this.#parts, part, device);
        }
      }
    }
    return this.#parts;
  }

  #findNoun(noun: string, lexicon: Lexicon): NounDevices {
    const { strong = [], weak = [] } = NOUNS[noun] ?? {};
    const phrases = phrasesOf(lexicon, `noun:${noun}`);
    const kinds = [...strong, ...weak].map(kindOfSort);
    // Many a fan is only a switch that is called one, but a "Fan Light" is no fan.
    const isCalledSo = (device: KnownDevice): boolean => {
      const name = wordsOf(device.name).join("").replace(/\d+$/, "");
      const isHead = (phrase: string): boolean =>
        name.endsWith(phrase) || (lexicon.code !== "en" && name.startsWith(phrase));
      return device.kind === "switch" && !this.isAccessory(device) && phrases.some(isHead);
    };
    const mentioning = this.withPhrase(`noun:${noun}`, lexicon);
    const plugs = mentioning.filter((device) => device.kind === "switch" && !this.isAccessory(device));
    const named = mentioning.filter(
      (device) => kinds.length === 0 || kinds.includes(device.kind) || isCalledSo(device),
    );
    const ofSorts = (sorts: typeof strong): Devices =>
      sorts.flatMap((sort) => this.ofKind(kindOfSort(sort)).filter((device) => isOfSort(device, sort)));
    const sure = inAny([ofSorts(strong), named]);
    return { strong: sure, all: inAny([sure, plugs, ofSorts(weak)]) };
  }
}

/** The home makes a new list of its devices whenever a name, room or device changes. */
const built = new WeakMap<Devices, Vocabulary>();

export function vocabularyOf(home: Home): Vocabulary {
  const vocabulary = built.get(home.devices) ?? new Vocabulary(home);
  built.set(home.devices, vocabulary);
  return vocabulary;
}
