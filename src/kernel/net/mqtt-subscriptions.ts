import type { Clock } from "../clock.js";
import { messageOf } from "../errors.js";
import type { Log } from "../log.js";
import type { MqttMessage, SubscribeOptions } from "./mqtt.js";
import type { Connection } from "./mqtt-connection.js";
import { CopyFilter } from "./mqtt-copies.js";
import { Echoes } from "./mqtt-echoes.js";
import { FilterIndex } from "./mqtt-index.js";
import { covers } from "./topics.js";

const BATCH_FILTERS_MAX = 100;
/** The most that a SUBSCRIBE packet adds to its filters: once, and for each. */
const [PACKET_EXTRA_BYTES, FILTER_EXTRA_BYTES] = [13, 3];
/** Exact topics cannot overlap each other, so they share an identifier, and with it a SUBSCRIBE packet. */
const EXACT_ID = 1;
const ID_MAX = 268_435_455;
/** Leaving a filter that was never joined is a round trip with no effect. */
const BARRIER_FILTER = "mote/barrier";
/** No packet marks the end of retained messages, and some brokers answer other packets in between them. */
const QUIET_ROUND_TRIPS = 3;
const SETTLE_WAIT_MS = 5000;

export type Listener = (message: MqttMessage) => void;

interface Member extends SubscribeOptions {
  listener: Listener;
  /** The last round of subscribing that it was new in. Retained messages are meant for the newcomers. */
  round: number;
}

interface Subscription {
  filter: string;
  id: number;
  members: Member[];
  /** Undefined until the broker has answered. */
  granted?: boolean;
  heard?: boolean;
}

/** What one connection has been told, and has still to say. */
interface Session {
  connection: Connection;
  copies: CopyFilter;
  echoes: Echoes;
  unanswered: Set<Promise<void>>;
  /** Counts subscriptions and retained messages. */
  activity: number;
  settling?: Promise<void>;
}

/** Keeps the broker's subscriptions in step with the listeners, and hands each message to the right ones. */
export class Subscriptions {
  readonly #byFilter = new Map<string, Subscription>();
  readonly #index = new FilterIndex<Subscription>();
  /** Filters to join or leave in the next batch. */
  readonly #changed = new Set<string>();
  #session: Session | undefined;
  #lastId = EXACT_ID;
  #round = 0;

  constructor(
    private readonly clock: Clock,
    private readonly log: Log,
    private readonly onDenied: (filter: string) => void,
  ) {}

  add(filter: string, listener: Listener, options?: SubscribeOptions): () => void {
    const subscription = this.#byFilter.get(filter) ?? this.#create(filter);
    const member: Member = { ...options, listener, round: this.#round };
    subscription.members = [...subscription.members, member];
    // Subscribing again is how a second listener gets the retained messages.
    this.#change(filter);
    return () => {
      if (!subscription.members.includes(member)) return;
      subscription.members = subscription.members.filter((other) => other !== member);
      if (subscription.members.length > 0) return;
      this.#byFilter.delete(filter);
      this.#index.delete(subscription);
      this.#change(filter);
    };
  }

  attach(connection: Connection): void {
    this.#session = {
      connection,
      copies: new CopyFilter(this.clock),
      echoes: new Echoes(this.clock),
      unanswered: new Set(),
      activity: 0,
    };
    for (const subscription of this.#byFilter.values()) {
      subscription.granted = undefined;
      for (const member of subscription.members) member.round = this.#round;
      this.#changed.add(subscription.filter);
    }
    this.#flush();
  }

  detach(): void {
    this.#session = undefined;
    this.#changed.clear();
  }

  settled(): Promise<void> {
    this.#flush();
    const settling = this.#session?.settling;
    if (!settling) return Promise.resolve();
    return new Promise((resolve) => {
      const disarm = this.clock.after(SETTLE_WAIT_MS, resolve);
      void settling.then(disarm).then(resolve);
    });
  }

  /** Resolves once the broker has dealt with all that was sent before, or the connection has ended. */
  async roundTrip(): Promise<void> {
    this.#flush();
    if (this.#session?.connection.open) await this.#session.connection.unsubscribe([BARRIER_FILTER]);
  }

  denied(): string[] {
    return [...this.#byFilter.values()].filter(({ granted }) => granted === false).map(({ filter }) => filter);
  }

  /** Whether a message has ever come for a subscription that lies within `filter`. */
  hasHeard(filter: string): boolean {
    return [...this.#byFilter.values()].some((each) => each.heard && covers(filter, each.filter));
  }

  beforePublish(topic: string, payload: string | Buffer): void {
    // Whoever subscribes and then publishes must hear the answer.
    this.#flush();
    if (this.#index.match(topic).some(({ members }) => members.some(({ noLocal }) => noLocal))) {
      this.#session?.echoes.expect(topic, payload);
    }
  }

  dispatch(message: MqttMessage, ids: number[] | undefined): void {
    const session = this.#session;
    if (!session) return;
    const matches = this.#index.match(message.topic);
    const addressed = ids ? matches.filter(({ id }) => ids.includes(id)) : matches;
    for (const subscription of addressed) subscription.heard = true;
    let members = addressed.flatMap((subscription) => subscription.members);
    if (message.retained) {
      session.activity++;
      // An old listener may have seen newer state since, which a replay for someone else must not roll back.
      const newcomers = members.filter(({ round }) => round === this.#round);
      if (newcomers.length > 0) members = newcomers;
    } else {
      if (!ids && session.copies.isCopy(message, matches.filter(({ granted }) => granted).length)) return;
      if (matches.length > addressed.length) members = members.filter((one) => isFirstCopy(one, matches, addressed));
      const others = members.filter(({ noLocal }) => !noLocal);
      if (others.length < members.length && session.echoes.take(message)) members = others;
    }
    for (const listener of new Set(members.map((member) => member.listener))) {
      this.#contain(message.topic, () => listener(message));
    }
  }

  #create(filter: string): Subscription {
    const exact = !/[+#]|^\$share\//.test(filter);
    if (!exact) this.#lastId = this.#lastId < ID_MAX ? this.#lastId + 1 : EXACT_ID + 1;
    const subscription: Subscription = { filter, id: exact ? EXACT_ID : this.#lastId, members: [] };
    this.#byFilter.set(filter, subscription);
    this.#index.add(subscription);
    return subscription;
  }

  #change(filter: string): void {
    if (!this.#session) return;
    if (this.#changed.size === 0) queueMicrotask(() => this.#flush());
    this.#changed.add(filter);
  }

  /** Sends the changes that are waiting for their batch. */
  #flush(): void {
    const session = this.#session;
    if (this.#changed.size === 0 || !session?.connection.open) return;
    const left: string[] = [];
    const groups = new Map<string, { qos: 0 | 1; id: number; joined: Subscription[] }>();
    for (const filter of this.#changed) {
      const subscription = this.#byFilter.get(filter);
      if (!subscription) {
        left.push(filter);
        continue;
      }
      const { id, members } = subscription;
      const qos = members.some((member) => member.qos === 1) ? 1 : 0;
      const group = groups.get(`${qos} ${id}`) ?? { qos, id, joined: [] };
      groups.set(`${qos} ${id}`, group);
      group.joined.push(subscription);
    }
    this.#changed.clear();
    const { packetBytesMax } = session.connection;
    for (const batch of batches(left, String, packetBytesMax)) void session.connection.unsubscribe(batch);
    for (const { qos, id, joined } of groups.values()) {
      for (const batch of batches(joined, ({ filter }) => filter, packetBytesMax)) this.#join(session, batch, qos, id);
    }
  }

  #join(session: Session, batch: Subscription[], qos: 0 | 1, id: number): void {
    const filters = batch.map(({ filter }) => filter);
    const answered: Promise<void> = session.connection.subscribe(filters, qos, id).then((grants) => {
      session.unanswered.delete(answered);
      if (!grants || !session.connection.open) return;
      for (const [n, subscription] of batch.entries()) {
        const granted = grants[n] === true;
        subscription.granted = granted;
        if (!granted) this.onDenied(subscription.filter);
        for (const { onAnswer } of subscription.members) this.#contain(subscription.filter, () => onAnswer?.(granted));
      }
    });
    session.unanswered.add(answered);
    session.activity++;
    session.settling ??= this.#settle(session);
  }

  async #settle(session: Session): Promise<void> {
    const { connection, unanswered } = session;
    for (let quiet = 0; quiet < QUIET_ROUND_TRIPS; ) {
      await Promise.all(unanswered);
      if (!connection.open) return;
      const before = session.activity;
      await connection.unsubscribe([BARRIER_FILTER]);
      quiet = session.activity === before && this.#changed.size === 0 ? quiet + 1 : 0;
    }
    session.settling = undefined;
    if (session === this.#session) this.#round++;
  }

  #contain(topic: string, call: () => void): void {
    try {
      call();
    } catch (error) {
      this.log.error(`mqtt: a listener on ${topic} failed: ${messageOf(error)}`);
    }
  }
}

/** A listener that is on several matching filters takes only the copy for the first of them. */
function isFirstCopy({ listener }: Member, all: readonly Subscription[], these: readonly Subscription[]): boolean {
  const first = all.find(({ granted, members }) => granted && members.some((member) => member.listener === listener));
  return first === undefined || these.includes(first);
}

function* batches<T>(items: T[], filterOf: (item: T) => string, packetBytesMax: number): Generator<T[]> {
  const longest = items.reduce((most, item) => Math.max(most, Buffer.byteLength(filterOf(item))), 0);
  const fitting = Math.floor((packetBytesMax - PACKET_EXTRA_BYTES) / (longest + FILTER_EXTRA_BYTES));
  const size = Math.max(1, Math.min(fitting, BATCH_FILTERS_MAX));
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}
