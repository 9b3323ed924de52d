import { jittered } from "../bounds.js";
import type { Cancel, Clock } from "../clock.js";
import type { Config } from "../config/symbols.gen.js";
import { MoteError, messageOf } from "../errors.js";
import type { Fault, Status } from "../health.js";
import type { Log } from "../log.js";
import { clip } from "../text.js";
import { afterBackOff } from "./back-off.js";
import { isRefusal, type Mqtt, type PublishOptions, type SubscribeOptions } from "./mqtt.js";
import { Claim } from "./mqtt-claim.js";
import { Connection } from "./mqtt-connection.js";
import { type Dialer, loadDialer } from "./mqtt-dial.js";
import { canPublish, canSubscribe } from "./mqtt-limits.js";
import { explainLoss, type Loss, lesserWill, nextTry, type Try, type WillTerms } from "./mqtt-loss.js";
import type { Probed } from "./mqtt-probe.js";
import { type Listener, Subscriptions } from "./mqtt-subscriptions.js";
import type { Network } from "./network-watch.js";

const RETRY_FIRST_MS = 100;
const RETRY_MS_MAX = 5000;
/** A shorter connection does not reset the back-off, so two clients with one id cannot fight at full speed. */
const STABLE_MS = 10_000;
const STOP_WAIT_MS = 1000;
/** This many short connections in a row are the mark of two clients that keep taking one id from each other. */
const SHORT_LIVES_SUSPECT = 3;
const REFUSALS_MAX = 16;

export interface MqttLinkOptions {
  config: Config;
  clock: Clock;
  log: Log;
  status: Status;
  /** MQTT_URL, or the address of the embedded broker. */
  url: string;
  clientId: string;
  /** Keep `online` or `offline` retained on MQTT_TOPIC_STATUS, with a last will. */
  announce: boolean;
  network?: Network;
}

/** Keeps a connection to the broker, and says what is wrong while it cannot. */
export class MqttLink implements Mqtt {
  /** Resolves when the first attempt to connect has succeeded or failed. */
  readonly firstAttempt: Promise<void>;
  fleetInbox: Mqtt["fleetInbox"];
  readonly #subscriptions: Subscriptions;
  readonly #watchers = new Set<{ listener(connected: boolean): void }>();
  readonly #claims = new Set<Claim>();
  /** The topics on which the broker refused the last message. */
  readonly #refused = new Set<string>();
  #shortLives = 0;
  #attempted: () => void = () => {};
  #connection: Connection | undefined;
  #cancelRetry: Cancel | undefined;
  #retryMs = RETRY_FIRST_MS;
  #openedAtMs = 0;
  #problem = "The MQTT broker is not connected yet. Try again in a moment.";
  #stopped = false;

  constructor(private readonly options: MqttLinkOptions) {
    const { clock, log } = options;
    this.#subscriptions = new Subscriptions(clock, log, (filter) => {
      if (!Claim.isRoom(filter)) log.warn(`mqtt: the broker ${deniedSubscription(filter)}`);
    });
    this.firstAttempt = new Promise((resolve) => {
      this.#attempted = resolve;
    });
  }

  get connected(): boolean {
    return this.#connection?.open === true;
  }

  get canShare(): boolean {
    return this.#connection?.canShare === true;
  }

  /** A second link to the same broker, not yet started. A connection has only one last will. */
  sibling(name: string, statusTopic: string, status: Status): MqttLink {
    const config = { ...this.options.config, MQTT_TOPIC_STATUS: statusTopic };
    return new MqttLink({ ...this.options, config, status, clientId: `${this.options.clientId}-${name}` });
  }

  /** Does not wait for the broker. */
  async start(): Promise<void> {
    const { url, config, log, status } = this.options;
    status.onExamine?.((hasDevices) => this.#examine(hasDevices));
    try {
      this.#connect(await loadDialer(url, config, log));
    } catch (error) {
      this.#attempted();
      throw error;
    }
  }

  async stop(): Promise<void> {
    const connection = this.#connection;
    this.#stopped = true;
    this.#problem = "Mote is shutting down.";
    this.#cancelRetry?.();
    this.#attempted();
    if (!connection) return;
    if (connection.open) this.#announce("offline");
    const disarm = this.options.clock.after(STOP_WAIT_MS, () => connection.abort());
    await connection.close();
    disarm();
  }

  subscribe(filter: string, listener: Listener, options?: SubscribeOptions): () => void {
    if (canSubscribe(filter)) {
      const isClaimed = options?.exclusive && !filter.startsWith("$share/");
      return isClaimed ? this.#claim(filter, listener, options) : this.#subscriptions.add(filter, listener, options);
    }
    this.options.log.warn(`mqtt: not subscribing to ${clip(filter, 80)}, which is not a usable topic filter.`);
    options?.onAnswer?.(false);
    return () => {};
  }

  async publish(topic: string, payload: string | Buffer, options?: PublishOptions): Promise<void> {
    try {
      await this.#send(topic, payload, options);
      this.#refused.delete(topic);
    } catch (error) {
      if (isRefusal(error) && !Claim.isRoom(topic) && this.#refused.size < REFUSALS_MAX) this.#refused.add(topic);
      throw error;
    }
  }

  onConnection(listener: (connected: boolean) => void): () => void {
    const watcher = { listener };
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  settled(): Promise<void> {
    return this.#subscriptions.settled();
  }

  roundTrip(): Promise<void> {
    return this.#subscriptions.roundTrip();
  }

  #send(topic: string, payload: string | Buffer, options?: PublishOptions): Promise<void> {
    if (!canPublish(topic)) return notSent(`${clip(topic, 80)} is not a topic to publish to.`);
    if (!this.#connection?.open) return notSent(this.#problem);
    this.#subscriptions.beforePublish(topic, payload);
    return this.#connection.publish(topic, payload, options);
  }

  #claim(filter: string, listener: Listener, options: SubscribeOptions): Cancel {
    const { clock, log, clientId, config } = this.options;
    const claim = new Claim({ mqtt: this, clock, log, client: clientId, filter, status: config.MQTT_TOPIC_STATUS });
    const cancel = claim.subscribe(listener, { ...options, exclusive: false });
    this.#claims.add(claim);
    return () => {
      this.#claims.delete(claim);
      cancel();
    };
  }

  async #examine(hasDevices: boolean): Promise<Fault[]> {
    const { clock, config } = this.options;
    const isStable = this.connected && clock.uptimeMs() - this.#openedAtMs >= STABLE_MS;
    if (this.#shortLives >= SHORT_LIVES_SUSPECT && !isStable) return [{ result: "fail", detail: this.#cloneHint }];
    if (!this.#connection?.open) return [];
    const probed: Probed = {
      answers: this.#connection.reportsRefusals,
      subscribe: (...args) => this.subscribe(...args),
      publish: (...args) => this.#send(...args),
      roundTrip: () => this.roundTrip(),
      hasHeard: (filter) => this.#subscriptions.hasHeard(filter),
    };
    const { probeAccess, refusedWrite } = await import("./mqtt-probe.js");
    const denied = this.#subscriptions.denied().filter((filter) => !Claim.isRoom(filter));
    const remarks = [
      ...[...this.#claims].flatMap(({ remark }) => remark ?? []),
      ...denied.slice(0, REFUSALS_MAX).map((filter) => `The broker ${deniedSubscription(filter)}`),
    ];
    return [
      ...(await probeAccess(probed, config, hasDevices)),
      ...[...this.#refused].map(refusedWrite),
      ...remarks.map((detail): Fault => ({ result: "warn", detail })),
    ];
  }

  get #cloneHint(): string {
    const cause = `another client has the id ${this.options.clientId}, as a copy of this data folder would`;
    return `The broker keeps dropping the connection. Most likely ${cause}. Give each its own MQTT_CLIENT_ID.`;
  }

  #connect(
    dialer: Dialer,
    turn: Try = this.#embedded ? "fallback" : "first",
    terms: WillTerms = { qos: 1, retain: true },
  ): void {
    if (this.#stopped) return;
    const { config, clock, clientId, announce } = this.options;
    const connection = Connection.dial({
      clock,
      dialer,
      version: turn === "probe" || turn === "fallback" ? 4 : 5,
      clientId,
      will:
        announce && turn !== "probe" ? { topic: config.MQTT_TOPIC_STATUS, payload: "offline", ...terms } : undefined,
      payloadBytesMax: config.MQTT_PAYLOAD_MAX_KB * 1024,
      nudge: !this.#embedded && dialer.address.startsWith("mqtt"),
      onOpen: () => (turn === "probe" ? connection.abort() : this.#opened(connection, dialer)),
      onMessage: (message, ids) => this.#subscriptions.dispatch(message, ids),
      onClose: (loss) => {
        this.#connection = undefined;
        const [lesser, next] = [lesserWill(loss, terms), nextTry(turn, loss)];
        if (lesser) this.#connect(dialer, turn, lesser);
        else if (next) this.#connect(dialer, next);
        else this.#closed(loss, dialer);
      },
    });
    this.#connection = connection;
  }

  /** Our own broker has no MQTT 5, and has Nagle's algorithm off. */
  get #embedded(): boolean {
    return this.options.config.MQTT_URL === "embedded";
  }

  #opened(connection: Connection, { address }: Dialer): void {
    this.#openedAtMs = this.options.clock.uptimeMs();
    this.#problem = explainLoss({ stage: "connected" }, address);
    this.#subscriptions.attach(connection);
    this.options.status.up(`connected to ${address}`);
    this.#tell(true);
    // After any claim, so that a request from a client that waited for this is served.
    this.#announce("online");
    this.#attempted();
  }

  #closed(loss: Loss, dialer: Dialer): void {
    const { clock, log, status } = this.options;
    const wasOpen = loss.stage === "connected";
    this.#subscriptions.detach();
    if (!this.#stopped) {
      this.#problem = explainLoss(loss, dialer.address);
      status.down(this.#problem);
      const wasStable = wasOpen && clock.uptimeMs() - this.#openedAtMs >= STABLE_MS;
      if (wasStable) this.#retryMs = RETRY_FIRST_MS;
      this.#shortLives = wasOpen && !wasStable && !loss.silent ? this.#shortLives + 1 : 0;
      if (this.#shortLives === SHORT_LIVES_SUSPECT) log.warn(`mqtt: ${this.#cloneHint}`);
      const waitMs = jittered(this.#retryMs);
      this.#cancelRetry = afterBackOff(this.options, waitMs, (hasReturned) => {
        if (hasReturned) this.#retryMs = RETRY_FIRST_MS;
        this.#connect(dialer);
      });
      this.#retryMs = Math.min(2 * this.#retryMs, RETRY_MS_MAX);
    }
    if (wasOpen) this.#tell(false);
    this.#attempted();
  }

  #announce(state: "online" | "offline"): void {
    const { announce, config, log } = this.options;
    if (!announce) return;
    this.publish(config.MQTT_TOPIC_STATUS, state, { retain: true }).catch((error: MoteError) =>
      log[error.code === "refused" ? "warn" : "debug"](`mqtt: could not announce ${state}: ${error.message}`),
    );
  }

  #tell(connected: boolean): void {
    for (const { listener } of [...this.#watchers]) {
      try {
        listener(connected);
      } catch (error) {
        this.options.log.error(`mqtt: a connection listener failed: ${messageOf(error)}`);
      }
    }
  }
}

function deniedSubscription(filter: string): string {
  return `denied the subscription to ${filter}. Allow it in the broker's access rules.`;
}

function notSent(why: string): Promise<never> {
  return Promise.reject(new MoteError("unavailable", `Nothing was sent. ${why}`));
}
