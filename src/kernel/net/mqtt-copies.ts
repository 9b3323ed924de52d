import type { Clock } from "../clock.js";
import type { MqttMessage } from "./mqtt.js";

const COPY_GAP_MS = 250;

/**
 * Where subscriptions overlap, a broker may send one message or a copy for each, and without MQTT 5's identifiers
 * nothing marks a copy. Copies come back to back, so equal neighbours count as copies until the broker has once
 * sent a single message where it could have sent more.
 */
export class CopyFilter {
  #last: { message: MqttMessage; atMs: number; copiesLeft: number } | undefined;
  #merges = false;

  constructor(private readonly clock: Clock) {}

  /** Call it for every live message, with the number of granted subscriptions that match. */
  isCopy(message: MqttMessage, matches: number): boolean {
    const last = this.#last;
    if (last && last.copiesLeft > 0) {
      const soon = this.clock.uptimeMs() - last.atMs < COPY_GAP_MS;
      if (soon && last.message.topic === message.topic && last.message.payload.equals(message.payload)) {
        last.copiesLeft--;
        return true;
      }
      this.#merges = true;
    }
    const expectCopies = matches > 1 && !this.#merges;
    this.#last = expectCopies ? { message, atMs: this.clock.uptimeMs(), copiesLeft: matches - 1 } : undefined;
    return false;
  }
}
