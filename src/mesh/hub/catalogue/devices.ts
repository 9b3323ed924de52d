import { isDeepStrictEqual } from "node:util";
import { LostReply } from "../../../home/control.js";
import { type Command, type DeviceSpec, LENT, type State } from "../../../home/device.js";
import { fold, hasPhrase } from "../../../home/names.js";
import { lentId } from "../../../home/namesakes.js";
import { DEVICE_SET } from "../../../home/select.js";
import { MoteError } from "../../../kernel/errors.js";
import {
  DEVICES_MAX,
  type Description,
  HEED,
  NEWS,
  type News,
  newsSchema,
  REFRESH,
  type Reading,
  STATE_PARTS,
} from "../../lent-devices.js";
import type { Member, MeshParts, Peer } from "../../parts.js";
import { plain } from "../../protocol.js";
import { Turns } from "../../turns.js";
import { Allowance } from "../limits.js";

/** Fewer than a link has room for, so that "everything off" takes turns and is not refused. */
const SENDING_MAX = 32;
const REFRESHES = { burst: 100, perS: 40 };
const REFRESH_WAIT_MS = 5000;
/** On top of the wait for a device, which the node does before it answers. */
const REPLY_WAIT_MS = 8000;
const WORDS_CHARS_MAX = 300;
/** Lists are the only large state. */
const LISTS_MAX = 8;

interface Lent {
  description: Description;
  /** Of the last command on this link. */
  serial: number;
  /** The state as the node last gave it. */
  state: State;
}

export const offline = ({ name }: Member): string => `The node ${name} is offline.`;

/** One node's devices in the hub's home. */
export class NodeDevices {
  /** By the node's own id for each. */
  readonly #lent = new Map<string, Lent>();
  /** The ids that it has listed on this link. It can describe no others, which bounds their number. */
  #listed = new Set<string>();
  #peer: Peer | undefined;
  #serial = 0;
  /** No more can wait than the commands of the turns that are running. */
  readonly #sending = new Turns(SENDING_MAX);
  readonly #refreshes: Allowance;

  constructor(
    private readonly parts: Pick<MeshParts, "config" | "clock" | "home">,
    private member: Member,
    known: readonly Description[],
    private readonly onChange: () => void,
  ) {
    this.#refreshes = new Allowance(parts.clock, REFRESHES);
    for (const description of known) this.#put(description);
    this.#leave();
  }

  get descriptions(): Description[] {
    return [...this.#lent.values()].map(({ description }) => description);
  }

  join(peer: Peer): void {
    const hasMoved = peer.member.area !== this.member.area;
    this.member = peer.member;
    this.#leave();
    if (hasMoved) for (const description of this.descriptions) this.#put(description);
    if (peer.member.dialect !== "mote") return void this.#keep([]);
    this.#peer = peer;
    peer.link.on(NEWS, newsSchema, (news) => this.#peer === peer && this.#hear(news));
    peer.link.onEnd(() => this.#peer === peer && this.#leave());
  }

  forget(): void {
    this.#peer = undefined;
    this.#keep([]);
  }

  #idOf(id: string): string {
    return lentId(this.member.name, id);
  }

  #leave(): void {
    this.#peer = undefined;
    this.#listed.clear();
    for (const [id, lent] of this.#lent) {
      lent.serial = 0;
      this.parts.home.setAvailable(this.#idOf(id), false, offline(this.member));
    }
  }

  #hear({ ids, isPartial, described, readings }: News): void {
    if (ids) this.#keep(ids, isPartial);
    for (const description of described) {
      const { id } = description;
      if (!this.#listed.has(id) || isDeepStrictEqual(description, this.#lent.get(id)?.description)) continue;
      if (this.#put(description)) this.onChange();
    }
    for (const reading of readings) this.#read(reading);
  }

  /** What a partial list leaves out is out of reach, and stays for as long as there is room. */
  #keep(ids: readonly string[], isPartial = false): void {
    const { home } = this.parts;
    const before = this.#listed;
    this.#listed = new Set(ids);
    let room = isPartial ? DEVICES_MAX - this.#listed.size : 0;
    // Those that the home had no room for are among the listed only.
    for (const id of new Set([...this.#lent.keys(), ...before])) {
      if (this.#listed.has(id)) continue;
      if (this.#lent.has(id) && room-- > 0) {
        home.setAvailable(
          this.#idOf(id),
          false,
          `The node ${this.member.name} cannot reach it. Run mote doctor there.`,
        );
      } else {
        home.remove(this.#idOf(id));
        if (this.#lent.delete(id)) this.onChange();
      }
    }
  }

  #put(description: Description): boolean {
    const { id, kind } = description;
    const known = this.#lent.get(id);
    const isNewList = kind === "todo" && known?.description.kind !== kind;
    if (isNewList && this.descriptions.filter((other) => other.kind === kind).length >= LISTS_MAX) return false;
    if (!this.parts.home.put(this.#specOf(description))) return false;
    this.#lent.set(id, { serial: 0, state: {}, ...known, description });
    return true;
  }

  #specOf({ refreshes, nodeArea, ...description }: Description): DeviceSpec {
    const { id, name, aliases = [], members, area = this.member.area ?? nodeArea ?? this.member.name } = description;
    const node = fold(this.member.name);
    // "The shed fan" is the fan of the node shed, whichever room that is in.
    const isImplied = hasPhrase(fold(name), node) || hasPhrase(fold(area), node);
    return {
      ...description,
      id: this.#idOf(id),
      source: LENT,
      area,
      aliases: isImplied ? aliases : [...aliases, `${this.member.name} ${name}`],
      members: members?.map((member) => this.#idOf(member)),
      send: (command, signal) => this.#send(id, command, signal),
      refresh: refreshes && (() => this.#refresh(id)),
    };
  }

  #read({ id, state, fresh = [], after = 0, ageMs, available, outage }: Reading): void {
    const { home } = this.parts;
    const lent = this.#lent.get(id);
    if (!lent) return;
    const ownId = this.#idOf(id);
    if (available) home.setAvailable(ownId, true);
    if (state) {
      if (lent.description.kind !== "todo") state.items = undefined;
      // A report that was already on its way when a command left says nothing of that command.
      const live = after >= lent.serial ? fresh : [];
      const stored = STATE_PARTS.filter((p) => !live.includes(p) && !isDeepStrictEqual(state[p], lent.state[p]));
      const only = (parts: readonly (keyof State)[]): State => Object.fromEntries(parts.map((p) => [p, state[p]]));
      lent.state = state;
      if (stored.length > 0 || live.length === 0) home.report(ownId, only(stored), false, ageMs);
      if (live.length > 0) home.report(ownId, only(live), true, ageMs);
    }
    if (!available) home.setAvailable(ownId, false, outage && `The node ${this.member.name} says: ${outage}`);
  }

  /** Each is answered with frames that count against the node, so a loop of questions gets the last reading. */
  async #refresh(id: string): Promise<void> {
    if (this.#refreshes.spend(1)) await this.#peer?.link.request(REFRESH, { id }, REFRESH_WAIT_MS);
  }

  /** The node's own verdict can fail a command, but only a state can confirm one. */
  async #send(id: string, { verb, value, text }: Command, signal?: AbortSignal): Promise<void> {
    const [peer, lent, { name }] = [this.#peer, this.#lent.get(id), this.member];
    if (!peer || !lent) throw new MoteError("unavailable", offline(this.member));
    const serial = ++this.#serial;
    lent.serial = serial;
    const timeoutMs = this.parts.config.CONFIRM_WAIT_MS + REPLY_WAIT_MS;
    const receipt = await this.#sending.take(() => {
      peer.link.emit(HEED, { id, serial });
      return peer.invoke(DEVICE_SET, { name: id, action: verb, value, text }, { signal, timeoutMs });
    });
    const said = plain(receipt.text, WORDS_CHARS_MAX);
    const words = said.startsWith(`${name} `) ? `The node ${said}` : `The node ${name} says: ${said}`;
    if (receipt.outcome === "unknown") throw new LostReply(words);
    if (receipt.outcome === "refused" || receipt.outcome === "failed") throw new MoteError("refused", words);
  }
}
