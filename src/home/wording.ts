import type { Outcome } from "../kernel/frames.js";
import { capitalised, listOf } from "../kernel/text.js";
import { type Agreement, ENGLISH, NEUTRAL } from "./agreement.js";
import type { Observed } from "./control.js";
import type { Command, Device } from "./device.js";
import type { Age, Home } from "./home.js";
import { withUnit } from "./kinds/rules.js";
import { KINDS, rangeOf } from "./kinds.js";
import { fold } from "./names.js";
import { fill, type Phrasebook, phrasebook, type Slots } from "./phrasebook.js";
import type { ReplyKey } from "./reply-format.js";

export type { ReplyKey };

/** Past this many, a reply counts devices. */
const NAMED_MAX = 8;
/** A reading this young is simply "now". */
const FRESH_MS = 60_000;

export const spanOf = (ms: number): string => phrasebook().span(ms);

/** "in the Den", "in Anna's Room". */
export const inRoom = (area: string): string => `in ${ENGLISH.withArticle(area)}`;

function stateIn(book: Phrasebook, device: Device): string {
  if (!device.available) return book.word("states", "offline");
  return KINDS[device.kind].describe(device.state, device, book) ?? book.word("states", "unknown");
}

/** The device's state in a word or two of English: "on at 40%", "21.5 °C", "offline". */
export function stateText(device: Device): string {
  return stateIn(phrasebook(), device);
}

/** Puts devices, commands and observations into the sentences of one language. */
export class Wording {
  readonly #agreement: Agreement;

  constructor(
    private readonly home: Home,
    readonly language = "en",
  ) {
    this.#agreement = language === "en" ? ENGLISH : NEUTRAL;
  }

  get #book(): Phrasebook {
    return phrasebook(this.language);
  }

  say(key: ReplyKey, slots?: Slots): string {
    return this.#book.say(key, slots);
  }

  list(items: readonly string[], conjunction: "and" | "or" = "and"): string {
    return this.#book.list(items, conjunction);
  }

  sentences(sentences: readonly string[]): string {
    return sentences.join(this.#book.phrase("betweenSentences"));
  }

  /** A state as it begins a sentence: "Locked". */
  stateWord(value: string): string {
    return capitalised(this.#book.word("states", value));
  }

  /** "the Lamp", with its room if another device has the same name. */
  name(device: Device): string {
    const isShared = this.home
      .named(fold(device.name))
      .some(({ id, name }) => name === device.name && id !== device.id);
    const { withArticle } = this.#agreement;
    const name = withArticle(device.name);
    return isShared && device.area ? this.#book.phrase("inRoom", { name, room: withArticle(device.area) }) : name;
  }

  names(devices: readonly Device[], conjunction = "and"): string {
    const named = devices.slice(0, NAMED_MAX).map((device) => this.name(device));
    if (devices.length > NAMED_MAX) named.push(this.#book.phrase("others", { count: devices.length - NAMED_MAX }));
    return conjunction === "and" || conjunction === "or" ? this.list(named, conjunction) : listOf(named, conjunction);
  }

  /** "unlock the Front Door" */
  toDo(devices: readonly Device[], command: Command): string {
    return fill(this.#book.replies.verbs[command.verb].toDo, this.#slots(devices, command));
  }

  state(device: Device): string {
    const book = this.#book;
    const state = stateIn(book, device);
    const isPlural = this.#agreement.isPlural(device.name);
    if (state === book.state("unknown")) return book.phrase("stateUnknown", { name: this.name(device) }, isPlural);
    const slots = { name: this.#agreement.asSubject(this.name(device)), state };
    const age = device.available ? this.home.ageOf(device.id) : undefined;
    if (age?.isStale) return book.phrase("stateStale", { ...slots, age: this.#ago(age) }, isPlural);
    const isCurrent = !age || !KINDS[device.kind].measures || (age.isExact && age.ms < FRESH_MS);
    if (isCurrent) return book.phrase("state", slots, isPlural);
    return book.phrase(age.isExact ? "stateAged" : "stateStored", { ...slots, age: this.#ago(age) }, isPlural);
  }

  /** The state in a few words, with a warning if it is stale. */
  brief(device: Device): string {
    const state = stateIn(this.#book, device);
    const age = device.available ? this.home.ageOf(device.id) : undefined;
    return age?.isStale ? this.#book.phrase("briefStale", { state, age: this.#ago(age) }) : state;
  }

  /** Says what a device can do, to someone who asked it for something else. */
  abilities(device: Device): string {
    const book = this.#book;
    const can = device.verbs.map((verb) => (verb === "set" ? book.phrase("beSet") : book.replies.verbs[verb].action));
    return book.phrase("canOnly", { name: this.name(device), actions: book.list(can, "or") || book.phrase("beRead") });
  }

  /** One sentence for each way that the command ended. */
  report(command: Command, observed: readonly Observed[]): string {
    const groups = new Map<string, Observed[]>();
    for (const each of observed) {
      const key = "why" in each ? `${each.status} ${each.why}` : each.status;
      groups.set(key, [...(groups.get(key) ?? []), each]);
    }
    return this.sentences([...groups.values()].map((group) => this.#sentence(command, group)));
  }

  #ago({ ms, isExact }: Age): string {
    return this.#book.phrase(isExact ? "ago" : "agoAtLeast", { span: this.#book.span(ms) });
  }

  /** What a verb's forms are filled with. */
  #slots(devices: readonly Device[], command: Command): { names: string; value: string } {
    return { names: this.names(devices), value: this.#argument(command, devices) };
  }

  #argument({ verb, value, text = "" }: Command, [device]: readonly Device[]): string {
    if (value !== undefined) return withUnit(value, device && rangeOf(device, verb)?.unit);
    if (verb === "color" || verb === "mode") return this.#book.word(`${verb}s`, text);
    // Escaped, so that a line break in an item cannot pass for the end of a question.
    return this.#book.phrase("quoted", { text: JSON.stringify(text).slice(1, -1) });
  }

  #sentence(command: Command, group: Observed[]): string {
    const book = this.#book;
    const { isPlural, asSubject, because } = this.#agreement;
    const devices = group.map(({ device }) => device);
    const slots = this.#slots(devices, command);
    const { toDo, done, action, state = "" } = book.replies.verbs[command.verb];
    const many = devices.length > 1 || devices.some(({ name }) => isPlural(name));
    const [first] = group;
    if (first && "why" in first) {
      const why = because(first.whyIn?.(book) ?? first.why, many);
      return book.phrase(first.status === "unknown" ? "unconfirmed" : first.status, {
        summary: fill(toDo, slots),
        why,
      });
    }
    if (!first || first.status === "confirmed") return fill(done, slots);
    const parts = { names: asSubject(slots.names), state: fill(state, slots), action: fill(action, slots) };
    return book.phrase(first.status, parts, many);
  }
}

/** The outcome of a command to several devices is that of the one that fared worst. */
export function worstOutcome(observed: readonly Observed[]): Exclude<Outcome, "refused"> {
  const statuses = new Set(observed.map(({ status }) => status));
  return (
    (["unknown", "failed", "unconfirmed", "started"] as const).find((status) => statuses.has(status)) ?? "confirmed"
  );
}
