import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { isRecord, parseJson } from "../../kernel/json.js";
import { Link } from "../link.js";
import type { MeshParts } from "../parts.js";
import { CLOSE, plain, Refusal } from "../protocol.js";
import type { Wire } from "../wire.js";
import { type Applicant, readApplicant } from "./handshake.js";
import { firstToGo, Quota } from "./limits.js";
import { lie, type NodePeer } from "./peer.js";

const HANDSHAKE_WAIT_MS = 10_000;
const STRANGER_BYTES_MAX = 64 * 1024;
const STRANGERS_SPARE = 64;
const TOO_MUCH = "it sent an oversized frame before it was let in";

interface Admission {
  /** How many nodes could yet connect. After a restart they all come at once, perhaps from one address. */
  vacancies(): number;
  /** Makes a peer of the applicant, or throws the refusal. */
  admit(applicant: Applicant, link: Link): { peer: NodePeer; hello: object };
}

interface Stranger {
  link: Link;
  address: string;
  bytes: number;
}

/** The connections that have not been let in. Each may send one small frame, soon, and that must be `connect`. */
export class Lobby {
  readonly #strangers = new Map<Wire, Stranger>();
  readonly #lines: Quota;

  constructor(
    private readonly parts: Pick<MeshParts, "clock" | "config" | "log">,
    private readonly admission: Admission,
  ) {
    this.#lines = new Quota(parts.clock, { each: 1, all: 30 });
  }

  enter(wire: Wire, address: string): void {
    const { clock, config } = this.parts;
    const nonce = randomUUID();
    let peer: NodePeer | undefined;
    let isPending = false;
    const link = new Link(wire, { clock, police: (text) => (peer ? peer.police(text) : policeStranger(text)) });
    const disarm = clock.after(HANDSHAKE_WAIT_MS, () => link.cut("it did not answer the challenge in time"));
    const leave = (): void => {
      disarm();
      this.#strangers.delete(wire);
    };
    const stopWatching = link.onEnd((reason) => {
      leave();
      if (!isPending && link.cutWith !== undefined && link.cutWith !== CLOSE.goingAway) this.#tell(address, reason);
    });
    link.on("connect", z.unknown(), (params) => {
      if (peer) throw lie("it sent a second connect");
      try {
        const admitted = this.admission.admit(readApplicant(params, nonce, address, config.HUB_UNSIGNED), link);
        peer = admitted.peer;
        stopWatching();
        leave();
        return admitted.hello;
      } catch (error) {
        isPending = error instanceof Refusal && error.fault.details?.code === "PAIRING_REQUIRED";
        throw error;
      }
    });
    this.#makeRoom();
    this.#strangers.set(wire, { link, address, bytes: 0 });
    link.emit("connect.challenge", { nonce, ts: clock.now() });
  }

  /** Counts bytes as they arrive, so that a large frame is never gathered. False once the wire has left the lobby. */
  meter(wire: Wire, bytes: number): boolean {
    const stranger = this.#strangers.get(wire);
    if (!stranger) return false;
    stranger.bytes += bytes;
    if (stranger.bytes > STRANGER_BYTES_MAX) stranger.link.cut(TOO_MUCH, CLOSE.tooBig);
    return true;
  }

  clear(reason: string): void {
    for (const { link } of this.#strangers.values()) link.cut(reason, CLOSE.goingAway);
  }

  /** Turning the newest away would let idle connections lock every node out. */
  #makeRoom(): void {
    if (this.#strangers.size < STRANGERS_SPARE + this.admission.vacancies()) return;
    firstToGo(this.#strangers.values())?.link.cut("too many connections were waiting", CLOSE.silent);
  }

  #tell(address: string, reason: string): void {
    const line = `hub: turned away ${address}: ${plain(reason, 200).replace(/\.$/, "")}.`;
    if (this.#lines.take(line)) this.parts.log.warn(line);
  }
}

function policeStranger(text: string): string | undefined {
  if (text === "") return undefined;
  if (Buffer.byteLength(text) > STRANGER_BYTES_MAX) return TOO_MUCH;
  const frame = parseJson(text);
  if (isRecord(frame) && frame.type === "req" && frame.method === "connect") return undefined;
  return "its first frame was not a node's connect, and chat needs the header Authorization: Bearer";
}
