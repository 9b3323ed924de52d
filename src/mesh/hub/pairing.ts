import { MoteError, messageOf } from "../../kernel/errors.js";
import { isSameSecret } from "../../kernel/net/http-token.js";
import { sha256 } from "../identity.js";
import type { Member, MeshParts } from "../parts.js";
import { type Dialect, plain, type Refusal } from "../protocol.js";
import { Codes } from "./codes.js";
import { type Applicant, refusal } from "./handshake.js";
import { firstToGo, Quota } from "./limits.js";
import { pick } from "./names.js";
import { memberOf, type Naming, type Roster } from "./roster.js";

const REQUESTS_MAX = 128;
const REQUEST_LASTS_MS = 10 * 60_000;
const COMMANDS_SHOWN_MAX = 32;
const GUESSES = { each: 10, all: 100 };
/** Without this, OpenClaw's node gives up at the first refusal. */
export const TRY_AGAIN = { retryable: true, pauseReconnect: false, recommendedNextStep: "wait_then_retry" };

/** A node that waits for the owner's approval. */
export interface PendingNode {
  requestId: string;
  id: string;
  name: string;
  dialect: Dialect;
  address: string;
  platform: string;
  commands: string[];
  /** Since it last asked. */
  ageS: number;
}

type Request = Omit<PendingNode, "ageS"> & { askedMs: number; tokenHash?: string };

function tokenHashOf({ id, dialect, token }: Applicant): string | undefined {
  return dialect === "openvela" && token ? sha256(`${id}\n${token}`) : undefined;
}

/** Decides who is a member. Requests live in memory, where the one that asked last is the last to be dropped. */
export class Pairing {
  readonly codes: Codes;
  readonly #requests = new Map<string, Request>();
  /** Wrong tokens by address, and the same by token: a node that repeats a stale one is not guessing. */
  readonly #guesses: Quota;
  readonly #freshGuesses: Quota;
  readonly #lines: Quota;

  constructor(
    private readonly parts: Pick<MeshParts, "clock" | "log">,
    private readonly roster: Roster,
  ) {
    this.codes = new Codes(parts.clock);
    this.#guesses = new Quota(parts.clock, GUESSES);
    this.#freshGuesses = new Quota(parts.clock, { each: 1, all: Number.POSITIVE_INFINITY });
    this.#lines = new Quota(parts.clock, { each: 1, all: 10 });
  }

  /** The member that the applicant is, or becomes by its code. Throws the refusal otherwise. */
  admit(applicant: Applicant): Member {
    const { id, token, address } = applicant;
    const entry = this.roster.get(id);
    if (entry && !entry.tokenHash) return memberOf(entry);
    // Counted apart, so that a neighbour who guesses at codes does not lock a member out.
    const guesser = entry ? `${address} ${id}` : address;
    const mayGuess = !this.#guesses.isSpent(guesser);
    if (mayGuess && entry?.tokenHash && isSameSecret(tokenHashOf(applicant) ?? "", entry.tokenHash)) {
      return memberOf(entry);
    }
    const spend = mayGuess && !entry && this.codes.match(token, id);
    if (spend) return this.#redeem(applicant, spend);
    if (token && mayGuess && this.#freshGuesses.take(sha256(token))) this.#guesses.take(guesser);
    const wrong = entry ? "That is not the token which this node paired with." : "Its code is wrong, spent or expired.";
    const why = mayGuess ? wrong : "Too many wrong tokens were tried, so none is read for a minute.";
    if (entry) throw refusal("INVALID_REQUEST", token ? "AUTH_TOKEN_MISMATCH" : "AUTH_TOKEN_MISSING", why);
    throw this.#keepWaiting(applicant, token ? ` ${why}` : "");
  }

  pending(): PendingNode[] {
    const nowMs = this.parts.clock.uptimeMs();
    return this.#live().map(({ askedMs, tokenHash: _, ...shown }) => ({
      ...shown,
      ageS: Math.round((nowMs - askedMs) / 1000),
    }));
  }

  approve(ref: string, naming: Naming): Member {
    const request = pick(this.#live(), ref);
    if (request) return this.#enrol(request, naming);
    throw new MoteError("not_found", `No node "${plain(ref)}" is waiting. See: mote nodes pending`);
  }

  /** The request, if there was one. */
  turnDown(ref: string): Pick<Member, "id" | "name"> | undefined {
    const request = pick(this.#live(), ref);
    if (request) this.#requests.delete(request.requestId);
    return request;
  }

  #redeem(applicant: Applicant, spend: () => void): Member {
    try {
      const member = this.#enrol({ ...applicant, tokenHash: tokenHashOf(applicant) });
      spend();
      return member;
    } catch (error) {
      throw refusal("UNAVAILABLE", "PAIRING_FAILED", messageOf(error), TRY_AGAIN);
    }
  }

  #enrol(node: Member & { tokenHash?: string }, naming?: Naming): Member {
    const member = this.roster.add(node, naming);
    for (const { id, requestId } of this.#requests.values()) if (id === member.id) this.#requests.delete(requestId);
    return member;
  }

  #keepWaiting(applicant: Applicant, aboutToken: string): Refusal {
    const { id, name, dialect, address, platform } = applicant;
    const tokenHash = tokenHashOf(applicant);
    // Anyone can claim an unsigned node's id. With another token that makes another request, and leaves this one alone.
    const requestId = (dialect === "openvela" ? sha256(tokenHash ?? id) : id).slice(0, 16);
    const advice = `On the hub, run: mote nodes approve ${requestId}`;
    if (!this.#requests.delete(requestId) && this.#lines.take(requestId)) {
      this.parts.log.info(`hub: ${name} at ${address} asks to be paired.${aboutToken} ${advice}`);
    }
    const live = this.#live();
    if (live.length >= REQUESTS_MAX) this.#requests.delete(firstToGo(live)?.requestId ?? "");
    const commands = applicant.commands.slice(0, COMMANDS_SHOWN_MAX);
    const askedMs = this.parts.clock.uptimeMs();
    this.#requests.set(requestId, { requestId, id, name, dialect, address, platform, commands, askedMs, tokenHash });
    const details = { requestId, reason: "not-paired", ...TRY_AGAIN };
    return refusal("NOT_PAIRED", "PAIRING_REQUIRED", `This node is not paired.${aboutToken} ${advice}`, details);
  }

  #live(): Request[] {
    const oldestMs = this.parts.clock.uptimeMs() - REQUEST_LASTS_MS;
    for (const { requestId, askedMs } of this.#requests.values())
      if (askedMs < oldestMs) this.#requests.delete(requestId);
    return [...this.#requests.values()];
  }
}
