import { randomInt, timingSafeEqual } from "node:crypto";
import type { Clock } from "../../kernel/clock.js";

/** Crockford's base 32, which has no letter that looks like a digit. Eight of them make 40 bits. */
const ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_CHARS = 8;
const LASTS_S = 600;
const CODES_MAX = 512;

interface Code {
  secret: Buffer;
  untilMs: number;
  /** Nodes that were revoked after it was made. */
  barred: Set<string>;
}

/** One-time pairing codes. They are never written down, so a restart ends them. */
export class Codes {
  #codes: Code[] = [];

  constructor(private readonly clock: Clock) {}

  make(): { code: string; lastsS: number } {
    const text = Array.from({ length: CODE_CHARS }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
    const code = {
      secret: Buffer.from(text),
      untilMs: this.clock.uptimeMs() + LASTS_S * 1000,
      barred: new Set<string>(),
    };
    this.#codes = [...this.#live(), code].slice(-CODES_MAX);
    return { code: `${text.slice(0, 4)}-${text.slice(4)}`, lastsS: LASTS_S };
  }

  /** If the token is a code that this node may use, a function that spends it. Slips of typing are forgiven. */
  match(token: string, nodeId: string): (() => void) | undefined {
    const given = Buffer.from(token.toUpperCase().replace(/[\s-]/g, "").replace(/O/g, "0").replace(/[IL]/g, "1"));
    if (given.length !== CODE_CHARS) return undefined;
    const [code] = this.#live().filter(({ secret }) => timingSafeEqual(secret, given));
    if (!code || code.barred.has(nodeId)) return undefined;
    return () => {
      code.untilMs = 0;
    };
  }

  bar(nodeId: string): void {
    for (const { barred } of this.#live()) barred.add(nodeId);
  }

  #live(): Code[] {
    const nowMs = this.clock.uptimeMs();
    return this.#codes.filter(({ untilMs }) => untilMs > nowMs);
  }
}
