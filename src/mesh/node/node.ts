import { abortable, type Cancel } from "../../kernel/clock.js";
import { MoteError } from "../../kernel/errors.js";
import { afterBackOff } from "../../kernel/net/back-off.js";
import { dial } from "../dial.js";
import { FRAME_BYTES_MAX } from "../link.js";
import { type MeshParts, type NodeUnit, ownName } from "../parts.js";
import { CLOSE, type Dialect, plain, Refusal } from "../protocol.js";
import type { Wire } from "../wire.js";
import { Credentials } from "./credentials.js";
import { goingSafe } from "./going-safe.js";
import { Handshake, type Welcome } from "./handshake.js";
import { LentTools } from "./lent-tools.js";
import { explain, isPairing, skewWatch } from "./problems.js";
import { Serving } from "./serving.js";

/** It grows gently, so that a hub that only restarts is found again within seconds. */
const RETRY = { firstMs: 1000, growth: 1.5, longestMs: 30_000 };
const PAIRING_RETRY_MS = 2000;
/** A link that ends sooner counts as a failed try, or two boards with one key would oust each other every second. */
const HEALTHY_MS = 5000;
const ATTEMPT_MS = 15_000;

interface NodeOptions {
  dial?(signal: AbortSignal): Promise<Wire>;
  random?(): number;
}

export interface NodeState {
  /** Empty while node.json cannot be read. */
  id: string;
  name: string;
  hub: string;
  connected: boolean;
  dialect?: Dialect;
  /** Why it is not connected. */
  problem?: string;
}

/** A URL without what could be secret in it. */
function addressOf(url: string): string {
  if (!URL.canParse(url)) return url;
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/\/$/, "");
}

/** Keeps this board joined to its hub. Nothing else on the board waits for that. */
export class MeshNode {
  readonly #stopping = new AbortController();
  readonly #tools: LentTools;
  readonly #serving: Serving;
  readonly #watchSkew: (hubNow?: number) => void;
  #units: NodeUnit[] = [];
  #credentials: Credentials | undefined;
  #hub: string;
  #welcome: Welcome | undefined;
  #problem: string | undefined = "It is still connecting.";
  #retryMs = RETRY.firstMs;

  constructor(
    private readonly parts: MeshParts,
    private readonly options: NodeOptions = {},
  ) {
    this.#hub = addressOf(parts.config.HUB_URL);
    this.#tools = new LentTools(parts);
    this.#serving = new Serving(parts, this.#tools);
    this.#watchSkew = skewWatch(parts);
  }

  start(units: NodeUnit[]): void {
    this.#units = [goingSafe(this.parts), ...units];
    void this.#keepJoined();
  }

  stop(): void {
    this.#stopping.abort();
    this.#welcome?.link.cut("the node is stopping", CLOSE.goingAway);
    this.#serving.stop();
    for (const unit of this.#units.splice(0)) unit.stop?.();
  }

  state(): NodeState {
    return {
      id: this.#credentials?.key.id ?? "",
      name: ownName(this.parts.config),
      hub: this.#hub,
      connected: this.#welcome !== undefined,
      dialect: this.#welcome?.dialect,
      problem: this.#problem,
    };
  }

  async #keepJoined(): Promise<void> {
    const { signal } = this.#stopping;
    const { random = Math.random } = this.options;
    while (!signal.aborted) {
      const failure = await this.#visit().catch((error: unknown) => error);
      if (signal.aborted) return;
      if (failure) this.#report(explain(failure, this.state(), this.parts.config));
      // Jitter keeps a fleet from returning all at once.
      const waitMs = isPairing(failure) ? PAIRING_RETRY_MS * (1 + random() / 2) : this.#retryMs * (0.5 + random() / 2);
      this.#retryMs = isPairing(failure) ? RETRY.firstMs : Math.min(this.#retryMs * RETRY.growth, RETRY.longestMs);
      if (await this.#pause(waitMs).catch(() => {})) this.#retryMs = RETRY.firstMs;
    }
  }

  /** True if the network's return has cut it short. */
  #pause(waitMs: number): Promise<boolean> {
    let cancel: Cancel | undefined;
    const pause = new Promise<boolean>((resolve) => {
      cancel = afterBackOff({ ...this.parts, url: this.#hub }, waitMs, resolve);
    });
    return abortable(pause, this.#stopping.signal).finally(cancel);
  }

  /** One try, and the whole life of the link that comes of it. */
  async #visit(): Promise<void> {
    const { clock, config } = this.parts;
    this.#credentials ??= new Credentials(this.parts);
    const credentials = this.#credentials;
    const commands = (await this.#tools.usable()).map(({ name }) => name);
    const { signal, disarm } = this.#deadline();
    let handshake: Handshake | undefined;
    let token = "";
    try {
      handshake = new Handshake(await this.#dial(signal), clock);
      token = credentials.tokenFor(this.#hub);
      const welcome = await handshake.greet({ key: credentials.key, name: ownName(config), token, commands }, signal);
      disarm();
      signal.throwIfAborted();
      credentials.accepted(this.#hub, welcome.deviceToken);
      await this.#stay(welcome, handshake);
    } catch (error) {
      if (!(error instanceof Refusal)) throw signal.reason ?? error;
      const isOfToken = error.fault.code !== "UNAVAILABLE" && !(isPairing(error) && token === config.HUB_TOKEN);
      if (isOfToken && credentials.refused(this.#hub, token)) return;
      this.#watchSkew(handshake?.hubNow?.());
      throw token ? new Refusal({ ...error.fault, message: error.message.replaceAll(token, "the token") }) : error;
    } finally {
      disarm();
      this.#welcome = undefined;
      handshake?.link.cut("the node gave up", CLOSE.goingAway);
    }
  }

  /** Aborts when a try has taken too long, or the node stops. */
  #deadline(): { signal: AbortSignal; disarm: Cancel } {
    const stopping = this.#stopping.signal;
    stopping.throwIfAborted();
    const attempt = new AbortController();
    const abort = (): void => attempt.abort(new MoteError("timeout", `No hub answered in ${ATTEMPT_MS / 1000} s.`));
    const cancel = this.parts.clock.after(ATTEMPT_MS, abort);
    stopping.addEventListener("abort", abort);
    const disarm = (): void => {
      cancel();
      stopping.removeEventListener("abort", abort);
    };
    return { signal: attempt.signal, disarm };
  }

  async #dial(signal: AbortSignal): Promise<Wire> {
    if (this.options.dial) return this.options.dial(signal);
    const { HUB_URL, HUB_FINGERPRINT: fingerprint } = this.parts.config;
    const url = HUB_URL === "mdns" ? await (await import("../mdns.js")).findHub(this.parts, signal) : HUB_URL;
    this.#hub = addressOf(url);
    return dial(url, { fingerprint, bytesMax: FRAME_BYTES_MAX, signal });
  }

  async #stay(welcome: Welcome, handshake: Handshake): Promise<void> {
    const { clock, log } = this.parts;
    const { link, dialect, nodeId, tickMs } = welcome;
    const sinceMs = clock.uptimeMs();
    this.#welcome = welcome;
    log.info(`node: joined the ${dialect} hub at ${this.#hub} as ${nodeId}`);
    this.#report(undefined);
    this.#serving.join(welcome);
    const publish = this.#tools.publisher(welcome, () => this.#serving.isIdle);
    const review = (): void => {
      this.#watchSkew(handshake.hubNow?.());
      void publish();
    };
    review();
    link.beat(tickMs, review);
    const payloadJSON = JSON.stringify({ now: clock.now() });
    if (dialect === "mote") link.tell("node.event", { event: "mote.clock", payloadJSON });
    for (const unit of this.#units) unit.join({ link, dialect });
    handshake.release();
    const reason = await new Promise<string>((ended) => link.onEnd(ended));
    if (clock.uptimeMs() - sinceMs >= HEALTHY_MS) this.#retryMs = RETRY.firstMs;
    if (!this.#stopping.signal.aborted)
      this.#report(`The link to the hub at ${this.#hub} has ended: ${plain(reason, 300).replace(/\.$/, "")}.`);
  }

  #report(problem: string | undefined): void {
    this.#problem = problem;
    this.parts.warn("node", problem);
  }
}
