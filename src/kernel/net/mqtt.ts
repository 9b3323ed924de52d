import type { Inbox } from "../bus.js";
import { MoteError } from "../errors.js";

export interface MqttMessage {
  topic: string;
  /** Empty when `oversized` is set. */
  payload: Buffer;
  /** The payload was larger than MQTT_PAYLOAD_MAX_KB. */
  oversized: boolean;
  /** The broker replayed it from storage, so it says nothing about what is happening now. */
  retained: boolean;
  responseTopic?: string;
  correlation?: Buffer;
}

export interface SubscribeOptions {
  qos?: 0 | 1;
  /** Leave out what this link has published itself. */
  noLocal?: boolean;
  /** Of the agents that subscribe like this to a topic, one gets each message. `$share/` leaves that to the broker. */
  exclusive?: boolean;
  /** Hears whether the broker granted the subscription, on each connection. */
  onAnswer?(granted: boolean): void;
}

export interface PublishOptions {
  /**
   * 1 by default: the promise waits for the broker's acknowledgement. 0 is for what must not be kept for an absent
   * subscriber. MQTT 5 reports a refusal only at QoS 1, so there it goes at QoS 1 and expires in a moment instead.
   */
  qos?: 0 | 1;
  retain?: boolean;
  correlation?: Buffer;
}

/** The one broker connection, shared by the chat channel, device sources and tools. */
export interface Mqtt {
  readonly connected: boolean;
  /** Whether the broker is known to serve `$share/`. One that speaks MQTT 3.1.1 may grant it and deliver nothing. */
  readonly canShare?: boolean;
  /** Set by a running fleet, which takes the chat's requests in place of the bus. */
  fleetInbox?: Pick<Inbox, "offer">;
  /**
   * Listens, across reconnections, until the returned function is called. The listener gets each live message once,
   * however filters overlap, and the filter's retained messages after subscribing and after each reconnection.
   * QoS is 0 by default, because brokers cap the QoS 1 messages that they queue for a client.
   */
  subscribe(filter: string, listener: (message: MqttMessage) => void, options?: SubscribeOptions): () => void;
  /**
   * Sends now or never: nothing is queued or sent again. Rejects with a `MoteError`: `unavailable` when it was not
   * sent, `refused` when the broker turned it down, `timeout` when it left but no acknowledgement came.
   */
  publish(topic: string, payload: string | Buffer, options?: PublishOptions): Promise<void>;
  /** Calls back on each connection and each loss of it, until the returned function is called. */
  onConnection(listener: (connected: boolean) => void): () => void;
  /**
   * Resolves once every subscription so far, and those made on seeing their retained messages, has delivered what
   * the broker held for it. It also resolves when the connection is down, and after a few seconds at most.
   */
  settled(): Promise<void>;
}

/** Whether `publish` failed because the broker turned the message down. */
export function isRefusal(error: unknown): boolean {
  return error instanceof MoteError && error.code === "refused";
}
