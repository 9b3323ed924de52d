/** Reads the files that corpus/README.md describes, and makes sentences of them. */
import { readdirSync, readFileSync } from "node:fs";
import type { Label } from "../../src/understand/errands/model.js";
import type { Random } from "../random.js";

const SLOT = /\{(\w*):([\w-]+)\}/g;
const QUOTABLE = [
  "content",
  "old_string",
  "new_string",
  "command",
  "pattern",
  "query",
  "keyword",
  "ssid",
  "password",
  "text",
  "path",
];
const QUOTES = ['""', '""', "''", "``", "“”"];
const QUESTION = /^\(?(wh|how|is |are |do |does |did |can |could |will |am |has |have |any|i |i'|my |please)/i;
const ENDS_IN_TEXT = /\{(content|text|new_string):[\w-]+\}$/;
const CLOSER = "( please|, please| for me|, thanks| thanks| for me please| real quick| now)";
const FORMS = {
  question: { opener: "(hey, |ok |mote, |so |tell me |do you know )", mark: "?", joint: "(? |? |, )" },
  order: {
    opener:
      "(please |can you |could you |could you please |would you |hey, |ok |mote, |just |now |I need you to |go ahead and |um )",
    mark: ".",
    joint: "(, |, |. |. | - | because |, since )",
  },
};
const REMARKED = 0.22;

export interface Template {
  label: Label;
  text: string;
}

export interface Sentence {
  label: Label;
  text: string;
  /** Where each argument lies in the text. */
  places: Map<string, [start: number, end: number]>;
}

function labelOf(header: string): Label {
  const [tool = "", ...pairs] = header.split(/\s+/);
  const given = pairs
    .map((pair) => pair.split("="))
    .map(([key, value = ""]) => [key, /^(-?\d+|true|false)$/.test(value) ? JSON.parse(value) : value]);
  return { tool, given: Object.fromEntries(given), slots: [] };
}

export class Corpus {
  readonly templates: Template[] = [];
  readonly #labels = new Map<string, Label>();
  readonly #lists = new Map<string, string[]>();

  constructor(folder = new URL("corpus/", import.meta.url)) {
    for (const file of readdirSync(folder)
      .filter((name) => name.endsWith(".txt"))
      .sort()) {
      this.#read(readFileSync(new URL(file, folder), "utf8"));
    }
    for (const { label, text } of this.templates) {
      for (const [, slot = "", list = ""] of text.matchAll(SLOT)) {
        if (!this.#lists.has(list)) throw new Error(`"${text}" uses the list <${list}>, which no file has.`);
        if (slot && !label.slots.includes(slot)) label.slots.push(slot);
      }
    }
  }

  get labels(): Label[] {
    return [...this.#labels.values()];
  }

  sentence({ label, text: template }: Template, random: Random): Sentence {
    const places: Sentence["places"] = new Map();
    const { before, after } = this.#dressing(template, label, random);
    const [head = "", ...rest] = random.expand(template).replace(/ +/g, " ").trim().split(SLOT);
    let text = before + mistyped(head, random);
    for (let n = 0; n < rest.length; n += 3) {
      const [slot = "", list = "", words = ""] = rest.slice(n, n + 3);
      const value = this.#value(slot, list, random, /["'`]$/.test(text));
      if (slot) places.set(slot, [text.length, text.length + value.length]);
      text += value + mistyped(words, random);
    }
    if (!/[.?!]$/.test(text)) text += after;
    if (random.chance(0.35)) text = text.replace(/^[a-z]/, (letter) => letter.toUpperCase());
    return {
      label,
      places,
      text: random.chance(0.2) ? text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : text,
    };
  }

  /** What people put around a request. */
  #dressing(template: string, { tool }: Label, random: Random): { before: string; after: string } {
    const form = QUESTION.test(template) ? FORMS.question : FORMS.order;
    const maybe = (share: number, choices: string): string => (random.chance(share) ? random.expand(choices) : "");
    const before = maybe(0.25, form.opener);
    const mark = maybe(0.35, /^(can|could|would)/.test(before) ? "?" : form.mark);
    if (tool === "(home)" || !random.chance(REMARKED)) return { before, after: maybe(0.12, CLOSER) + mark };
    const remark = this.#value("", "remark", random, true);
    // After free text, a remark would be part of it.
    return random.chance(0.6) && !ENDS_IN_TEXT.test(template)
      ? { before, after: random.expand(form.joint) + remark + maybe(0.35, ".") }
      : { before: remark + random.expand("(, |, |. |. |, so | so | - )") + before, after: mark };
  }

  #value(slot: string, list: string, random: Random, isQuoted: boolean): string {
    const value = random
      .expand(random.pick(this.#lists.get(list) ?? []))
      .replace(/ +/g, " ")
      .trim();
    const share = slot === "path" || slot === "query" ? 0.06 : 0.25;
    if (isQuoted || !QUOTABLE.includes(slot) || /["'`]/.test(value) || !random.chance(share)) return value;
    const [open, close] = random.pick(QUOTES);
    return `${open}${value}${close}`;
  }

  #read(file: string): void {
    let add: (line: string) => void = (line) => {
      throw new Error(`"${line}" comes before any header.`);
    };
    for (const line of file.split("\n").map((each) => each.trim())) {
      const [, header, list] = line.match(/^\[(.+)\]$|^<([\w-]+)>$/) ?? [];
      if (header) {
        const label = this.#labels.get(header) ?? labelOf(header);
        this.#labels.set(header, label);
        add = (text) => this.templates.push({ label, text });
      } else if (list) {
        const lines = this.#lists.get(list) ?? [];
        this.#lists.set(list, lines);
        add = (value) => lines.push(value);
      } else if (line !== "" && !line.startsWith("#")) add(line);
    }
  }
}

/** Now and then two letters change places. */
function mistyped(text: string, random: Random): string {
  return text.replace(/[a-z]{5,}/g, (word) => {
    const at = random.between(1, word.length - 2);
    return random.chance(0.01) ? word.slice(0, at) + word.charAt(at + 1) + word.charAt(at) + word.slice(at + 2) : word;
  });
}
