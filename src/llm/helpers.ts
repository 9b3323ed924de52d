import { messageOf } from "../kernel/errors.js";
import type { Vectors } from "../kernel/packet.js";

/** One device, as the interpreter sees it. */
export interface Candidate {
  label: string;
  features: number[];
}

/** Logits: `overall` for the sentence, and a row of `each` for every candidate. */
export interface Scores {
  overall: number[];
  each: number[][];
}

export interface HelperOptions {
  signal: AbortSignal;
  onStatus(text: string): void;
}

export interface EmbedOptions {
  signal: AbortSignal;
  /** Nobody waits for it, so it gives way to whatever a person asks. */
  isBackground?: boolean;
}

/** A row for each text, by EMBEDDING_MODEL. Undefined if there is no such model at hand: it starts no download. */
export type Embed = (texts: readonly string[], options: EmbedOptions) => Promise<Vectors | undefined>;

/** Asks each in turn. If none answers, `warn` gets the first one's reason. */
export function firstOf(embedders: () => (Embed | undefined)[], warn: (problem: string | undefined) => void): Embed {
  return async (texts, options) => {
    let problem: string | undefined;
    for (const embed of embedders()) {
      try {
        const vectors = await embed?.(texts, options);
        if (!vectors) continue;
        warn(undefined);
        return vectors;
      } catch (error) {
        options.signal.throwIfAborted();
        problem ??= messageOf(error);
      }
    }
    warn(problem);
    return undefined;
  };
}

/** The two small encoders. Each throws a `ModelError` when it cannot run, and gives undefined when it is switched off. */
export interface Helpers {
  /** INTERPRETER_MODEL with the packaged adapter and head. */
  score(text: string, candidates: readonly Candidate[], options: HelperOptions): Promise<Scores | undefined>;
  /** The sentence vector of INTERPRETER_MODEL. Undefined too if that would take a download that it is not worth. */
  embed(text: string, options: HelperOptions & { isWorthDownload: boolean }): Promise<number[] | undefined>;
  /** The indexes of the labels that are closest to the text by EMBEDDING_MODEL, the closest first. */
  nearest(
    text: string,
    labels: readonly string[],
    count: number,
    options: HelperOptions & { cosineMin?: number },
  ): Promise<number[] | undefined>;
}
