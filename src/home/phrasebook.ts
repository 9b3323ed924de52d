import * as z from "zod/mini";
import { readLanguage } from "../kernel/languages.js";
import { type PhraseKey, type Replies, type ReplyKey, repliesFormat } from "./reply-format.js";

export type Slots = Readonly<Record<string, string | number>>;

/** One pass, so that what is filled in is never read as a form. */
export function fill(form: string, slots: Slots = {}): string {
  return form.replace(/\{(\w+)\}/g, (mark, name: string) => String(slots[name] ?? mark));
}

/** One language's words and forms. */
export class Phrasebook {
  constructor(readonly replies: Replies) {}

  say(key: ReplyKey, slots?: Slots): string {
    return fill(this.replies.say[key], slots);
  }

  phrase(key: PhraseKey, slots?: Slots, isPlural = false): string {
    const forms = this.replies.phrases[key];
    return fill(typeof forms === "string" ? forms : forms[isPlural ? 1 : 0], slots);
  }

  /** What this language calls a value that devices use. */
  word(topic: "states" | "colors" | "modes" | "weather", value: string): string {
    const words = this.replies[topic];
    const known = Object.hasOwn(words, value) ? words[value] : undefined;
    return known ?? (topic === "states" ? value : value.replaceAll("_", " "));
  }

  state(value: string | undefined): string | undefined {
    return value && this.word("states", value);
  }

  list(items: readonly string[], conjunction: "and" | "or" = "and"): string {
    if (items.length < 2) return items.join("");
    const most = items.slice(0, -1).join(this.phrase("betweenItems"));
    const slots = { most, last: items.at(-1) ?? "" };
    const special = this.replies.joinersBefore?.[conjunction];
    const isSpecial = special && new RegExp(special.pattern, "i").test(slots.last);
    return isSpecial ? fill(special.form, slots) : this.phrase(conjunction, slots);
  }

  /** Joins the parts that are there. Undefined if none is. */
  join(parts: readonly (string | false | undefined)[], mark: "comma" | "semicolon" = "comma"): string | undefined {
    return parts.filter(Boolean).join(this.phrase(mark)) || undefined;
  }

  /** "5 minutes", in the form that goes with "ago". */
  span(ms: number): string {
    const units = [
      ["days", 86_400_000],
      ["hours", 3_600_000],
      ["minutes", 60_000],
    ] as const;
    const [unit, lengthMs] = units.find(([, each]) => ms >= each) ?? ["seconds", 1000];
    const count = Math.floor(ms / lengthMs);
    return this.phrase(unit, { count }, count !== 1);
  }
}

const books = new Map<string, Phrasebook>();

export function phrasebook(language = "en"): Phrasebook {
  const book =
    books.get(language) ?? new Phrasebook(readLanguage(language, z.object({ replies: repliesFormat })).replies);
  books.set(language, book);
  return book;
}
