import { abortable, type Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import { isLoopbackUrl, type Network } from "../kernel/net/network-watch.js";
import { type Budget, CapReached, entryFor } from "./budget.js";
import type { Ledger } from "./ledger.js";
import { type Build, type CompleteOptions, type Completion, type Model, ModelError, type Profile } from "./model.js";
import { type Backend, LOCAL, nameOf, orderOf, staysLocal } from "./order.js";
import { type Claim, ModelQueue } from "./queue.js";
import { type Slot, slotsOf } from "./remote/slots.js";
import { ResponseCache } from "./response-cache.js";

const BACKOFF_FIRST_MS = 5_000;
const BACKOFF_MS_MAX = 300_000;

const NO_MODEL = 'There is no model to answer that. Run "mote model use smollm2-360m" for a local one, or';

const cutOff = ({ name }: Slot): ModelError =>
  new ModelError(
    "missing",
    `The ${name} model is out of reach: the network link has gone. Check the cable or the Wi-Fi.`,
  );

type Routed = Completion & { profile: Profile };

export interface RouterOptions {
  config: Config;
  clock: Clock;
  log: Log;
  /** Called for each attempt, and only for a back end that is configured. */
  backends: { local(): Promise<Model>; remote(slot: Slot): Promise<Model> };
  /** For the local model and the cache. A remote model keeps its own account. */
  ledger?: Ledger;
  budget?: Budget;
  network?(): Network | undefined;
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

/** Sends each request to the preferred back end, and on to the next for as long as one cannot answer. */
export class Router {
  #outages = new Map<string, Outage>();
  #cache: ResponseCache;
  readonly #queue: ModelQueue;
  /** Why the local model could not be had when it was last asked. It is no outage, since asking again costs nothing. */
  #localLack: string | undefined;

  constructor(private readonly options: RouterOptions) {
    this.#cache = new ResponseCache(options);
    this.#queue = new ModelQueue(options.config);
    options.network?.()?.onChange((isUp) => isUp && this.#forgive());
  }

  async complete(build: Build, options: CompleteOptions): Promise<Routed> {
    options.signal.throwIfAborted();
    const recalled = this.#recall(build, options);
    if (recalled) return recalled;
    return this.#queue[options.isBackground ? "inBackground" : "forPerson"](options.signal, (signal, claim) =>
      this.#route(build, { ...options, signal }, claim),
    );
  }

  /** Forgets every failure and answer, including those of requests now under way. */
  reset(): void {
    this.#outages = new Map();
    this.#localLack = undefined;
    this.#cache = new ResponseCache(this.options);
  }

  healthOf(name: string): string {
    const outage = this.#outages.get(name);
    if (!outage && name === LOCAL && this.#localLack) return `Failed when last asked: ${this.#localLack}`;
    if (!outage) return "No failure is known.";
    const restS = Math.ceil((outage.restsUntilMs - this.options.clock.uptimeMs()) / 1000);
    return `${restS > 0 ? `Failing, and resting for ${restS} s` : "Failed when last asked"}: ${outage.reason}`;
  }

  /** What failed may have failed for want of the link. A wait that a server has asked for still holds. */
  #forgive(): void {
    const { config, clock } = this.options;
    for (const { name, url } of slotsOf(config)) {
      const isBarred = (this.#outages.get(name)?.barredUntilMs ?? 0) > clock.uptimeMs();
      if (!isBarred && !isLoopbackUrl(url)) this.#outages.delete(name);
    }
  }

  #recall(build: Build, options: CompleteOptions): Routed | undefined {
    const entry = this.#cache.get(options);
    if (!entry || build(entry.profile, false).toolChoice === "required") return undefined;
    const { content, backend, profile } = entry;
    this.options.ledger?.record(backend, { cacheHits: 1 });
    options.onText(content);
    return { message: { role: "assistant", content }, truncated: false, usage: { isCacheHit: true }, profile };
  }

  async #route(build: Build, options: CompleteOptions, claim: Claim): Promise<Routed> {
    const cache = this.#cache;
    const [favourite] = orderOf(this.options.config, options).map(nameOf);
    const problems: Error[] = [];
    let isCallRequired = false;
    let talk: Routed | undefined;
    const noting: Build = (...attempt) => {
      const request = build(...attempt);
      isCallRequired = request.toolChoice === "required" && !options.takesText;
      return request;
    };
    for (const backend of this.#candidates(options, problems)) {
      const name = nameOf(backend);
      const notice = problems.find((problem) => problem instanceof CapReached)?.message;
      if (problems.length > 0 || talk) options.onStatus(`${notice ?? ""} Trying the ${name} model instead.`.trim());
      claim(backend === LOCAL);
      try {
        const routed = { ...(await this.#attempt(backend, noting, options)), notice };
        // A stand-in's answer should not outlast the outage.
        if (name === favourite && !isCallRequired) cache.put(options, name, routed);
        if (!isCallRequired || routed.message.calls?.length) return routed;
        // Not every server enforces a required call, but another back end may.
        talk ??= routed;
      } catch (error) {
        options.signal.throwIfAborted();
        if (!(error instanceof ModelError || isTooLarge(error))) throw error;
        problems.push(error);
      }
    }
    if (talk) return talk;
    throw failureOf(problems, staysLocal(this.options.config, options.route));
  }

  /** Those that rest come last. One that a cap or a lost link rules out adds to `problems` instead. */
  *#candidates(options: CompleteOptions, problems: Error[]): Generator<Backend> {
    const { config, clock, budget, network } = this.options;
    const startedMs = clock.uptimeMs();
    const resting = (backend: Backend): number =>
      Number((this.#outages.get(nameOf(backend))?.restsUntilMs ?? 0) > startedMs);
    const order = orderOf(config, options).sort((a, b) => resting(a) - resting(b));
    for (const [n, backend] of order.entries()) {
      // Silent servers must leave the local model its share of the turn.
      const isLate = order.includes(LOCAL, n) && clock.uptimeMs() - startedMs >= (config.TURN_TIMEOUT_S * 1000) / 2;
      // The profile can change while a request is under way.
      if (backend !== LOCAL && (isLate || staysLocal(config, options.route))) continue;
      const objection = backend !== LOCAL && budget?.objection(backend);
      if (objection) problems.push(new CapReached("missing", objection));
      else if (backend !== LOCAL && network?.()?.cutsOff(backend.url)) problems.push(cutOff(backend));
      else yield backend;
    }
  }

  async #attempt(backend: Backend, build: Build, options: CompleteOptions): Promise<Routed> {
    const { clock, log, ledger, network } = this.options;
    const name = nameOf(backend);
    const outages = this.#outages;
    const startedMs = clock.uptimeMs();
    const known = outages.get(name);
    if (known && known.barredUntilMs > startedMs) {
      const waitS = Math.ceil((known.barredUntilMs - startedMs) / 1000);
      throw new ModelError("down", `${known.reason} It can be asked again in ${waitS} s.`);
    }
    const lost = new AbortController();
    const unwatch =
      backend === LOCAL ? undefined : network?.()?.onChange((isUp) => isUp || lost.abort(cutOff(backend)), backend.url);
    try {
      const signal = unwatch ? AbortSignal.any([options.signal, lost.signal]) : options.signal;
      const routed = await this.#ask(backend, build, { ...options, signal });
      if (backend === LOCAL) ledger?.record(name, entryFor(routed.usage));
      if (backend === LOCAL) this.#localLack = undefined;
      if (outages.delete(name)) log.info(`The ${name} model is answering again.`);
      return routed;
    } catch (error) {
      if (options.signal.aborted || !(error instanceof ModelError)) throw error;
      // Counting on from what was known at the start makes requests that fail together one failure, not one each.
      if (error.kind === "down") outages.set(name, worsen(known, error, startedMs, clock.uptimeMs()));
      if (error.kind === "missing" && backend === LOCAL) this.#localLack = error.message;
      log[error.kind === "missing" ? "debug" : "warn"](error.message);
      throw error;
    } finally {
      unwatch?.();
    }
  }

  /** Whatever the back end throws comes out as a `ModelError`; whatever `build` throws comes out as it is. */
  async #ask(backend: Backend, build: Build, options: CompleteOptions): Promise<Routed> {
    const blame = (error: unknown): never => {
      throw error instanceof ModelError
        ? error
        : new ModelError("down", `The ${nameOf(backend)} model failed: ${messageOf(error)}`);
    };
    const { local, remote } = this.options.backends;
    const model = await abortable(backend === LOCAL ? local() : remote(backend), options.signal).catch(blame);
    const once = async (hasOverflowed: boolean): Promise<Routed> => {
      options.signal.throwIfAborted();
      const profile = model.profile();
      return { ...(await model.complete(build(profile, hasOverflowed), options).catch(blame)), profile };
    };
    return once(false).catch((error: unknown) => {
      if (error instanceof ModelError && error.kind === "overflow") return once(true);
      throw error;
    });
  }
}

function failureOf(problems: Error[], isLocalOnly: boolean): Error {
  const [first] = problems;
  const otherFix = isLocalOnly ? "choose a profile other than local-only (LLM_PROFILE, /model)" : "set LLM_REMOTE_URL";
  if (!first) return new MoteError("unavailable", `${NO_MODEL} ${otherFix}.`);
  // While a back end that might have had room is failing, the size is not the whole story.
  if (problems.every(isTooLarge)) return first;
  const reasons = new Set(problems.map(({ message }) => message.replace(/(?<![.!?])$/, ".")));
  return new MoteError("unavailable", [...reasons].join(" "));
}

function isTooLarge(error: unknown): error is MoteError {
  return error instanceof MoteError && error.code === "too_large";
}

function worsen(known: Outage | undefined, error: ModelError, startedMs: number, nowMs: number): Outage {
  const failures = (known?.failures ?? 0) + 1;
  // A hang rests for at least as long as it took, or the next step of the same turn would sit through it again.
  const backoffMs = Math.min(BACKOFF_MS_MAX, Math.max(BACKOFF_FIRST_MS * 2 ** (failures - 1), nowMs - startedMs));
  const barredUntilMs = nowMs + (error.retryAfterMs ?? 0);
  const restsUntilMs = Math.max(barredUntilMs, nowMs + backoffMs);
  return { reason: error.message, failures, restsUntilMs, barredUntilMs };
}
