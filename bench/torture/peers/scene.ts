import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../../../train/random.js";
import type { TrialRun } from "../trial.js";
import type { Lamp } from "./lamps.js";
import type { Kind, PeerName, Rig } from "./rig.js";
import { type Service, until } from "./service.js";
import { type Exchange, endOf, type User } from "./user.js";

/** Before the request; in the middle of a packet or a streamed answer; between an action and its confirmation. */
export type Point = "before" | "midway" | "acted";

export interface Round {
  /** For each of the rig's peers. */
  kinds: Kind[];
  point: Point;
  /** They return while the turn may still be running. Otherwise it is once Mote has answered and owned up. */
  earlyMs?: number;
}

/** Room for a connection that is kept alive, or a file that is opened on first use. */
const DESCRIPTORS_SPARE = 2;
/** A silent broker is noticed within 30 s. */
const NOTICE_MS = 45_000;
const RETRY_MS = 250;
const TRIES = 3;

/** One request, and the commands that its lamps got. */
interface Turn {
  exchange: Exchange;
  commands: Map<Lamp, number>;
}

/** Strikes the peers of one rig in mid-turn, and judges by what the user and the lamps saw. */
export class Scene {
  /** Those whose /readyz has failed in this round. */
  readonly #wasDown = new Set<Service>();
  #where = "at the start";
  #turns = 0;
  #returns = 0;
  /** The signal races with the request. A node that stops after it has taken the call on can only go on from there. */
  #mayActLate = false;

  constructor(
    private readonly names: PeerName[],
    private readonly rig: Rig,
    private readonly user: User,
    private readonly random: Random,
    private readonly run: TrialRun,
  ) {}

  async play(rounds: Round[], restMs: number): Promise<void> {
    const { services } = this.rig;
    await this.#recover(false);
    const before = services.map((service) => [service.descriptors(), service.children().length] as const);
    for (const round of rounds) {
      if (!(await this.#strike(round))) break;
      await sleep(restMs);
    }
    this.#where = "at the end";
    for (const [n, service] of services.entries()) await this.#checkLeaks(service, ...(before[n] ?? [0, 0]));
    for (const { text, endings, late } of this.user.exchanges)
      if (late > 0) this.#fault(`${late} frames came after the end of "${text}": ${JSON.stringify(endings)}`);
  }

  /** False if Mote did not get over it. */
  async #strike(round: Round, triesLeft = TRIES): Promise<boolean> {
    const { kinds, point, earlyMs } = round;
    const struck = this.rig.peers.map((peer, n) => ({ peer, kind: kinds[n] ?? "reset" }));
    const what = struck.map(({ peer, kind }) => `${peer.name} ${kind}`).join(", ");
    this.#where = `${what}, ${point}, back ${earlyMs === undefined ? "afterwards" : `in ${earlyMs} ms`}`;
    for (const { peer, kind } of struck) await peer.prepare?.(kind);
    const stopWatching = this.#watchReadiness();
    let isArmed = true;
    this.#mayActLate = point === "midway" && struck.some(({ peer, kind }) => peer.name === "node" && kind === "freeze");
    const turn = this.#begin(point, () => {
      if (isArmed) for (const { peer, kind } of struck) peer.strike(kind);
      isArmed = false;
    });
    // The chat's lane must not stay blocked.
    const queued = this.user.send("/new");
    await until(() => !isArmed || turn.exchange.endings.length > 0);
    // On a slow machine a short time limit can end the turn first.
    if (isArmed) {
      isArmed = false;
      await stopWatching();
      if (triesLeft === 0) return this.#fault(`no turn reached that point: ${turn.exchange.endings[0]?.content}`);
      return (await this.#recover(false)) && this.#strike(round, triesLeft - 1);
    }
    // A frozen hub does not answer /readyz, and a frozen worker that is idle shows no sign of it.
    const isFelt = !kinds.includes("freeze") && struck.some(({ peer }) => peer.isAwaited);
    if (earlyMs !== undefined) await sleep(earlyMs);
    else {
      await endOf(turn.exchange);
      if (isFelt && !(await until(() => this.#wasDown.size > 0, NOTICE_MS))) this.#fault("/readyz stayed at 200");
    }
    this.#returns++;
    await Promise.all(struck.map(({ peer, kind }) => peer.restore(kind)));
    await this.#judge(turn);
    if (!(await endOf(queued))) this.#fault("the next message of the chat got no reply");
    const hasRecovered = await this.#recover(isFelt && struck.every(({ peer }) => peer.isAwaited));
    await stopWatching();
    return hasRecovered;
  }

  #watchReadiness(): () => Promise<void> {
    const { services, peers } = this.rig;
    let isOver = false;
    this.#wasDown.clear();
    const watching = until(async () => {
      for (const service of services) if (!(await service.isReady())) this.#wasDown.add(service);
      return isOver;
    }, Number.POSITIVE_INFINITY);
    return async () => {
      isOver = true;
      await watching;
      const isSelfReliant = services.length > 1 || !peers.some(({ isAwaited }) => isAwaited);
      if (isSelfReliant && this.#wasDown.has(this.user.service))
        this.#fault("/readyz failed for a peer that it can lack");
    };
  }

  /** Sends a request that needs every peer, and has `strike` called at `point` of it. */
  #begin(point?: Point, strike = (): void => {}): Turn {
    const serial = ++this.#turns;
    const isStory = this.names.includes("model") || (point === "midway" && this.names.join() === "remote");
    const lamps = isStory ? [] : this.rig.lamps.flatMap((source) => source[serial % source.length] ?? []);
    const names = lamps.map(({ room }) => `the ${room.toLowerCase()} lamp`).join(" and ");
    const isLoose = this.names.includes("interpreter");
    const order = isLoose ? `it's like a cave in the ${lamps[0]?.room.toLowerCase()}` : `turn on ${names}`;
    if (point === "before") strike();
    const exchange = this.user.send(isStory ? "Tell me a story about a fox." : order);
    const turn: Turn = { exchange, commands: new Map(lamps.map((lamp) => [lamp, 0])) };
    for (const lamp of lamps) this.#expect(lamp, turn, point === "acted" ? strike : undefined);
    if (point !== "midway") return turn;
    const lines = this.rig.peers.flatMap(({ line }) => line ?? []);
    if (isStory) exchange.onDelta = strike;
    else if (lines.length === 0) setTimeout(strike, this.random.between(0, 5));
    else this.random.pick(lines).onRequest = strike;
    return turn;
  }

  #expect(lamp: Lamp, { exchange, commands }: Turn, onActed?: () => void): void {
    const returnsAtStart = this.#returns;
    lamp.onCommand = () => {
      commands.set(lamp, (commands.get(lamp) ?? 0) + 1);
      const reply = exchange.endings[0]?.content;
      if (commands.get(lamp) !== 1) this.#fault(`the ${lamp.room} lamp got its command again`);
      else if (reply !== undefined && this.#returns > returnsAtStart) {
        const what = `the ${lamp.room} lamp got a stale command after the reply: ${reply}`;
        if (this.#mayActLate && reply.startsWith("Unconfirmed")) this.run.report(`known limit: ${what}`);
        else this.#fault(what);
      }
      onActed?.();
    };
  }

  /** Whether the turn did all that it was asked to. */
  async #judge({ exchange, commands }: Turn): Promise<boolean> {
    const end = await endOf(exchange);
    if (!end) this.#fault(`"${exchange.text}" got no reply`);
    const { type, content = "" } = end ?? {};
    const said = [content, ...exchange.deltas].join(" ");
    const sentences = exchange.deltas.map((delta) => delta.trim());
    // A real model may repeat itself.
    if (!this.names.includes("model") && new Set(sentences).size < sentences.length)
      this.#fault(`a sentence was streamed twice: ${sentences.join(" ")}`);
    let isMet = type === "response";
    for (const [{ room }, count] of commands) {
      const isClaimed = new RegExp(`Turned on [^.]*${room}|${room}[^.]* already|lamp is on|Done`).test(said);
      const isDenied = new RegExp(`Failed to [^:]*${room}|nothing was (done|changed)`, "i").test(content);
      if (count === 0 ? isClaimed : isDenied)
        this.#fault(`the ${room} lamp got ${count} commands, but Mote said: ${said}`);
      isMet &&= isClaimed;
    }
    return isMet;
  }

  /** Readiness has to return with no request to prompt it. Where it covers all that was struck, it has to be true. */
  async #recover(isCovered: boolean): Promise<boolean> {
    const { services, peers, lamps } = this.rig;
    const isReady = async (): Promise<boolean> =>
      peers.every(({ isAwaited, isAttached }) => !isAwaited || isAttached()) &&
      (await Promise.all(services.map((service) => service.isReady()))).every(Boolean);
    if (!(await until(isReady))) return this.#fault("Mote did not take its peers back by itself");
    const works = await until(async () => {
      const turn = this.#begin();
      const isMet = await this.#judge(turn);
      for (const lamp of lamps.flat()) if (lamp.isOn) lamp.reset();
      if (!isMet && isCovered && (await isReady()))
        this.#fault(`/readyz gives 200, but Mote said: ${turn.exchange.endings[0]?.content}`);
      return isMet || sleep(RETRY_MS, false);
    });
    return works || this.#fault(`it did not work again: ${this.user.exchanges.at(-1)?.endings[0]?.content}`);
  }

  async #checkLeaks(service: Service, descriptors: number, children: number): Promise<void> {
    for (const mishap of service.mishaps) this.#fault(mishap);
    if (service.mishaps.length > 0) return;
    const isLevel = (): boolean =>
      service.descriptors() <= descriptors + DESCRIPTORS_SPARE && service.children().length <= children;
    if (await until(isLevel, NOTICE_MS)) return;
    const now = `${service.descriptors()} and ${service.children().length}`;
    this.#fault(`${descriptors} descriptors and ${children} children have become ${now}`);
  }

  #fault(what: string): false {
    this.run.fault(`${this.names.join("+")} (${this.#where}): ${what}`);
    return false;
  }
}
