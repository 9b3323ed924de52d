import * as z from "zod/mini";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import type { HttpPort } from "../../kernel/net/http-port.js";
import type { Link } from "../link.js";
import type { HubUnit, Member, MeshParts, Peer } from "../parts.js";
import { CLOSE, plain } from "../protocol.js";
import type { Wire } from "../wire.js";
import { Attendance, type Sighting } from "./attendance.js";
import { door } from "./door.js";
import { type Applicant, helloOk, refusal } from "./handshake.js";
import { Lobby } from "./lobby.js";
import { pick } from "./names.js";
import { Pairing, type PendingNode } from "./pairing.js";
import { NodePeer } from "./peer.js";
import { type Naming, Roster } from "./roster.js";

const UNSIGNED_CHECK_MS = 500;
const STOPPING = "the hub is stopping";
/** OpenClaw's node sends these, and wants only a yes. A unit that has a use for one takes it over. */
const NODDED_AT = ["node.runnerInventory.update", "node.skills.update", "node.pluginTools.update"];

const anything = z.unknown();
const clockEventSchema = z.object({ event: z.literal("mote.clock"), payloadJSON: z.string() });
const clockSchema = z.object({ now: z.number() });

type ListedNode = Member & Partial<Sighting> & { online: boolean; commands: readonly string[] };

/** The members of a hub, and the connections of those that are here. */
export class Hub {
  readonly #roster: Roster;
  readonly #pairing: Pairing;
  readonly #lobby: Lobby;
  readonly #peers = new Map<string, NodePeer>();
  /** The same, by name, which spares a call the search of every member. */
  readonly #named = new Map<string, NodePeer>();
  readonly #attendance = new Map<string, Attendance>();
  #units: HubUnit[] = [];

  constructor(private readonly parts: Pick<MeshParts, "config" | "clock" | "log" | "folder">) {
    this.#roster = new Roster(parts);
    this.#pairing = new Pairing(parts, this.#roster);
    this.#lobby = new Lobby(parts, {
      vacancies: () => Math.max(0, parts.config.HUB_NODES_MAX - this.#peers.size),
      admit: (applicant, link) => this.#admit(applicant, link),
    });
  }

  start(units: HubUnit[]): void {
    this.#units = units;
  }

  listen(http: HttpPort): () => void {
    return http.onStranger(door(this.#lobby));
  }

  accept(wire: Wire, address: string): void {
    this.#lobby.enter(wire, address);
  }

  stop(): void {
    this.#lobby.clear(STOPPING);
    for (const id of this.#peers.keys()) this.#dismiss(id, STOPPING, CLOSE.goingAway);
    for (const unit of this.#units.splice(0)) unit.stop?.();
  }

  members(): Member[] {
    return this.#roster.members();
  }

  peer(idOrName: string): Peer | undefined {
    return this.#peers.get(idOrName) ?? this.#named.get(idOrName);
  }

  find(ref: string): Member {
    const member = pick(this.members(), ref);
    if (member) return member;
    throw new MoteError("not_found", `No node "${plain(ref)}" is paired. See: mote nodes list`);
  }

  list(): ListedNode[] {
    return this.members().map((member) => {
      const peer = this.#peers.get(member.id);
      const sighting = this.#attendance.get(member.id)?.sighting;
      const commands = (peer ?? sighting)?.commands ?? [];
      return { ...member, ...peer?.member, online: peer !== undefined, ...sighting, commands };
    });
  }

  pending(): PendingNode[] {
    return this.#pairing.pending();
  }

  approve(ref: string, naming: Naming = {}): Member {
    return this.#pairing.approve(ref, naming);
  }

  newCode(): { code: string; lastsS: number } {
    return this.#pairing.codes.make();
  }

  /** Unpairs a member or, if there is none by that name, turns down a request. */
  revoke(ref: string): { id: string; name: string; wasPaired: boolean } {
    const request = pick(this.members(), ref) ? undefined : this.#pairing.turnDown(ref);
    if (request) return { id: request.id, name: request.name, wasPaired: false };
    const member = this.find(ref);
    try {
      this.#roster.remove(member);
    } finally {
      // Even a full disk does not keep it connected.
      this.#dismiss(member.id, "its pairing was revoked");
    }
    this.#pairing.codes.bar(member.id);
    this.#attendance.delete(member.id);
    for (const unit of this.#units) unit.forget?.(member);
    return { id: member.id, name: member.name, wasPaired: true };
  }

  #admit(applicant: Applicant, link: Link): { peer: NodePeer; hello: object } {
    const { clock, config } = this.parts;
    const member = { ...this.#pairing.admit(applicant), dialect: applicant.dialect };
    const attendance = this.#attendance.get(member.id) ?? new Attendance(this.parts, member);
    this.#attendance.set(member.id, attendance);
    attendance.checkWelcome();
    this.#dismiss(member.id, "a newer connection of the same node replaced this one");
    const peer = new NodePeer(member, link, applicant, clock);
    this.#peers.set(member.id, peer);
    this.#named.set(member.name, peer);
    attendance.came(applicant);
    link.onEnd(() => {
      this.#named.delete(member.name);
      const wasDismissed = !this.#peers.delete(member.id);
      attendance.went(link, wasDismissed);
    });
    link.on("node.event", anything, (event) => {
      const time = clockSchema.safeParse(parseJson(clockEventSchema.safeParse(event).data?.payloadJSON ?? "")).data;
      if (time) attendance.toldTime(time.now);
    });
    for (const method of NODDED_AT) link.on(method, anything, nod);
    this.#introduce(peer);
    if (member.dialect === "openvela") this.#watchUnsigned(peer);
    const tickMs = config.HUB_TICK_S * 1000;
    link.beat(tickMs, () => link.emit("tick", { ts: clock.now() }));
    return { peer, hello: helloOk(applicant, peer.connId, tickMs, link.served()) };
  }

  #introduce(peer: NodePeer): void {
    try {
      for (const unit of this.#units) unit.join(peer);
    } catch (error) {
      throw refusal("UNAVAILABLE", "HUB_FAULT", `The hub could not take this node: ${messageOf(error)}`);
    }
  }

  /** Nothing announces a change of settings. */
  #watchUnsigned({ member, link }: NodePeer): void {
    const { clock, config } = this.parts;
    const look = (): void => {
      if (config.HUB_UNSIGNED) disarm = clock.after(UNSIGNED_CHECK_MS, look);
      else this.#dismiss(member.id, "HUB_UNSIGNED was turned off");
    };
    let disarm = clock.after(UNSIGNED_CHECK_MS, look);
    link.onEnd(() => disarm());
  }

  /** Ends a connection for a reason of the hub's own, which is not held against the node. */
  #dismiss(id: string, reason: string, code?: number): void {
    const peer = this.#peers.get(id);
    this.#peers.delete(id);
    peer?.link.cut(reason, code);
  }
}

function nod(): void {}
