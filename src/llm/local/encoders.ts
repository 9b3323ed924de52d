import { abortable, sleep } from "../../kernel/clock.js";
import { decodePacket, inBatches, type Vectors } from "../../kernel/packet.js";
import type { Candidate, EmbedOptions, HelperOptions, Helpers, Scores } from "../helpers.js";
import { ModelError } from "../model.js";
import { type EncoderSetting, isOn } from "../store/settings.js";
import { awaitDownload, notReady } from "./download.js";
import { encoderRole } from "./role.js";
import { type Patience, Runner, type RunnerOptions, type Work } from "./runner.js";

/** How long a failure is repeated before the encoder is tried again. */
const REST_MS = 30_000;

/** How much of MODEL_WAIT_S is spent on a download that has brought no byte yet. */
const SILENCE_SHARE = 0.1;

/** Texts in one run of the worker. A command that comes meanwhile waits for that run, and for no other. */
const RUN_TEXTS = { foreground: 8, background: 1 };

/** A command asks several times in a row, so background work stays out of the gaps. */
const COURTESY_MS = 500;

interface Failure {
  error: ModelError;
  untilMs: number;
}

/** The encoder that one setting names. Any message may need it, so one that is broken must fail at no cost. */
class Encoder {
  readonly runner: Runner;
  /** By whether the file was here, so that a download that ends, in any process, is of use at once. */
  #failures = new Map<boolean, Failure>();
  #requests = 0;
  #askedMs = Number.NEGATIVE_INFINITY;
  /** Each has one run at a time at the worker, however many callers there are. */
  readonly #lanes: Record<keyof typeof RUN_TEXTS, Promise<unknown>> = {
    foreground: Promise.resolve(),
    background: Promise.resolve(),
  };

  constructor(
    private readonly options: RunnerOptions,
    private readonly setting: EncoderSetting,
  ) {
    this.runner = new Runner(options, encoderRole(setting));
  }

  async ask<T>({ signal, onStatus }: HelperOptions, work: Work<T>): Promise<T> {
    const { config, clock } = this.options;
    signal.throwIfAborted();
    this.#throwIfResting();
    if (this.#requests >= config.LLM_QUEUE_MAX) {
      throw new ModelError("rejected", "Too many requests are waiting for a model. Try again, or raise LLM_QUEUE_MAX.");
    }
    const waitMs = config.MODEL_WAIT_S * 1000;
    const limits = { clock, onStatus, waitMs, silenceMs: waitMs * SILENCE_SHARE };
    this.#requests++;
    this.#askedMs = clock.uptimeMs();
    try {
      return await this.use(
        { signal, wait: (download, signal) => awaitDownload(download, { ...limits, signal }) },
        work,
      );
    } finally {
      this.#requests--;
    }
  }

  /** One run. It takes none of the places that LLM_QUEUE_MAX keeps for commands. */
  vectors(texts: string[], lane: keyof typeof RUN_TEXTS, signal: AbortSignal): Promise<Vectors | undefined> {
    const { clock } = this.options;
    const result = this.#lanes[lane].then(async () => {
      signal.throwIfAborted();
      if (lane === "background" && clock.uptimeMs() - this.#askedMs < COURTESY_MS)
        await sleep(clock, COURTESY_MS, signal);
      if (!this.isPresent()) return undefined;
      this.#throwIfResting();
      return decodePacket(
        await this.use({ signal }, (worker, _, signal) => worker.run("vectors", { texts }, { signal })),
      );
    });
    this.#lanes[lane] = result.catch(() => {});
    return abortable(result, signal);
  }

  async use<T>(patience: Patience, work: Work<T>): Promise<T> {
    const failures = this.#failures;
    const remember = (error: unknown): void => {
      if (!(error instanceof ModelError) || error.kind === "rejected") return;
      failures.set(this.isPresent(), { error, untilMs: this.options.clock.uptimeMs() + REST_MS });
    };
    try {
      const result = await this.runner.use(patience, work);
      failures.clear();
      return result;
    } catch (error) {
      remember(error);
      // A download that outlasts its request knows the real reason later.
      this.runner.download?.done.catch(remember);
      throw error;
    }
  }

  /** Forgets every failure, including those that requests now under way will meet. */
  reset(): void {
    this.#failures = new Map();
  }

  isPresent(): boolean {
    return this.options.store.locate(this.options.config[this.setting]).present;
  }

  #throwIfResting(): void {
    const isPresent = this.isPresent();
    const failure = this.#failures.get(isPresent);
    if (!failure) return;
    const { download } = this.runner;
    if (download?.progress.bytes) throw notReady(download);
    const nowMs = this.options.clock.uptimeMs();
    if (nowMs >= failure.untilMs && !download) {
      if (isPresent) return;
      // The network may still be away, so no request waits to find out.
      failure.untilMs = nowMs + REST_MS;
      this.use({}, async () => {}).catch(() => {});
    }
    throw failure.error;
  }
}

/** The interpreter and the embedder, each in a worker of its own unless they are the same model. */
export class Encoders implements Helpers {
  readonly #interpreter: Encoder;
  readonly #embedder: Encoder;

  constructor(private readonly options: RunnerOptions) {
    this.#interpreter = new Encoder(options, "INTERPRETER_MODEL");
    this.#embedder = new Encoder(options, "EMBEDDING_MODEL");
  }

  score(text: string, candidates: readonly Candidate[], options: HelperOptions): Promise<Scores> {
    return this.#interpreter.ask(options, (worker, _, signal) => worker.run("score", { text, candidates }, { signal }));
  }

  async embed(...[text, options]: Parameters<Helpers["embed"]>): Promise<number[] | undefined> {
    if (!options.isWorthDownload && !this.#interpreter.isPresent()) return undefined;
    const packet = await this.#interpreter.ask(options, (worker, _, signal) =>
      worker.run("embed", { text }, { signal }),
    );
    return decodePacket(packet).rows.flatMap((row) => [...row]);
  }

  vectors(texts: readonly string[], { signal, isBackground }: EmbedOptions): Promise<Vectors | undefined> {
    const lane = isBackground ? "background" : "foreground";
    return inBatches(texts, RUN_TEXTS[lane], (batch) => this.#forEmbedding().vectors(batch, lane, signal));
  }

  nearest(...[text, labels, count, options]: Parameters<Helpers["nearest"]>): Promise<number[]> {
    const { cosineMin } = options;
    return this.#forEmbedding().ask(options, (worker, _, signal) =>
      worker.run("nearest", { text, labels, count, cosineMin }, { signal }),
    );
  }

  /** Downloads what is switched on, however long that takes, and loads it. */
  async preload(): Promise<void> {
    const { config } = this.options;
    if (isOn("INTERPRETER_MODEL", config)) {
      await this.#interpreter.use({}, (worker) => worker.run("score", { text: "", candidates: [] }));
    }
    if (isOn("EMBEDDING_MODEL", config)) await this.#forEmbedding().use({}, async () => {});
  }

  unload(): void {
    for (const { runner } of [this.#interpreter, this.#embedder]) runner.unload();
  }

  reset(): void {
    for (const encoder of [this.#interpreter, this.#embedder]) encoder.reset();
  }

  async close(): Promise<void> {
    await Promise.all([this.#interpreter.runner.close(), this.#embedder.runner.close()]);
  }

  #forEmbedding(): Encoder {
    const { config, store } = this.options;
    const isShared = store.locate(config.EMBEDDING_MODEL).path === store.locate(config.INTERPRETER_MODEL).path;
    return isShared ? this.#interpreter : this.#embedder;
  }
}
