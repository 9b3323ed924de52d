import type * as z from "zod/mini";
import { abortable } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { check } from "../../kernel/zod.js";
import type { Link } from "../link.js";
import {
  hubsError,
  LOAN,
  pieceSchema,
  piecesOf,
  type Sound,
  type SpeechOptions,
  samplesOf,
  transcriptSchema,
} from "../loans.js";
import type { MeshParts } from "../parts.js";

/** Over ten minutes of sound, unless the pieces are tiny. */
const SENTENCE_PIECES_MAX = 10_000;

type Setting = "STT" | "TTS";

interface Job {
  request(method: string, params: object): Promise<unknown>;
  /** Frees the hub of whatever is left of it, and lets the next one begin. */
  end(): void;
}

/** The hub's speech engines, as a back end of this board's. It hears one thing at a time, and says one. */
export class HubSpeech {
  readonly #lanes: Record<Setting, Promise<unknown>> = { STT: Promise.resolve(), TTS: Promise.resolve() };
  #serial = 0;

  constructor(
    private readonly parts: Pick<MeshParts, "config">,
    /** The link to a Mote hub, or else why there is none. */
    private readonly reach: (signal: AbortSignal) => Promise<Link | string>,
  ) {}

  async transcribe(samples: Int16Array, options: SpeechOptions & { isPrivate?: boolean }): Promise<string> {
    const { signal, language, isPrivate = false } = options;
    if (samples.length === 0) return "";
    const job = await this.#begin("STT", signal);
    try {
      for (const audio of piecesOf(samples)) await job.request(LOAN.record, { audio });
      return read(transcriptSchema, await job.request(LOAN.transcribe, { language, isPrivate })).text;
    } finally {
      job.end();
    }
  }

  async *synthesize(text: string, { signal, language }: SpeechOptions): AsyncIterable<Sound> {
    const job = await this.#begin("TTS", signal);
    try {
      for (let n = 0; n < SENTENCE_PIECES_MAX; n++) {
        const { sound } = read(pieceSchema, await job.request(LOAN.speak, n ? {} : { sentence: { text, language } }));
        if (!sound) return;
        yield { rate: sound.rate, samples: samplesOf([sound.audio]) };
      }
    } finally {
      job.end();
    }
  }

  async #begin(setting: Setting, signal: AbortSignal): Promise<Job> {
    const job = ++this.#serial;
    const earlier = this.#lanes[setting];
    let link: Link | string = "";
    let release: () => void;
    this.#lanes[setting] = new Promise((resolve) => {
      release = () => resolve(earlier);
    });
    const end = (): void => {
      signal.removeEventListener("abort", end);
      if (typeof link !== "string") link.emit(LOAN.hush, { job });
      release();
    };
    // A player that is cut off may never come back for the next piece.
    signal.addEventListener("abort", end);
    const fail = (error: unknown): never => {
      end();
      signal.throwIfAborted();
      const cannot = `I cannot ${setting === "STT" ? "hear" : "speak"} without the hub (${setting}).`;
      throw hubsError(error) ?? new MoteError("unavailable", `${cannot} ${messageOf(error)}`);
    };
    link = await abortable(earlier, signal)
      .then(() => this.reach(signal))
      .catch(fail);
    const open = typeof link === "string" ? fail(link) : link;
    const waitMs = this.parts.config.SPEECH_TIMEOUT_S * 1000;
    const request: Job["request"] = async (method, params) => {
      signal.throwIfAborted();
      return abortable(open.request(method, { ...params, job }, waitMs), signal).catch(fail);
    };
    return { request, end };
  }
}

function read<T>(schema: z.core.$ZodType<T>, answer: unknown): T {
  return check(schema, answer, "unavailable", "The hub's answer makes no sense");
}
