import type { Clock } from "../../kernel/clock.js";
import { MB } from "../../kernel/memory-guard.js";

const MESSAGE_MB_MAX = 4;
const WINDOW_MS = 10_000;
const WINDOW_BYTES_MAX = 64 * MB;
/** A message takes time to parse however short it is. */
const MESSAGE_COST_BYTES = 8192;

/** Weighs what one server sends, so that a flood ends its connection and slows nothing else. */
export class Meter {
  #windowEndMs = 0;
  #bytes = 0;

  constructor(
    private readonly clock: Clock,
    private readonly onFlood: (cause: string) => void,
  ) {}

  /** Whether to go on after `bytes` more, which end `messages` messages and make the latest `messageBytes` long. */
  admits(bytes: number, messages = 0, messageBytes = 0): boolean {
    const nowMs = this.clock.uptimeMs();
    if (nowMs >= this.#windowEndMs) [this.#windowEndMs, this.#bytes] = [nowMs + WINDOW_MS, 0];
    this.#bytes += bytes + messages * MESSAGE_COST_BYTES;
    if (messageBytes > MESSAGE_MB_MAX * MB) this.onFlood(`it sent a message of more than ${MESSAGE_MB_MAX} MB`);
    else if (this.#bytes > WINDOW_BYTES_MAX) this.onFlood("it sent a flood of output");
    else return true;
    return false;
  }
}
