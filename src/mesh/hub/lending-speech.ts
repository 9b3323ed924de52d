import type { Cancel } from "../../kernel/clock.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import {
  jobSchema,
  LOAN,
  piecesOf,
  recordSchema,
  type Sound,
  type SpeechOptions,
  samplesOf,
  speakSchema,
  TEXT_CHARS_MAX,
  transcribeSchema,
} from "../loans.js";
import type { Member, MeshParts, Peer } from "../parts.js";

/** One to hear and one to speak. */
const JOBS_PER_NODE_MAX = 2;
const JOBS_MAX = 32;
/** Of two seconds each. */
const RECORDED_PIECES_MAX = 64;
const SENTENCE_CHARS_MAX = 2000;

/** What a hub's voice does for its nodes. */
interface HubVoice {
  speech: {
    transcribeForNode(samples: Int16Array, options: SpeechOptions & { isPrivate: boolean }): Promise<string>;
    synthesize(text: string, options: SpeechOptions): AsyncIterable<Sound>;
  };
  claim(station: string, text: string, endMs: number, differs: (other: string) => boolean): boolean;
}

export interface SpeechParts extends MeshParts {
  voice(): Promise<HubVoice>;
  redact(text: string): string;
}

interface Job {
  peer: Peer;
  id: number;
  abort: AbortController;
  recorded: string[];
  spoken?: AsyncGenerator<{ rate: number; audio: string }>;
  disarm?: Cancel;
  isBusy?: boolean;
}

/** The most that a node's request may do. Throws if nothing is lent. */
export function lentRole({ HUB_NODE_ROLE: role }: Config): "guest" | "member" {
  if (role === "none") throw new MoteError("refused", "It lends nothing to nodes, since its HUB_NODE_ROLE is none.");
  return role;
}

/** Hears and speaks for nodes. A node pulls each piece of sound, so a slow one makes nothing pile up here. */
export class SpeechLending {
  readonly #jobs = new Set<Job>();
  readonly #lastHeard = new WeakMap<Member, { text: string; atMs: number }>();

  constructor(private readonly parts: SpeechParts) {}

  join(peer: Peer): void {
    const { link } = peer;
    const end = (id?: number): void => {
      for (const job of this.#jobs) if (job.peer === peer && (id ?? job.id) === job.id) this.#end(job);
    };
    link.on(LOAN.record, recordSchema, ({ job, audio }) => this.#step(peer, job, async (it) => record(it, audio)));
    link.on(LOAN.transcribe, transcribeSchema, ({ job, ...options }) =>
      this.#step(peer, job, (it) => this.#transcribe(it, options)),
    );
    link.on(LOAN.speak, speakSchema, ({ job, sentence }) => this.#step(peer, job, (it) => this.#speak(it, sentence)));
    link.on(LOAN.hush, jobSchema, ({ job }) => end(job));
    link.onEnd(() => end());
  }

  /** When the speech behind these words came, if they were made out here. They take their turn, and speech does not. */
  heardAt(member: Member, text: string): number | undefined {
    const last = this.#lastHeard.get(member);
    this.#lastHeard.delete(member);
    return last?.text.includes(text) ? last.atMs : undefined;
  }

  /** One request of a job. The job ends if that fails, or if no other follows in time. */
  async #step<T>(peer: Peer, id: number, work: (job: Job) => Promise<T>): Promise<T> {
    const { config, clock, redact } = this.parts;
    lentRole(config);
    const job = this.#jobOf(peer, id);
    if (job.isBusy) throw new MoteError("busy", "That job is still at its last request.");
    job.isBusy = true;
    job.disarm?.();
    try {
      const result = await work(job);
      if (this.#jobs.has(job)) job.disarm = clock.after(config.SPEECH_TIMEOUT_S * 1000, () => this.#end(job));
      return result;
    } catch (error) {
      this.#end(job);
      throw new MoteError(error instanceof MoteError ? error.code : "unavailable", redact(messageOf(error)));
    } finally {
      job.isBusy = false;
    }
  }

  #jobOf(peer: Peer, id: number): Job {
    const own = [...this.#jobs].filter((job) => job.peer === peer);
    const known = own.find((job) => job.id === id);
    if (known) return known;
    if (own.length >= JOBS_PER_NODE_MAX || this.#jobs.size >= JOBS_MAX)
      throw new MoteError("busy", "It has too much to hear and say. Try again shortly.");
    const job: Job = { peer, id, abort: new AbortController(), recorded: [] };
    this.#jobs.add(job);
    return job;
  }

  async #transcribe(job: Job, options: { language: string; isPrivate: boolean }): Promise<{ text: string }> {
    if (job.recorded.length === 0) throw lapsed();
    const atMs = this.parts.clock.uptimeMs();
    const { speech } = await this.parts.voice();
    const samples = samplesOf(job.recorded.splice(0));
    const text = clip(
      await speech.transcribeForNode(samples, { ...options, signal: job.abort.signal }),
      TEXT_CHARS_MAX,
    );
    this.#lastHeard.set(job.peer.member, { text: text.slice(0, SENTENCE_CHARS_MAX), atMs });
    this.#end(job);
    return { text };
  }

  async #speak(job: Job, sentence: { text: string; language: string } | undefined): Promise<{ sound?: unknown }> {
    if (sentence) job.spoken ??= this.#sounds(sentence.text, { ...sentence, signal: job.abort.signal });
    if (!job.spoken) throw lapsed();
    const { value: sound, done } = await job.spoken.next();
    if (done) this.#end(job);
    return { sound };
  }

  async *#sounds(text: string, options: SpeechOptions): NonNullable<Job["spoken"]> {
    if (text.length > SENTENCE_CHARS_MAX)
      throw new MoteError("too_large", `A sentence has at most ${SENTENCE_CHARS_MAX} characters.`);
    for await (const { rate, samples } of (await this.parts.voice()).speech.synthesize(text, options)) {
      for (const audio of piecesOf(samples)) yield { rate, audio };
    }
  }

  #end(job: Job): void {
    this.#jobs.delete(job);
    job.disarm?.();
    job.abort.abort(new MoteError("cancelled", "Cancelled."));
    job.spoken?.return(undefined).catch(() => {});
  }
}

function record({ recorded }: Job, audio: string): void {
  if (recorded.push(audio) > RECORDED_PIECES_MAX)
    throw new MoteError("too_large", "That is too long to be heard. Say it in parts.");
}

const lapsed = (): MoteError => new MoteError("timeout", "It waited for longer than its SPEECH_TIMEOUT_S.");
