import { randomBytes } from "node:crypto";
import * as z from "zod/mini";
import { clamp } from "../../kernel/bounds.js";
import type { Cancel, Clock } from "../../kernel/clock.js";
import { sha256 } from "../identity.js";
import { FRAME_BYTES_MAX, type Link } from "../link.js";
import type { InvokeOptions, Member, Peer } from "../parts.js";
import { CLOSE, invokeResultSchema, plain, type Receipt, Refusal } from "../protocol.js";
import type { Applicant } from "./handshake.js";
import { Allowance } from "./limits.js";
import { type InvokeResult, receiptOf } from "./receipt.js";

const CALLS_MAX = 64;
const CALL_WAIT_MS = { usual: 30_000, max: 3_600_000 };
/** Deadlines that pass one after the other with no result at all, not even a late one. */
const STALLS_MAX = 3;
const STALLED = `it stalled, and answered none of its last ${STALLS_MAX} calls`;
/** A shorter deadline leaves a slow node too little time to answer a ping. */
const PROBED_MS_MIN = 5000;
const KEY_CHARS_MAX = 128;
const OPENVELA_BYTES_MAX = 8191;
/** The bursts have room for a description of every device at once, and for several utterances. */
const FRAMES = { burst: 2000, perS: 200 };
const BYTES = { burst: 8 * 1024 * 1024, perS: 1024 * 1024 };
/** What the hub asked for is no flood: a result, and the changes of state that came with it. */
const FRAMES_PER_RESULT = 4;

const resultSchema = z.extend(invokeResultSchema, { nodeId: z.nullish(z.string()) });

export const lie = (what: string): Refusal => new Refusal({ code: "INVALID_REQUEST", message: what }, CLOSE.policy);

/** A member's connection: the calls that go out on it, and the limits on what comes in. */
export class NodePeer implements Peer {
  readonly connId = randomBytes(6).toString("hex");
  commands: readonly string[];
  readonly #nodeId: string;
  /** Starts the id of every call to this node, so that a late result is told from a lie without a list of old calls. */
  readonly #mark: string;
  readonly #calls = new Map<string, (receipt: Receipt) => void>();
  readonly #frames: Allowance;
  readonly #bytes: Allowance;
  #lastBytes = 0;
  #serial = 0;
  #stalls = 0;

  constructor(
    readonly member: Member,
    readonly link: Link,
    applicant: Applicant,
    private readonly clock: Clock,
  ) {
    this.commands = applicant.commands;
    this.#nodeId = applicant.nodeId;
    this.#mark = `${sha256(member.id).slice(0, 8)}-`;
    this.#frames = new Allowance(clock, FRAMES);
    this.#bytes = new Allowance(clock, BYTES);
    link.peerBytesMax = member.dialect === "openvela" ? OPENVELA_BYTES_MAX : FRAME_BYTES_MAX;
    link.on("node.invoke.result", resultSchema, (result) => this.#take(result));
    link.onEnd((reason) => {
      for (const end of this.#calls.values()) end(this.#unknown(`was lost (${plain(reason, 160)})`));
    });
  }

  /** A reason to cut the link for this frame, if there is one. */
  police(text: string): string | undefined {
    this.#lastBytes = Buffer.byteLength(text);
    if (this.#lastBytes > FRAME_BYTES_MAX) return "it sent an oversized frame";
    if (!this.#frames.spend(1)) return `it flooded the hub with over ${FRAMES.perS} frames a second`;
    return this.#bytes.spend(this.#lastBytes) ? undefined : "it flooded the hub with over 1 MB a second";
  }

  invoke(command: string, params: unknown, options: InvokeOptions = {}): Promise<Receipt> {
    const { signal, key } = options;
    const obstacle = this.#obstacle(command, signal);
    if (obstacle) return Promise.resolve(obstacle);
    const id = `${this.#mark}${this.connId}-${++this.#serial}`;
    const nodeId = this.#nodeId;
    const timeoutMs = Math.ceil(clamp(options.timeoutMs || CALL_WAIT_MS.usual, 1, CALL_WAIT_MS.max));
    const idempotencyKey = key && key.length > KEY_CHARS_MAX ? sha256(key) : key || id;
    const stalls = this.#stalls;
    return new Promise((resolve) => {
      const end = (receipt: Receipt): void => {
        this.#calls.delete(id);
        disarm();
        unprobe();
        signal?.removeEventListener("abort", abort);
        resolve(receipt);
      };
      const giveUp = (what: string): void => {
        end(this.#unknown(what));
        this.link.emit("node.invoke.cancel", { invokeId: id, nodeId });
      };
      const expire = (when: string): void => {
        giveUp(`did not answer in ${when}`);
        if (this.#stalls === stalls && ++this.#stalls >= STALLS_MAX) this.link.cut(STALLED, CLOSE.silent);
      };
      const abort = (): void =>
        signal?.reason?.code === "timeout" ? expire("time") : giveUp("had not answered when the call was cancelled");
      const disarm = this.clock.after(timeoutMs, () => expire(`${timeoutMs / 1000} s`));
      const unprobe = this.#probeBefore(timeoutMs);
      signal?.addEventListener("abort", abort);
      this.#calls.set(id, end);
      const request = { id, nodeId, command, paramsJSON: JSON.stringify(params ?? {}), timeoutMs, idempotencyKey };
      if (this.link.emit("node.invoke.request", request)) return;
      const text = `${this.member.name} reads ${this.link.peerBytesMax} bytes at most. Send shorter arguments.`;
      end({ outcome: "refused", text });
    });
  }

  /** A silent link is cut before the call is given up, or the call could still arrive ahead of its cancel. */
  #probeBefore(deadlineMs: number): Cancel {
    if (deadlineMs < PROBED_MS_MIN || this.member.dialect === "openvela") return () => {};
    let cancel = this.clock.after(0.2 * deadlineMs, () => {
      cancel = this.link.probe(0.7 * deadlineMs);
    });
    return () => cancel();
  }

  #obstacle(command: string, signal: AbortSignal | undefined): Receipt | undefined {
    const { name } = this.member;
    if (this.link.endedBecause) return { outcome: "failed", text: `${name} is offline, so nothing was sent.` };
    if (signal?.aborted) return { outcome: "refused", text: "The call was cancelled before it was sent." };
    if (!this.commands.includes(command)) {
      return { outcome: "refused", text: `${name} does not offer ${plain(command)}. See: mote nodes list` };
    }
    if (this.#calls.size < CALLS_MAX) return undefined;
    return { outcome: "refused", text: `${name} is busy with ${CALLS_MAX} calls. Try again when they have ended.` };
  }

  #unknown(what: string): Receipt {
    return { outcome: "unknown", text: `${this.member.name} ${what}, so it is unknown whether the call ran.` };
  }

  #take({ nodeId, ...result }: InvokeResult & { nodeId?: string | null }): void {
    if (nodeId && nodeId !== this.#nodeId) throw lie("it sent a result under another node's id");
    this.#stalls = 0;
    const end = this.#calls.get(result.id);
    if (end) {
      this.#frames.grant(FRAMES_PER_RESULT);
      this.#bytes.grant(this.#lastBytes);
      end(receiptOf(result, this.member.dialect));
    } else if (!this.#mayHaveAsked(result.id)) throw lie("it sent a result for a call that was never made");
  }

  /** A result that is late, repeated, or meant for an earlier connection is dropped, and no offence. */
  #mayHaveAsked(id: string): boolean {
    const [, connId, serial] = id.split("-");
    return id.startsWith(this.#mark) && (connId !== this.connId || Number(serial) <= this.#serial);
  }
}
