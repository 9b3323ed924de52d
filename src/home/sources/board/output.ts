import { MoteError, messageOf } from "../../../kernel/errors.js";
import type { Command, State } from "../../device.js";
import { type Drive, type Driven, Keeper } from "./keeper.js";
import { identityOf, idOf, type OutputSpec, type Part, type PartContext, repeating } from "./part.js";
import type { Wiring } from "./wiring.js";

const CHECK_S = 10;

type OutputWiring = Wiring<"gpio_out" | "pwm" | "led" | "serial_switch">;

/** An output that is ready to be driven, with values from 0 to `top`. */
export interface Actuator extends Drive {
  top: number;
  /** The value that it has, given the one that it was set to. Absent if it says so by itself, or never does. */
  observe?(driven: number): number | Promise<number>;
}

export interface OutputDriver {
  /** It never tells its state. */
  isMute?: boolean;
  prepare(): Promise<Actuator>;
}

/** A device whose every change goes through a keeper. It stays available, so that each command tries afresh. */
export class Output implements Part {
  readonly #checks: Part;
  #live: { keeper: Keeper; actuator: Actuator } | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #isAway = false;
  #isHeld = true;
  #isStopped = false;

  constructor(
    private readonly wiring: OutputWiring,
    private readonly driver: OutputDriver,
    private readonly context: PartContext,
  ) {
    this.#checks = repeating(context.clock, () => this.#check().then(() => CHECK_S));
    this.#describe(wiring.type === "pwm");
  }

  start(): Promise<void> {
    return this.#checks.start();
  }

  async stop(): Promise<void> {
    const { name, safe } = this.wiring;
    this.#isStopped = true;
    this.#checks.stop();
    await this.#queue;
    await this.#live?.keeper.stop();
    if (!this.#isAway) return;
    this.context.log.warn(
      `${name} goes back ${safe} now, as Mote is ending. Only a running "mote run" holds an output.`,
    );
  }

  /** Drives the safe level. What goes wrong is held as the part's fault. */
  secure(): Promise<void> {
    return this.#inTurn(() => this.#drive(this.#safeLevel)).catch(() => {});
  }

  get #safeLevel(): number {
    return this.wiring.safe === "on" ? 100 : 0;
  }

  #describe(isGraded: boolean, top = 100): void {
    const { wiring, driver } = this;
    const kind = wiring.kind ?? (wiring.type === "led" || wiring.type === "pwm" ? "light" : "switch");
    const hasLevel = isGraded && kind !== "switch";
    const spec: OutputSpec = {
      ...identityOf(wiring),
      kind,
      safe: wiring.safe,
      verbs: hasLevel ? ["on", "off", "set"] : ["on", "off"],
      reports: driver.isMute || !this.#isHeld ? [] : hasLevel ? ["value", "level"] : ["value"],
      levelStep: Math.max(1, 100 / top),
      send: (command) => this.#inTurn(() => this.#send(command)),
      refresh: () => this.#check(),
    };
    this.context.sink.put(spec);
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(() => {
      if (this.#isStopped) throw new MoteError("unavailable", "Mote is stopping.");
      return work();
    });
    this.#queue = done.catch(() => {});
    return done;
  }

  async #send({ verb, value = 0 }: Command): Promise<void> {
    const level = verb === "set" ? value : verb === "on" ? 100 : 0;
    try {
      await this.#drive(level);
    } catch (error) {
      if (level !== this.#safeLevel) await this.#drive(this.#safeLevel).catch(() => {});
      throw error;
    }
  }

  /** Reports its state. One that its keeper has lost hold of, or never had, is made safe. */
  #check(): Promise<void> {
    const look = async (): Promise<void> => {
      if (!this.#live) return this.#drive(this.#safeLevel);
      const { keeper, actuator } = this.#live;
      await keeper
        .ask("?")
        .then((driven) => this.#report(actuator, driven))
        .catch(() => this.#drive(this.#safeLevel));
    };
    return this.#inTurn(look).catch(() => {});
  }

  async #drive(level: number): Promise<void> {
    try {
      this.#live ??= this.#keep(await this.driver.prepare());
      const { keeper, actuator } = this.#live;
      await this.#report(actuator, await keeper.ask(this.#valueOf(level, actuator)));
      this.#isAway = level !== this.#safeLevel;
      this.context.fault();
    } catch (error) {
      this.context.sink.report(idOf(this.wiring.name), { value: undefined, level: undefined }, false);
      this.context.fault(messageOf(error));
      throw error;
    }
  }

  #keep(actuator: Actuator): { keeper: Keeper; actuator: Actuator } {
    const { name, max_on_s: limitS } = this.wiring;
    const { clock, folder, log } = this.context;
    const onExpired = (): void => {
      this.#isAway = false;
      log.warn(`${name} was switched off at its limit of ${limitS} s.`);
      void this.#check();
    };
    // The next check would do, but not at once. A keeper that cannot start must not be tried in a loop.
    const onLost = (): void => {
      const wasAway = this.#isAway;
      [this.#live, this.#isAway] = [undefined, false];
      if (wasAway) void this.secure();
    };
    const safe = this.#valueOf(this.#safeLevel, actuator);
    this.#describe(actuator.top > 1, actuator.top);
    return { actuator, keeper: new Keeper({ clock, folder, drive: actuator, safe, limitS, onExpired, onLost }) };
  }

  /** The least level above 0 is still on. */
  #valueOf(level: number, { top }: Actuator): number {
    return this.#flip(Math.max(Math.sign(level), Math.round((level / 100) * top)), top);
  }

  #flip(value: number, top: number): number {
    return "active_low" in this.wiring && this.wiring.active_low ? top - value : value;
  }

  async #report({ observe, top }: Actuator, driven: Driven): Promise<void> {
    if (driven.isHeld !== this.#isHeld) {
      this.#isHeld = driven.isHeld;
      this.#describe(top > 1, top);
    }
    if (!observe) return;
    if (!driven.isHeld) return this.context.sink.report(idOf(this.wiring.name), { value: undefined }, false);
    const value = this.#flip(await observe(driven.value), top);
    const state: State = { value: value > 0 ? "on" : "off" };
    if (top > 1 && this.wiring.kind !== "switch") state.level = Math.round((value / top) * 100);
    this.context.sink.report(idOf(this.wiring.name), state, true);
  }
}
