import { listOf } from "../../kernel/text.js";
import type { Link } from "../link.js";
import type { Member, MeshParts } from "../parts.js";
import { CLOSE, plain } from "../protocol.js";
import { type Applicant, refusal } from "./handshake.js";
import { Quota } from "./limits.js";
import { TRY_AGAIN } from "./pairing.js";

const SKEW_TOLD_MS = 60_000;
const COOL_OFF_MS = 15_000;
const OFFENCES: unknown[] = [CLOSE.protocol, CLOSE.policy, CLOSE.tooBig];

/** What is known of a node that has been here since the hub started. */
export interface Sighting {
  address: string;
  platform: string;
  commands: readonly string[];
  /** When it came or, if it has gone, when it went. */
  sinceMs: number;
  /** How far its clock is ahead of the hub's. */
  skewS?: number;
  leftBecause?: string;
}

/** Keeps track of one member's coming and going, and tells the log as much as it needs. */
export class Attendance {
  sighting: Sighting | undefined;
  readonly #lines: Quota;
  readonly #pardons: Quota;
  #coolUntilMs = 0;
  #hasToldSkew = false;

  constructor(
    private readonly parts: Pick<MeshParts, "clock" | "log">,
    private readonly member: Member,
  ) {
    this.#lines = new Quota(parts.clock, { each: 4, all: 16 });
    this.#pardons = new Quota(parts.clock, { each: 2, all: 2 });
  }

  /** Throws the refusal while it is cooling off. Only this node is: others may share its address. */
  checkWelcome(): void {
    const retryAfterMs = Math.ceil(this.#coolUntilMs - this.parts.clock.uptimeMs());
    if (retryAfterMs <= 0) return;
    const message = `${this.member.name} was cut off again and again, and must wait up to ${COOL_OFF_MS / 1000} s.`;
    throw refusal("UNAVAILABLE", "COOLING_OFF", message, { ...TRY_AGAIN, retryAfterMs });
  }

  came({ address, platform, commands, signedAt }: Applicant): void {
    const known = this.sighting?.commands ?? commands;
    const added = commands.filter((command) => !known.includes(command));
    this.sighting = { address, platform, commands, sinceMs: this.parts.clock.now() };
    const news = added.length > 0 ? `, and now also offers ${plain(listOf(added), 200)}` : "";
    this.#tell("info", "came", `joined from ${address}${news}.`);
    if (signedAt !== undefined) this.toldTime(signedAt);
  }

  toldTime(wallMs: number): void {
    const skewMs = wallMs - this.parts.clock.now();
    const skewS = Math.round(skewMs / 1000) || 0;
    if (this.sighting) this.sighting.skewS = skewS;
    if (this.#hasToldSkew || Math.abs(skewMs) < SKEW_TOLD_MS) return;
    this.#hasToldSkew = true;
    const skew = `${Math.abs(skewS)} s ${skewS < 0 ? "behind" : "ahead of"} the hub's`;
    this.#tell("warn", "skew", `has a clock skew: its clock is ${skew}. Calls work, but set the one that is wrong.`);
  }

  /** `isBlameless` says that the hub had a reason of its own. */
  went(link: Link, isBlameless: boolean): void {
    const { clock } = this.parts;
    const leftBecause = plain(link.endedBecause ?? "", 200).replace(/\.$/, "");
    if (this.sighting) Object.assign(this.sighting, { sinceMs: clock.now(), leftBecause });
    if (isBlameless || link.cutWith === undefined) return void this.#tell("info", "went", `left: ${leftBecause}.`);
    if (OFFENCES.includes(link.cutWith) && !this.#pardons.take("")) this.#coolUntilMs = clock.uptimeMs() + COOL_OFF_MS;
    this.#tell("warn", "cut", `was cut off: ${leftBecause}.`);
  }

  #tell(level: "info" | "warn", kind: string, text: string): void {
    if (this.#lines.take(kind)) this.parts.log[level](`hub: ${this.member.name} ${text}`);
  }
}
