import * as z from "zod/mini";
import { fill, type Slots } from "../../home/phrasebook.js";
import { perLanguage, readLanguageFile } from "../../kernel/languages.js";

/** In the order in which they are tried. */
export const FRAMES = [
  ...(["task", "steer", "remind", "list", "skip", "cancel", "pause", "resume", "restart", "delay", "advance"] as const),
  ...(["rename", "move", "timer", "wake", "alarm"] as const),
];
const TESTS = ["when", "pick", "tell", "statement", "telling", "then", "now", "dangling", "order"] as const;
const REPLIES = [
  ...(["howTo", "when", "howLong", "took", "tookDefault", "noSuchTime", "noSuchDate", "passed", "tooLong"] as const),
  ...(["am", "pm", "noSuchRepeat", "noEnd", "unread", "reminder", "atHub"] as const),
];

export type Frame = (typeof FRAMES)[number] | (typeof TESTS)[number];

const texts = z.union([z.string(), z.array(z.string())]);
const rephrasings = z.array(z.tuple([z.string(), z.string()]));
const format = z.object({
  replies: z.record(z.enum(REPLIES), z.string()),
  spacer: z.string(),
  at: z.string(),
  joiners: z.array(z.string()),
  parts: z.record(z.string(), texts),
  marks: z.array(z.tuple([texts, z.string()])),
  frames: z.partialRecord(z.enum([...FRAMES, ...TESTS]), texts),
  cues: z.optional(z.partialRecord(z.enum([...FRAMES, ...TESTS]), z.string())),
  commands: rephrasings,
  lasting: rephrasings,
});

/** Neither inside a word or a number, nor inside a mark. */
const EDGE = "(?!(?<=[<\\w.:=,*+/-])[>\\w.:=,*+/-])";
export const TIME_KEYS = "in|every|for|until|at|half|part|day|days|next|months|repeat|date|nthday|sun|offset|after";
const COMMON = {
  n: "[0-9]+([.][0-9]+)?",
  hour: "[01]?[0-9]|2[0-4]",
  value: "[^>]*",
  time: `<(${TIME_KEYS})={value}>`,
};

/** How one language speaks of time. docs/languages.md describes its file. */
export class Grammar {
  readonly file: z.infer<typeof format>;
  readonly marks: [RegExp, string][];
  readonly #frames = new Map<Frame, RegExp[]>();

  constructor(
    readonly code: string,
    path: string,
  ) {
    this.file = readLanguageFile(path, format);
    this.marks = this.file.marks.flatMap(([patterns, mark]) =>
      [patterns].flat().map((pattern, n): [RegExp, string] => {
        // The "at" that a pattern looks back for is not the end of "that".
        const source = this.#expand(pattern).replaceAll("(?<=", "(?<=(?!(?<=[a-z])[a-z])");
        return [new RegExp(`${EDGE}(?:${source})${EDGE}`, "g"), mark.replace("#", String(n + 1))];
      }),
    );
  }

  say(key: (typeof REPLIES)[number], slots?: Slots): string {
    return fill(this.file.replies[key], slots);
  }

  /** Compiling a frame takes far longer than matching it, so none is compiled for a line that lacks its cue. */
  patternsOf(frame: Frame, line: string): RegExp[] {
    const { frames, cues, spacer } = this.file;
    if (!new RegExp(cues?.[frame] ?? "").test(line)) return [];
    const compile = (pattern: string): RegExp =>
      new RegExp(this.#expand(`^(?:{before}${spacer}){0,5}(?:${pattern})(?:${spacer}{after}){0,4}$`), "d");
    const patterns = this.#frames.get(frame) ?? [frames[frame] ?? []].flat().map(compile);
    this.#frames.set(frame, patterns);
    return patterns;
  }

  /** Only named groups of a part capture, so that `$1` counts just what its own pattern shows. */
  #expand(pattern: string): string {
    const parts: Record<string, string | string[]> = { ...COMMON, ...this.file.parts };
    return pattern.replace(/\{([a-z]+)\}/gi, (_, name: string) => {
      const part = [parts[name] ?? []].flat().join("|");
      return `(?:${this.#expand(part.replace(/\((?!\?)/g, "(?:"))})`;
    });
  }
}

export const grammarsOf = perLanguage("later", (code, path) => new Grammar(code, path));
