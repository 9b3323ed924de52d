/** Plans from words with no model: they are cut at "then", commas and "and", and each part is read by reflex. */
import * as z from "zod/mini";
import { VERBS, type Verb } from "../../home/device.js";
import { KINDS, verbFor } from "../../home/kinds.js";
import { DEVICE_GET, DEVICE_SET, select } from "../../home/select.js";
import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import { type Fault, readSteps } from "../../understand/later/steps.js";
import { readDuration } from "../../understand/later/when.js";
import type { Scene } from "../../understand/scene.js";
import { TEXT_CHARS_MAX } from "../../understand/words/reading.js";
import type { DraftStep } from "./format.js";

/** The steps of a stage may run side by side, and stages run in order. */
export type Stage = DraftStep[];

/** Each run of parts is tried, so this bounds the work. */
const RUN_MAX = 6;
const THEN =
  /(?:(?<!\s)\s*)?(?:[;\n]|[.!](?=\s|$)|(?:,\s*)?(?:\band\s+)?\b(?:then|after that|afterwards|finally)\b,?)\s*/gi;
const AND = /,\s+(?:and\s+)?|(?<!\s)\s+and\s+|(?<!\bto|\s)\s+(?=wait\b)/gi;
const FILLER = /^(?:(?:please|first|next|and|now|lastly)\b,?\s+|\d+\)\s+|[-*]\s+)+/i;
const WAIT =
  /^(?:wait|pause|sleep|hold|after|(?:leave|keep|let) (?:it|them)(?: (?:on|off|open|closed|run|running))?)(?: for)?(?: another)? (.+)$|^(.+) later$/i;
/** "Leak! ..." and "Water the lawn: ..." only name what follows. */
const HEADING = /^((?:[\p{L}'-]+ ){0,3}[\p{L}'-]+)[:!]\s+(.+)$/su;
const ALARM = /(?:^|^\w+ )(?:alarm|alert|emergency|urgent|leak|flood|fire|smoke|routine)(?: alarm| alert| detected)?$/i;
/** The result is told in any case. */
const TELL_ME =
  /(?:[,.;]| and| then){1,3} (?:tell me|let me know|notify me|report(?: back)?)(?: (?:the results?|how it went|(?:when|once) [\w' ]{0,12}(?:done|finished)))?[.!]?$/i;
const NOTHING_TO_DO = /^(?:|first|next|please|thanks|thank you)$/i;
/** Words that may put a condition on the parts around them, which then cannot be taken by themselves. */
const QUALIFIES =
  /\b(?:if|unless|when(?:ever)?|until|till|while|only|except|but|otherwise|else|before|after|once|as soon as|provided|depending|in case|repeat|times|twice|every|each|tomorrow|tonight|instead|not|never|at \d+)\b|n't\b/i;
const OPPOSITES: Partial<Record<Verb, Verb>> = {
  ...{ on: "off", off: "on", open: "close", close: "open", lock: "unlock", unlock: "lock" },
  ...{ play: "pause", pause: "play", mute: "unmute", unmute: "mute" },
};

const orderSchema = z.object({
  name: z.union([z.string(), z.array(z.string())]),
  action: z.optional(z.enum(VERBS)),
});

const secondsIn = (words: string | undefined): number | undefined => (words ? readDuration(words) : undefined);

export const isQualified = (words: string): boolean => QUALIFIES.test(words);

/** Where the parts of a text begin and end. Nothing within quotation marks is cut. */
function partsOf(text: string, separator: RegExp): [number, number][] {
  const masked = text.replace(/"[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w)/g, (quoted) => "_".repeat(quoted.length));
  const cuts = [...masked.matchAll(separator)].flatMap(({ index, 0: cut }) => [index, index + cut.length]);
  const edges = [0, ...cuts, text.length];
  return edges.flatMap((from, n): [number, number][] => {
    const to = edges[n + 1] ?? from;
    return n % 2 === 0 && /\D/.test(text.slice(from, to)) ? [[from, to]] : [];
  });
}

const isFault = (read: Stage[] | Fault | undefined): read is Fault => read !== undefined && !Array.isArray(read);

const refusal = (words: string, { problem }: Fault): MoteError =>
  new MoteError("invalid", `I cannot "${clip(words, 80)}": ${problem}`);

const isUnread = (stages: Stage[]): boolean => stages.flat().some((step) => step.do !== undefined);

/** One for each goal or plan, since "it" means the devices of the part before. */
export class GoalReader {
  /** A part was not understood, so nothing is known of what "it" means. */
  #isLost = false;

  constructor(
    private readonly scene: Scene,
    private readonly stagesMax: number,
  ) {}

  /** What it cannot read is left as `do`. Throws if it reads a part that can never be done. */
  read(words: string): Stage[] {
    const [, heading = "", rest] = HEADING.exec(words) ?? [];
    const isHeading = rest && !isQualified(heading) && (ALARM.test(heading) || /^[^!]*:.*\bwait\b/is.test(words));
    const body = isHeading ? this.#stages(rest) : [];
    const stages = body.length > 0 && !isUnread(body) ? body : this.#stages(words);
    const isConditional = stages.flat().some((step) => step.do !== undefined && isQualified(step.do));
    return stages.length > 0 && !isConditional ? stages : [[{ do: words }]];
  }

  #stages(words: string): Stage[] {
    const stages: Stage[] = [];
    const text = words.replace(TELL_ME, "");
    for (const [from, to] of partsOf(text, THEN)) this.#segment(text.slice(from, to), stages);
    return stages;
  }

  /** Takes the longest run of parts that reads. What follows one that does not may be its object, up to a wait. */
  #segment(text: string, stages: Stage[]): void {
    const parts = partsOf(text, AND);
    const run = (first: number, end: number): string =>
      text
        .slice(parts[first]?.[0], parts[end - 1]?.[1])
        .trim()
        .replace(FILLER, "");
    for (let first = 0; first < parts.length && stages.length <= this.stagesMax; ) {
      const wait = parts.findIndex((_, n) => n > first && WAIT.test(run(n, n + 1)));
      const last = wait === -1 ? parts.length : wait;
      let end = Math.min(last, first + RUN_MAX);
      let read = this.#part(run(first, end));
      while (!Array.isArray(read) && end > first + 1) read = this.#part(run(first, --end));
      if (isFault(read) && !this.#isLost && !isQualified(run(first, last))) throw refusal(run(first, end), read);
      stages.push(...(Array.isArray(read) ? read : [[{ do: run(first, last) }]]));
      const from = first;
      first = Array.isArray(read) ? end : last;
      if (Array.isArray(read)) continue;
      for (let n = from; n < Math.min(last, from + RUN_MAX); n++) this.#requireDevice(run(n, n + 1));
      this.#isLost = true;
      this.scene.recent = undefined;
    }
  }

  /** No model can command a device that the home lacks. */
  #requireDevice(words: string): void {
    const read = this.#part(words);
    if (isFault(read) && read.lacks === "device") throw refusal(words, read);
  }

  #part(words: string): Stage[] | Fault | undefined {
    if (words.length > TEXT_CHARS_MAX) return undefined;
    if (NOTHING_TO_DO.test(words)) return [];
    const [, after, before] = WAIT.exec(words) ?? [];
    const wait_s = secondsIn(after ?? before);
    if (wait_s) return [[{ wait_s }]];
    for (const { index } of words.matchAll(/ /g)) {
      const [head, tail] = [words.slice(0, index), words.slice(index + 1)];
      const timed = this.#timed(head, tail, true) ?? this.#timed(tail, head, false);
      if (timed) return timed;
    }
    return /^wait (?:for )?\d/i.test(words)
      ? { problem: 'Say how long, as in "wait 10 minutes".' }
      : this.#commands(words);
  }

  /** Commands with "for ten minutes", "after ten minutes" or "ten minutes later". */
  #timed(commands: string, time: string, isTimeLast: boolean): Stage[] | Fault | undefined {
    const [, how = "", length, before] = /^(for|after|in|wait(?: for)?) (.+?),?$|^(.+) later,?$/i.exec(time) ?? [];
    const wait_s = secondsIn(length ?? before);
    if (!wait_s) return undefined;
    const isSpan = how.toLowerCase() === "for";
    // In "open it and close it after an hour", only the closing is put off.
    const [from = 0] = partsOf(commands, AND).at(-1) ?? [];
    if (isTimeLast && !isSpan && from > 0 && readSteps(commands.slice(from), this.scene)) return undefined;
    const stages = this.#commands(commands);
    if (!Array.isArray(stages)) return stages;
    if (!isSpan) return [[{ wait_s }], ...stages];
    const endings = stages.flat().map((step) => this.#ending(step));
    return endings.every((ending) => ending.length > 0) ? [...stages, [{ wait_s }], endings.flat()] : undefined;
  }

  #commands(words: string): Stage[] | Fault | undefined {
    const read = readSteps(words.replace(/ (?:again|back)$/i, ""), this.scene);
    if (!read || "problem" in read) {
      const [, place] = /^(?:water|irrigate) (.+)/i.exec(words) ?? [];
      for (const other of place ? [`turn on ${place} sprinkler`, `open ${place} valve`] : []) {
        const stages = this.#commands(other);
        if (Array.isArray(stages)) return stages;
      }
      return read;
    }
    const steps = read.steps.map((step): DraftStep => ("ask" in step ? { do: step.ask } : step));
    if (steps.some(({ say }) => say === "")) return undefined;
    const devices = steps.flatMap((step) => this.#devicesOf(step));
    if (devices.length > 0) {
      this.scene.recent = devices.map(({ id }) => id);
      this.#isLost = false;
    }
    return steps.every(({ tool }) => tool === DEVICE_SET) ? [steps] : steps.map((step) => [step]);
  }

  #devicesOf({ tool, args }: DraftStep): ReturnType<typeof select> {
    const order = tool === DEVICE_SET || tool === DEVICE_GET ? orderSchema.safeParse(args).data : undefined;
    return order ? select(this.scene.home, order, order.action) : [];
  }

  /** The opposite command, or else one that puts each device back as it is now. None if there is no such thing. */
  #ending(step: DraftStep): DraftStep[] {
    const { name, action = "set" } = orderSchema.safeParse(step.args).data ?? {};
    if (step.tool !== DEVICE_SET) return [];
    if (OPPOSITES[action]) return [{ tool: DEVICE_SET, args: { name, action: OPPOSITES[action] } }];
    const endings = this.#devicesOf(step).map((device) => {
      const back = KINDS[device.kind].restore?.(device.state, device, { verb: verbFor(device, action) ?? action });
      return (
        back && { tool: DEVICE_SET, args: { name: device.id, action: back.verb, value: back.value, text: back.text } }
      );
    });
    return endings.every((ending) => ending !== undefined) ? endings : [];
  }
}
