/** Plans from words with no model: they are cut at "then", commas and "and", and each part is read by reflex. */
import * as z from "zod/mini";
import { VERBS, type Verb } from "../../home/device.js";
import { KINDS, verbFor } from "../../home/kinds.js";
import { DEVICE_GET, DEVICE_SET, select } from "../../home/select.js";
import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import { readSteps } from "../../understand/later/steps.js";
import { readDuration } from "../../understand/later/when.js";
import type { Scene } from "../../understand/scene.js";
import type { DraftStep } from "./format.js";

/** The steps of a stage may run side by side, and stages run in order. */
export type Stage = DraftStep[];

/** Each run of parts is tried, so this bounds the work. */
const RUN_MAX = 6;
const THEN = /\s*(?:[;\n]|[.!](?=\s|$)|(?:,\s*)?(?:\band\s+)?\b(?:then|after that|afterwards|finally)\b,?)\s*/gi;
const AND = /,\s+(?:and\s+)?|\s+and\s+/gi;
const FILLER = /^(?:(?:please|first|next|and|now|lastly)\b,?\s+|\d+\)\s+|[-*]\s+)+/i;
const WAIT =
  /^(?:wait|pause|sleep|hold|after|(?:leave|keep|let) (?:it|them)(?: (?:on|off|open|closed|run|running))?)(?: for)?(?: another)? (.+)$|^(.+) later$/i;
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

/** One for each goal or plan, since "it" means the devices of the part before. */
export class GoalReader {
  constructor(private readonly scene: Scene) {}

  /** What it cannot read is left as `do`. Throws if it reads a part that can never be done. */
  read(words: string): Stage[] {
    const stages: Stage[] = [];
    for (const [from, to] of partsOf(words, THEN)) {
      const read = this.#segment(words.slice(from, to));
      const isLeft = (step: DraftStep): boolean => step.do !== undefined && isQualified(step.do);
      if (read.flat().some(isLeft)) return [[{ do: words }]];
      stages.push(...read);
    }
    return stages.length > 0 ? stages : [[{ do: words }]];
  }

  /** Takes the longest run of parts that reads. After one that does not, the rest may be its object, so it is left. */
  #segment(text: string): Stage[] {
    const parts = partsOf(text, AND);
    const run = (first: number, end: number): string =>
      text
        .slice(parts[first]?.[0], parts[end - 1]?.[1])
        .trim()
        .replace(FILLER, "");
    const stages: Stage[] = [];
    for (let first = 0; first < parts.length; ) {
      const wait = parts.findIndex((_, n) => n > first && this.#wait(run(n, n + 1)));
      let end = Math.min(wait === -1 ? parts.length : wait, first + RUN_MAX);
      let read = this.#part(run(first, end));
      while (!Array.isArray(read) && end > first + 1) read = this.#part(run(first, --end));
      const rest = run(first, parts.length);
      if (typeof read === "string" && !isQualified(rest)) {
        throw new MoteError("invalid", `I cannot "${clip(run(first, end), 80)}": ${read}`);
      }
      if (!Array.isArray(read)) return rest ? [...stages, [{ do: rest }]] : stages;
      stages.push(...read);
      first = end;
    }
    return stages;
  }

  #wait(words: string): Stage | undefined {
    const [, after, before] = WAIT.exec(words) ?? [];
    const wait_s = readDuration(after ?? before ?? "");
    return wait_s ? [{ wait_s }] : undefined;
  }

  /** A string is why it cannot be done. */
  #part(words: string): Stage[] | string | undefined {
    const pause = this.#wait(words);
    if (pause) return [pause];
    for (const { index } of words.matchAll(/ /g)) {
      const [head, tail] = [words.slice(0, index), words.slice(index + 1)];
      const timed = this.#timed(head, tail) ?? this.#timed(tail, head);
      if (timed) return timed;
    }
    return this.#commands(words);
  }

  /** Commands with "for ten minutes", "after ten minutes" or "ten minutes later". */
  #timed(commands: string, time: string): Stage[] | string | undefined {
    const [, how = "", length, before] = /^(for|after|in) (.+?),?$|^(.+) later,?$/i.exec(time) ?? [];
    const wait_s = readDuration(length ?? before ?? "");
    const stages = wait_s ? this.#commands(commands) : undefined;
    if (!Array.isArray(stages)) return stages;
    if (how.toLowerCase() !== "for") return [[{ wait_s }], ...stages];
    const endings = stages.flat().map((step) => this.#ending(step));
    return endings.every((ending) => ending.length > 0) ? [...stages, [{ wait_s }], endings.flat()] : undefined;
  }

  #commands(words: string): Stage[] | string | undefined {
    const read = readSteps(words.replace(/ (?:again|back)$/i, ""), this.scene);
    if (!read || "problem" in read) return read?.problem;
    const steps = read.steps.map((step): DraftStep => ("ask" in step ? { do: step.ask } : step));
    if (steps.some(({ say }) => say === "")) return undefined;
    const devices = steps.flatMap((step) => this.#devicesOf(step));
    if (devices.length > 0) this.scene.recent = devices.map(({ id }) => id);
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
