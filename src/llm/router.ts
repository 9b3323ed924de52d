import { abortable, type Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import {
  type CompleteOptions,
  type Completion,
  type Model,
  ModelError,
  type ModelRequest,
  type Profile,
} from "./model.js";

const BACKOFF_FIRST_MS = 5_000;
const BACKOFF_MAX_MS = 300_000;

const NO_MODEL =
  'There is no model to answer that. Run "mote model use smollm2-360m" for a local one, or set LLM_REMOTE_URL.';

type Tier = Profile["tier"];
type Build = (profile: Profile) => ModelRequest;
type Routed = Completion & { profile: Profile };

export interface RouterOptions {
  config: Config;
  clock: Clock;
  log: Log;
  /** Called for each attempt, and only for a back end that is configured. */
  backends: Record<Tier, () => Promise<Model>>;
}

/** A back end that failed. Times are uptimes. */
interface Outage {
  reason: string;
  failures: number;
  /** Until then it is the last resort. */
  restsUntilMs: number;
  /** Until then it has asked not to be called at all. */
  barredUntilMs: number;
}

/** Sends each request to the preferred back end, and to the other when that one cannot answer. */
export class Router {
  #outages = new Map<Tier, Outage>();
  #active = 0;

  constructor(private readonly options: RouterOptions) {}

  async complete(build: Build, options: CompleteOptions): Promise<Routed> {
    options.signal.throwIfAborted();
    if (this.#active >= this.options.config.LLM_QUEUE_MAX) {
      throw new MoteError("busy", "Too many requests are waiting for a model. Try again soon, or raise LLM_QUEUE_MAX.");
    }
    this.#active++;
    try {
      return await this.#route(build, options);
    } finally {
      this.#active--;
    }
  }

  /** Forgets every failure, including those that requests now under way will meet. */
  reset(): void {
    this.#outages = new Map();
  }

  async #route(build: Build, options: CompleteOptions): Promise<Routed> {
    const problems: Error[] = [];
    let isCallRequired = false;
    let talk: Routed | undefined;
    const noting: Build = (profile) => {
      const request = build(profile);
      isCallRequired = request.toolChoice === "required";
      return request;
    };
    for (const tier of this.#order()) {
      if (problems.length > 0 || talk) options.onStatus(`Trying the ${tier} model instead.`);
      try {
        const routed = await this.#attempt(tier, noting, options);
        if (!isCallRequired || routed.message.calls?.length) return routed;
        // Not every server enforces a required call, but the other back end may.
        talk ??= routed;
      } catch (error) {
        options.signal.throwIfAborted();
        if (!(error instanceof ModelError || isTooLarge(error))) throw error;
        problems.push(error);
      }
    }
    if (talk) return talk;
    if (problems.length === 0) throw new MoteError("unavailable", NO_MODEL);
    // While a back end that might have had room is failing, the size is not the whole story.
    if (problems.every(isTooLarge)) throw problems[0];
    throw new MoteError("unavailable", problems.map(({ message }) => message.replace(/(?<![.!?])$/, ".")).join(" "));
  }

  #order(): Tier[] {
    const { config, clock } = this.options;
    const configured = { local: config.LLM_LOCAL_MODEL !== "none", remote: config.LLM_REMOTE_URL !== "" };
    const tiers: Tier[] = config.LLM_PREFER === "local" ? ["local", "remote"] : ["remote", "local"];
    const resting = (tier: Tier): number => Number((this.#outages.get(tier)?.restsUntilMs ?? 0) > clock.uptimeMs());
    return tiers.filter((tier) => configured[tier]).sort((a, b) => resting(a) - resting(b));
  }

  async #attempt(tier: Tier, build: Build, options: CompleteOptions): Promise<Routed> {
    const { clock, log } = this.options;
    const outages = this.#outages;
    const startedMs = clock.uptimeMs();
    const known = outages.get(tier);
    if (known && known.barredUntilMs > startedMs) {
      const waitS = Math.ceil((known.barredUntilMs - startedMs) / 1000);
      throw new ModelError("down", `${known.reason} It can be asked again in ${waitS} s.`);
    }
    try {
      const routed = await this.#ask(tier, build, options);
      if (outages.delete(tier)) log.info(`The ${tier} model is answering again.`);
      return routed;
    } catch (error) {
      if (options.signal.aborted || !(error instanceof ModelError)) throw error;
      // Counting on from what was known at the start makes requests that fail together one failure, not one each.
      if (error.kind === "down") outages.set(tier, worsen(known, error, startedMs, clock.uptimeMs()));
      log[error.kind === "missing" ? "debug" : "warn"](error.message);
      throw error;
    }
  }

  /** Whatever the back end throws comes out as a `ModelError`; whatever `build` throws comes out as it is. */
  async #ask(tier: Tier, build: Build, options: CompleteOptions): Promise<Routed> {
    const blame = (error: unknown): never => {
      throw error instanceof ModelError
        ? error
        : new ModelError("down", `The ${tier} model failed: ${messageOf(error)}`);
    };
    const model = await abortable(this.options.backends[tier](), options.signal).catch(blame);
    const once = async (): Promise<Routed> => {
      options.signal.throwIfAborted();
      const profile = model.profile();
      return { ...(await model.complete(build(profile), options).catch(blame)), profile };
    };
    return once().catch((error: unknown) => {
      if (error instanceof ModelError && error.kind === "overflow") return once();
      throw error;
    });
  }
}

function isTooLarge(error: unknown): error is MoteError {
  return error instanceof MoteError && error.code === "too_large";
}

function worsen(known: Outage | undefined, error: ModelError, startedMs: number, nowMs: number): Outage {
  const failures = (known?.failures ?? 0) + 1;
  // A hang rests for at least as long as it took, or the next step of the same turn would sit through it again.
  const backoffMs = Math.min(BACKOFF_MAX_MS, Math.max(BACKOFF_FIRST_MS * 2 ** (failures - 1), nowMs - startedMs));
  const barredUntilMs = nowMs + (error.retryAfterMs ?? 0);
  const restsUntilMs = Math.max(barredUntilMs, nowMs + backoffMs);
  return { reason: error.message, failures, restsUntilMs, barredUntilMs };
}
