import { type IClientOptions, type IPublishPacket, MqttClient, type Packet, ReasonCodes } from "mqtt";
import type { Cancel, Clock } from "../clock.js";
import { MoteError } from "../errors.js";
import type { MqttMessage, PublishOptions } from "./mqtt.js";
import type { Dialer } from "./mqtt-dial.js";
import type { Loss } from "./mqtt-loss.js";
import { Wire } from "./mqtt-wire.js";

const CONNECT_WAIT_MS = 10_000;
const KEEPALIVE_S = 20;
const ACK_WAIT_MS = 5000;
/** A broker that is still sending may have the acknowledgement behind a backlog, and gets this many waits. */
const ACK_WAITS_MAX = 3;
export const IN_FLIGHT_MAX = 4096;
/** Room in a packet for the longest topic, and for properties. */
const ENVELOPE_BYTES = 128 * 1024;
const FAILURE_CODE_MIN = 0x80;
/** Brokers count whole seconds, so 1 could run out at once. */
const FLEETING_S = 2;

interface ConnectionOptions {
  clock: Clock;
  dialer: Dialer;
  version: 4 | 5;
  clientId: string;
  will: IClientOptions["will"];
  payloadBytesMax: number;
  nudge: boolean;
  onOpen(): void;
  /** `ids` are those of the subscriptions that this copy is for, if the broker says. */
  onMessage(message: MqttMessage, ids: number[] | undefined): void;
  /** Called once, whether or not it opened. */
  onClose(loss: Loss): void;
}

interface Outgoing extends PublishOptions {
  topic: string;
  payload: string | Buffer;
  resolve(): void;
  reject(error: MoteError): void;
  disarm?: Cancel;
}

/** One clean session on one socket. It is never reused, so nothing that it holds can be sent on a later one. */
export class Connection {
  readonly #loss: Loss = { stage: "dialling" };
  readonly #sent = new Set<Outgoing>();
  /** Past the window that an MQTT 5 broker allows. */
  readonly #waiting: Outgoing[] = [];
  readonly #wire: Wire;
  readonly #client: MqttClient;
  readonly #closed: Promise<void>;
  #ending = false;

  static dial(options: ConnectionOptions): Connection {
    const { dialer, clock, nudge, payloadBytesMax } = options;
    const transport = dialer.dial();
    const wire = new Wire(transport, { clock, nudge, packetBytesMax: payloadBytesMax + ENVELOPE_BYTES });
    const connection = new Connection(wire, options);
    transport.socket.once("connect", () => {
      connection.#loss.stage = "greeting";
    });
    return connection;
  }

  private constructor(
    wire: Wire,
    private readonly options: ConnectionOptions,
  ) {
    const { clock, dialer, version, clientId, will } = options;
    const disarm = clock.after(CONNECT_WAIT_MS, () => this.abort());
    this.#wire = wire.on("error", (error) => this.#fail(error));
    this.#client = new MqttClient(() => wire, {
      ...dialer.login,
      clientId,
      will,
      protocolVersion: version,
      keepalive: KEEPALIVE_S,
      clean: true,
      reconnectPeriod: 0,
      resubscribe: false,
      // The defaults prebuild 65,536 buffers, and queue without limit while offline.
      writeCache: false,
      queueQoSZero: false,
      log: () => {},
    });
    wire.setMaxListeners(2 * IN_FLIGHT_MAX);
    this.#client.on("error", (error) => this.#fail(error));
    this.#client.on("packetreceive", (packet) => this.#hear(packet));
    this.#client.on("message", (_topic, _payload, packet) => this.#deliver(packet));
    this.#client.on("connect", () => {
      if (wire.destroyed) return;
      disarm();
      this.#loss.stage = "connected";
      options.onOpen();
    });
    this.#closed = new Promise((resolve) => {
      wire.once("close", () => {
        disarm();
        this.#purge();
        options.onClose(this.#loss);
        resolve();
      });
    });
  }

  get open(): boolean {
    return this.#loss.stage === "connected" && !this.#wire.destroyed && !this.#ending;
  }

  /** Whether the broker says so when it refuses a message. */
  get reportsRefusals(): boolean {
    return this.options.version === 5 && this.#broker.maximumQoS !== 0;
  }

  get canShare(): boolean {
    return this.options.version === 5 && this.#broker.sharedSubscriptionAvailable !== false;
  }

  /** The broker hangs up over a larger packet. The client holds publishes to this, but not subscriptions. */
  get packetBytesMax(): number {
    return this.#broker.maximumPacketSize ?? Number.POSITIVE_INFINITY;
  }

  publish(topic: string, payload: string | Buffer, options?: PublishOptions): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#sent.size + this.#waiting.length >= IN_FLIGHT_MAX) {
        throw new MoteError("unavailable", "Nothing was sent: the MQTT broker is too far behind. Try again shortly.");
      }
      this.#waiting.push({ ...options, topic, payload, resolve, reject });
      this.#pump();
    });
  }

  /** Resolves to whether each filter was granted, or to nothing if the connection ends first. */
  subscribe(filters: string[], qos: 0 | 1, id: number): Promise<boolean[] | undefined> {
    const identified = this.options.version === 5 && this.#broker.subscriptionIdentifiersAvailable !== false;
    const properties = identified ? { subscriptionIdentifier: id } : undefined;
    return new Promise((resolve) => {
      this.#client.subscribe(filters, { qos, properties }, (_error, _grants, answer) =>
        resolve(answer?.granted.map((code) => Number(code) < FAILURE_CODE_MIN)),
      );
    });
  }

  unsubscribe(filters: string[]): Promise<void> {
    return new Promise((resolve) => this.#client.unsubscribe(filters, () => resolve()));
  }

  /** Says goodbye once every publish is acknowledged, which cancels the last will. */
  close(): Promise<void> {
    if (!this.open) this.#wire.destroy();
    this.#ending = true;
    this.#pump();
    return this.#closed;
  }

  /** Gives up on a broker that does not answer. */
  abort(): void {
    this.#loss.silent = true;
    this.#wire.destroy();
  }

  get #broker(): NonNullable<MqttClient["serverProperties"]> {
    return this.#client.serverProperties ?? {};
  }

  #pump(): void {
    if (this.#wire.destroyed) return;
    while (this.#sent.size < (this.#broker.receiveMaximum ?? IN_FLIGHT_MAX)) {
      const next = this.#waiting.shift();
      if (!next) break;
      this.#send(next);
    }
    if (this.#ending && this.#sent.size === 0) this.#client.end();
  }

  #send(outgoing: Outgoing): void {
    const { topic, payload, qos = 1, correlation } = outgoing;
    const retain = outgoing.retain === true && this.#broker.retainAvailable !== false;
    const isFleeting = qos === 0 && !retain && this.reportsRefusals;
    const properties = {
      ...(correlation && { correlationData: correlation }),
      ...(isFleeting && { messageExpiryInterval: FLEETING_S }),
    };
    this.#sent.add(outgoing);
    this.#awaitAck(outgoing, ACK_WAITS_MAX);
    this.#client.publish(
      topic,
      payload,
      { qos: this.#broker.maximumQoS === 0 ? 0 : isFleeting ? 1 : qos, retain, properties },
      (error) =>
        // The client calls this from inside `publish`, and from inside its own teardown before the wire is destroyed.
        queueMicrotask(() => this.#finish(outgoing, error)),
    );
  }

  #finish(outgoing: Outgoing, error: Error | undefined): void {
    if ((error && this.#wire.destroyed) || !this.#sent.delete(outgoing)) return;
    outgoing.disarm?.();
    if (error) {
      const why = error.message.replace(/^Publish \w+: /, "");
      outgoing.reject(new MoteError("refused", `The MQTT broker refused ${outgoing.topic} (${why}). Check its rules.`));
    } else outgoing.resolve();
    this.#pump();
  }

  #awaitAck(outgoing: Outgoing, waitsLeft: number): void {
    const heardBefore = this.#wire.bytesHeard;
    const judge = (): void => {
      if (!this.#sent.has(outgoing)) return;
      if (waitsLeft > 1 && this.#wire.bytesHeard > heardBefore) this.#awaitAck(outgoing, waitsLeft - 1);
      else this.abort();
    };
    // Timers run before reads, so after a stall of our own the acknowledgement may be waiting in the socket.
    outgoing.disarm = this.options.clock.after(ACK_WAIT_MS, () => setImmediate(judge));
  }

  #purge(): void {
    for (const { disarm, reject } of this.#sent) {
      disarm?.();
      reject(new MoteError("timeout", "The MQTT broker did not acknowledge the message. It may or may not have it."));
    }
    this.#sent.clear();
    for (const { reject } of this.#waiting.splice(0)) {
      reject(new MoteError("unavailable", "Nothing was sent: the connection to the MQTT broker was lost. Try again."));
    }
  }

  #hear(packet: Packet): void {
    if (packet.cmd !== "connack" && packet.cmd !== "disconnect") return;
    const code = packet.reasonCode ?? (packet.cmd === "connack" ? packet.returnCode : 0);
    if (code) this.#loss.reason = { code, text: ReasonCodes[code as keyof typeof ReasonCodes] ?? `code ${code}` };
    if (packet.cmd === "disconnect") this.#wire.destroy();
  }

  #deliver({ topic, payload, retain, properties, length = 0 }: IPublishPacket): void {
    const { payloadBytesMax, onMessage } = this.options;
    const oversized = payload.length > payloadBytesMax || length >= payloadBytesMax + ENVELOPE_BYTES;
    const ids = properties?.subscriptionIdentifier;
    onMessage(
      {
        topic,
        payload: oversized ? Buffer.alloc(0) : (payload as Buffer),
        oversized,
        retained: retain,
        responseTopic: properties?.responseTopic,
        correlation: properties?.correlationData,
      },
      typeof ids === "number" ? [ids] : ids,
    );
  }

  #fail(error: Error): void {
    this.#loss.error ??= error;
    this.#wire.destroy();
  }
}
