/** Chance, time and a network for the simulation. Nothing here reads a real clock or a real source of randomness. */

/** Numbers from the high bits of a linear congruential generator. */
export function diceOf(seed) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  return {
    random,
    chance: (odds) => random() < odds,
    between: (least, most) => least + Math.floor(random() * (most - least + 1)),
    pick: (list) => list[Math.floor(random() * list.length)],
  };
}

/** One queue of events for the whole world. Promises settle between any two of them. */
export class Timeline {
  nowMs = 0;
  /** The latest first, so that the next is popped. */
  #events = [];

  after(delayMs, callback) {
    const event = { atMs: this.nowMs + delayMs, callback };
    this.#events.splice(this.#events.findLastIndex(({ atMs }) => atMs > event.atMs) + 1, 0, event);
    return () => {
      const n = this.#events.indexOf(event);
      if (n >= 0) this.#events.splice(n, 1);
    };
  }

  /** The clock of one process. Once that is dead none of its timers fires, so none of its code runs again. */
  clockOf(life) {
    const bootMs = this.nowMs;
    return {
      now: () => Date.UTC(2030, 0, 15) + Math.floor(this.nowMs),
      uptimeMs: () => this.nowMs - bootMs,
      after: (delayMs, callback) => this.after(delayMs, () => life.isDead || callback()),
    };
  }

  async runUntil(isOver) {
    for (;;) {
      await new Promise(setImmediate);
      if (isOver()) return;
      const { atMs, callback } = this.#events.pop();
      this.nowMs = atMs;
      callback();
    }
  }
}

/** The odds for each frame. */
const ODDS = { drop: 0.01, duplicate: 0.02, delay: 0.003 };

/** One end of a connection. What it sends keeps its order, as on TCP, but may be lost, doubled or held up. */
class SimulatedWire {
  backlogBytes = 0;
  #arrivalMs = 0;

  constructor(connection, life) {
    Object.assign(this, { connection, life });
  }

  listen(listener) {
    this.listener = listener;
  }

  send(text) {
    const { dice, count, isCalm } = this.connection.world;
    const strikes = (fault) => !isCalm() && dice.chance(ODDS[fault]) && count(fault);
    if (text.includes('"node.invoke.request"')) this.connection.route.requests.push({ text, life: this.far.life });
    if (strikes("drop")) return;
    this.carry((far) => far.listener.frame(text), strikes("delay") ? dice.between(500, 15_000) : 0);
    if (strikes("duplicate")) this.carry((far) => far.listener.frame(text), dice.between(0, 300));
  }

  ping() {
    this.carry((far) => {
      far.listener.alive();
      far.carry((near) => near.listener.alive());
    });
  }

  close(code) {
    this.carry((far) => far.listener.closed(`it hung up (${code})`));
  }

  carry(arrive, extraMs = 0) {
    const { connection, far } = this;
    const { route, world } = connection;
    const { time, dice, count } = world;
    this.#arrivalMs = Math.max(this.#arrivalMs, time.nowMs + dice.between(1, 10) + extraMs);
    time.after(this.#arrivalMs - time.nowMs, () => {
      if (connection.isSilent || far.life.isDead) return;
      if (connection.serial < route.newestHeard) count("overtaken by a newer connection");
      route.newestHeard = Math.max(route.newestHeard, connection.serial);
      arrive(far);
    });
  }
}

/** The way between one node and the hub, which outlasts its connections and the processes at their ends. */
export class Route {
  /** Every call that a hub has sent this way, arrived or not, and the process that it was meant for. */
  requests = [];
  newestHeard = 0;
  /** The newest. */
  connection;

  constructor(world) {
    this.world = world;
  }

  connect(hubLife, nodeLife) {
    const connection = { world: this.world, route: this, serial: (this.connection?.serial ?? 0) + 1, isSilent: false };
    const [hubEnd, nodeEnd] = [hubLife, nodeLife].map((life) => new SimulatedWire(connection, life));
    [hubEnd.far, nodeEnd.far] = [nodeEnd, hubEnd];
    this.connection = Object.assign(connection, { hubEnd, nodeEnd });
    return connection;
  }
}
