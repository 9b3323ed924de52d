import { setMaxListeners } from "node:events";
import type { Cancel, Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Command, Device, State } from "./device.js";
import type { Home } from "./home.js";
import { KINDS, ruleFor, type VerbRule } from "./kinds.js";

/** What was seen of one command. `why` continues a sentence that begins with the device's name. */
export type Observation =
  { status: "confirmed" | "already" | "started" } | { status: "unconfirmed" | "failed"; why: string };

export type Observed = Observation & { device: Device; undo?: Command };

export interface CommandOptions {
  signal: AbortSignal;
  /** Called if a device that had started does not arrive. */
  onLateFailure(observed: Observed): void;
}

const SILENT: Observation = { status: "unconfirmed", why: "has not reported back" };

/** Follows one command through the states that arrive after it. */
class Watch {
  readonly #fresh: State = {};
  readonly #startLevel: number | undefined;
  readonly #unwatch: () => void;
  #moving = false;
  #verdict: Observation | undefined;
  #wake: (() => void) | undefined;

  constructor(
    private readonly home: Home,
    private readonly device: Device,
    private readonly command: Command,
    private readonly rule: VerbRule,
  ) {
    this.#startLevel = device.state.level;
    this.#unwatch = home.watch(device.id, (fresh) => this.#see(fresh));
  }

  /** Waits for a verdict. When time runs out it gives the best reading of what has arrived. */
  async wait(clock: Clock, waitMs: number, signal?: AbortSignal): Promise<Observation> {
    if (!this.#verdict && !signal?.aborted) {
      let cancel: Cancel | undefined;
      const wake = (): void => this.#wake?.();
      signal?.addEventListener("abort", wake);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        cancel = clock.after(waitMs, resolve);
      });
      cancel?.();
      signal?.removeEventListener("abort", wake);
    }
    return this.#verdict ?? (this.#moving ? { status: "started" } : this.shortfall());
  }

  /** What to say of a device that has not arrived. */
  shortfall(): Observation {
    const { value, level } = this.#fresh;
    if (this.rule.observes.every((part) => this.#fresh[part] === undefined) && value !== "off") return SILENT;
    const at = level === undefined || value === "off" || value === "closed" ? [] : [`at ${Math.round(level)}%`];
    return { status: "failed", why: `reports that it is ${[value ?? [], at].flat().join(" ")}` };
  }

  end(verdict: Observation = SILENT): void {
    this.#verdict ??= verdict;
    this.#unwatch();
    this.#wake?.();
  }

  #see(fresh: State): void {
    const { via } = this.rule;
    const { value, level } = Object.assign(this.#fresh, fresh);
    const hasMoved = level !== undefined && this.#startLevel !== undefined && level !== this.#startLevel;
    this.#moving ||= via !== undefined && (hasMoved || via.includes(value ?? ""));
    if (!this.home.get(this.device.id)?.available) this.end({ status: "unconfirmed", why: "went offline" });
    else if (value === "jammed") this.end({ status: "failed", why: "is jammed" });
    else if (this.rule.isReached(this.#fresh, this.command, this.device)) this.end({ status: "confirmed" });
  }
}

/** Sends commands, and judges each from what the device reports afterwards. */
export class Control {
  /** Devices that are still on their way after their reply has gone. */
  readonly #following = new Map<string, Watch>();

  constructor(
    private readonly home: Home,
    private readonly config: Config,
    private readonly clock: Clock,
  ) {}

  command(devices: readonly Device[], command: Command, options: CommandOptions): Promise<Observed[]> {
    setMaxListeners(0, options.signal);
    return Promise.all(devices.map((device) => this.#command(device, command, options)));
  }

  stop(): void {
    for (const id of this.#following.keys()) this.#unfollow(id);
  }

  async #command(device: Device, command: Command, options: CommandOptions): Promise<Observed> {
    const rule = ruleFor(device, command.verb);
    if (!rule) return { device, status: "failed", why: "cannot do that" };
    if (!device.available) return { device, status: "failed", why: "is offline" };
    this.#unfollow(device.id);
    const isObservable = rule.observes.some((part) => device.reports.includes(part));
    // A cover that reports only its position looks the same moving and still.
    const isThere = isObservable && command.verb !== "stop" && rule.isReached(device.state, command, device);
    const undo = isThere ? undefined : KINDS[device.kind].restore?.(device.state, device);
    // The echo can beat the broker's acknowledgement, so the watch starts first.
    const watch = new Watch(this.home, device, command, rule);
    let seen = await send(device, command);
    // It was sent all the same: the state that we hold may be behind.
    if (isThere) seen ??= { status: "already" };
    if (!isObservable) seen ??= { status: "unconfirmed", why: "does not report that" };
    seen ??= await watch.wait(this.clock, this.config.CONFIRM_WAIT_MS, options.signal);
    if (seen.status === "started") void this.#follow(device, watch, options);
    else watch.end();
    return { ...seen, device, undo: seen.status === "failed" ? undefined : undo };
  }

  async #follow(device: Device, watch: Watch, { onLateFailure }: CommandOptions): Promise<void> {
    this.#following.set(device.id, watch);
    const seen = await watch.wait(this.clock, this.config.CONFIRM_NOTICE_S * 1000);
    watch.end();
    if (this.#following.get(device.id) !== watch) return;
    this.#following.delete(device.id);
    if (seen.status !== "confirmed")
      onLateFailure({ ...(seen.status === "started" ? watch.shortfall() : seen), device });
  }

  /** A newer command replaces the goal of an older one, which then has not failed. */
  #unfollow(id: string): void {
    this.#following.get(id)?.end();
    this.#following.delete(id);
  }
}

/** Resolves to nothing when the command has left. */
async function send(device: Device, command: Command): Promise<Observation | undefined> {
  try {
    await device.send(command);
    return undefined;
  } catch (error) {
    const cause = messageOf(error).replace(/\.$/, "");
    const mayHaveLeft = error instanceof MoteError && error.code === "timeout";
    return mayHaveLeft
      ? { status: "unconfirmed", why: `may not have got it (${cause})` }
      : { status: "failed", why: `could not be reached (${cause})` };
  }
}
