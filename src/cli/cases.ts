/** The file that `mote eval` grades: `[ROOM] SENTENCE => DEVICE: ACTION; DEVICE: ACTION`, a case to a line. */
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import type { Result } from "../control/methods.js";
import { fold } from "../home/names.js";
import { errnoOf, messageOf } from "../kernel/errors.js";
import { clip, decodeText, listOf, nearest } from "../kernel/text.js";
import { usageError } from "./command.js";

const FILE_KB_MAX = 256;
const CASES_MAX = 1000;
const LINE_CHARS_MAX = 2000;
/** Editors and word processors turn a typed arrow into one of these. */
const ARROW = /[-=–—＝]+ ?[>＞]|[→⇒⇨⟶⟹➔➜➡\uf0e0\uf0e8]\ufe0f?/;
const FORM = 'Write "SENTENCE => DEVICE: ACTION", or "ask" or "nothing" after the arrow.';

type Device = Result<"devices">["devices"][number];

export interface Wanted {
  id: string;
  action: string;
  argument?: string;
}

interface Line {
  number: number;
  text: string;
}

export interface Case {
  line: number;
  text: string;
  area?: string;
  /** Absent if the line only asks what would happen. */
  expected?: "ask" | "nothing" | Wanted[];
}

const unquoted = (text: string): string =>
  text
    .trim()
    .replace(/^["'“‘„«](.*)["'”’“»]$/, "$1")
    .trim();
const quoted = (text: string): string => `"${clip(text.trim(), 64)}"`;

/** The lines that are neither empty nor comments. */
export async function readLines(path: string): Promise<Line[]> {
  const bytes = await buffer(createReadStream(path, { end: FILE_KB_MAX * 1024 })).catch((error: unknown) => {
    throw usageError(
      `Cannot read ${path}: ${errnoOf(error) === "ENOENT" ? "there is no such file" : messageOf(error)}.`,
    );
  });
  if (bytes.length > FILE_KB_MAX * 1024) throw usageError(`${path} is larger than ${FILE_KB_MAX} KB. Split it.`);
  const content = stripVTControlCharacters(decodeText(bytes));
  if (content.includes("\0")) throw usageError(`${path} is not plain text. Save it as UTF-8 text.`);
  const lines = content
    .split(/\r*\n|[\r\u2028]/)
    .map((text, n) => ({ number: n + 1, text: text.replace(/[\u200b\ufeff]|(?!\t)\p{Cc}/gu, "").trim() }))
    .filter(({ text }) => text !== "" && !text.startsWith("#"));
  if (lines.length === 0) throw usageError(`${path} has no sentence. ${FORM}`);
  if (lines.length > CASES_MAX) throw usageError(`${path} has more than ${CASES_MAX} sentences. Split it.`);
  return lines;
}

function actionsOf({ verbs }: Device): string[] {
  const isAdjustable = verbs.some((verb) => ["set", "temperature", "white"].includes(verb));
  const moves = isAdjustable || verbs.includes("open") ? ["up", "down"] : [];
  return [...new Set([...verbs, ...(isAdjustable ? ["set"] : []), ...moves, "read"])];
}

/** Reads cases against one home, and gathers every mistake. */
export class CaseReader {
  readonly mistakes: { line: number; problem: string }[] = [];
  readonly #byName = new Map<string, Device[]>();
  #line = 0;

  constructor(
    private readonly devices: Device[],
    private readonly rooms: string[],
  ) {
    for (const device of devices) {
      const { name, aliases, area } = device;
      const names = [name, ...aliases, ...(area ? [`${name} in ${area}`] : [])];
      for (const key of new Set(names.map(fold))) this.#byName.set(key, [...(this.#byName.get(key) ?? []), device]);
    }
  }

  /** The shortest way to write a device that can mean no other. */
  nameOf(id: string): string {
    const { name = "", area = "" } = this.devices.find((device) => device.id === id) ?? {};
    const isOwn = (each: string): boolean => !/[;#>]/.test(each) && this.#byName.get(fold(each))?.length === 1;
    return [name, `${name} in ${area}`].find(isOwn) ?? id;
  }

  read({ number, text: whole }: Line): Case | undefined {
    this.#line = number;
    if (whole.length > LINE_CHARS_MAX) return this.#fault(`The line is over ${LINE_CHARS_MAX} characters. Shorten it.`);
    if (whole.includes("\ufffd")) return this.#fault("Some letters are in an old encoding. Save the file as UTF-8.");
    const [request = "", expectation, ...extra] = whole.replace(/\s#\s.*/, "").split(ARROW);
    const [, room, sentence = ""] = request.match(/^(?:[[［【](.*?)[\]］】])?(.*)/s) ?? [];
    const text = unquoted(sentence).replace(/\s+/g, " ");
    if (text === "" || extra.length > 0) return this.#fault(`A line takes one sentence and one arrow. ${FORM}`);
    if (/^[[/]/.test(text)) return this.#fault('Start with the sentence, or with its room as in "[Kitchen]".');
    // Or a mistyped arrow would make a case that can never fail.
    if (expectation === undefined && /[=>\t]|\D[:：]/.test(sentence.trim())) {
      return this.#fault(`The arrow is missing. ${FORM} To only see what happens, end the line with "=>".`);
    }
    const area = room === undefined ? undefined : this.#room(room);
    return { line: number, text, area, expected: this.#expected(unquoted(expectation ?? "")) };
  }

  #fault(problem: string): undefined {
    this.mistakes.push({ line: this.#line, problem });
    return undefined;
  }

  #unknown(what: string, said: string, known: string[]): undefined {
    const [closest] = nearest(said.trim(), known);
    const fix = closest ? `; the closest is "${closest}".` : `, and no ${what} is known. See mote doctor.`;
    return this.#fault(`No ${what} is called ${quoted(said)}${fix}`);
  }

  #room(said: string): string | undefined {
    return this.rooms.find((room) => fold(room) === fold(said)) ?? this.#unknown("room", said, this.rooms);
  }

  #expected(text: string): Case["expected"] {
    if (text === "") return undefined;
    const word = fold(text);
    if (word === "ask" || word === "nothing") return word;
    const parts = text.split(/[;；]/).filter((part) => part.trim() !== "");
    return parts.length > 0 ? parts.flatMap((part) => this.#wanted(part) ?? []) : this.#fault(FORM);
  }

  #wanted(part: string): Wanted | undefined {
    const [, name, deed = ""] = part.match(/(.*)[:：](.*)/s) ?? [];
    if (name === undefined) return this.#fault(`${quoted(part)} is no expectation. ${FORM}`);
    const device = this.#device(unquoted(name));
    if (!device) return undefined;
    const [word = "", ...rest] = unquoted(deed.trim().replace(/\.$/, "")).split(/\s+/);
    const [action, argument] = [word.toLowerCase(), unquoted(rest.join(" ").replace(/^to /i, ""))];
    const actions = actionsOf(device);
    if (!actions.includes(action)) {
      return this.#fault(`${device.name} has no action ${quoted(word)}. It takes ${listOf(actions, "or")}.`);
    }
    const wanted = { id: device.id, action };
    if (argument === "") return wanted;
    if (["color", "mode", "add", "complete", "remove"].includes(action)) return { ...wanted, argument };
    if (!["set", "temperature", "white"].includes(action)) {
      return this.#fault(`"${action}" takes no value. For a level write "set 40", and put ";" between devices.`);
    }
    const amount = argument.normalize("NFKC").match(/^(-?\d+(?:[.,]\d\d?)?) ?(?:%|°? ?[CFK]?)$/i)?.[1];
    if (amount === undefined) return this.#fault(`${quoted(argument)} is no plain number. Write "${action} 40".`);
    return { ...wanted, argument: String(Number(amount.replace(",", "."))) };
  }

  #device(said: string): Device | undefined {
    const byId = this.devices.find(({ id }) => id === said);
    const [first, ...others] = byId ? [byId] : (this.#byName.get(fold(said)) ?? []);
    if (!first && /[:：]\s/.test(said)) return this.#fault('Put ";" between devices.');
    if (!first) {
      const names = this.devices.map(({ name }) => name);
      return this.#unknown("device", said, names);
    }
    if (others.length === 0) return first;
    const choices = [first, ...others].slice(0, 8).map(({ id }) => `"${this.nameOf(id)}"`);
    return this.#fault(`Several devices are called ${quoted(said)}. Write ${listOf(choices, "or")}.`);
  }
}
