import type { Clock } from "../clock.js";
import type { MqttMessage } from "./mqtt.js";

const ECHO_WAIT_MS = 15_000;
const ECHOES_MAX = 4096;

/** Recognises our own messages as the broker sends them back. MQTT 3.1.1 has no way to ask it not to. */
export class Echoes {
  readonly #expected: { topic: string; payload: Buffer; untilMs: number }[] = [];

  constructor(private readonly clock: Clock) {}

  expect(topic: string, payload: string | Buffer): void {
    this.#expire();
    this.#expected.push({ topic, payload: Buffer.from(payload), untilMs: this.clock.uptimeMs() + ECHO_WAIT_MS });
    if (this.#expected.length > ECHOES_MAX) this.#expected.shift();
  }

  /** True once for each expected message. */
  take({ topic, payload }: MqttMessage): boolean {
    if (this.#expected.length === 0) return false;
    this.#expire();
    const at = this.#expected.findIndex((echo) => echo.topic === topic && echo.payload.equals(payload));
    if (at >= 0) this.#expected.splice(at, 1);
    return at >= 0;
  }

  #expire(): void {
    const nowMs = this.clock.uptimeMs();
    while (this.#expected[0] && this.#expected[0].untilMs < nowMs) this.#expected.shift();
  }
}
