import { setMaxListeners } from "node:events";
import type { Cancel, Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import { type Command, type Device, LENT, type State } from "./device.js";
import type { Home } from "./home.js";
import { itemOf } from "./items.js";
import { type KindRules, withLevel } from "./kinds/rules.js";
import { isMoving, KINDS, ruleFor, type VerbRule } from "./kinds.js";
import { fill, type Phrasebook, phrasebook, type Slots } from "./phrasebook.js";
import type { WhyKey } from "./reply-format.js";

/** A node answers only when it has waited for its device, so all that can be left is for a report to travel. */
const LENT_WAIT_MS = 250;

/** From a `send` whose command another machine may or may not have carried out. */
export class LostReply extends Error {}

type Shortfall = "unconfirmed" | "failed" | "unknown";

/** What was seen of one command. `why` continues an English sentence that begins with the device's name. */
type Observation =
  | { status: "confirmed" | "already" | "started" }
  | { status: Shortfall; why: string; whyIn?(book: Phrasebook): string };

export type Observed = Observation & { device: Device; undo?: Command };

interface CommandOptions {
  signal: AbortSignal;
  /** Called if a device that had started does not arrive. */
  onLateFailure(observed: Observed): void;
}

function fellShort(status: Shortfall, key: WhyKey, slots?: (book: Phrasebook) => Slots): Observation {
  const whyIn = (book: Phrasebook): string => fill(book.replies.why[key], slots?.(book));
  return { status, why: whyIn(phrasebook()), whyIn };
}

const silent = (): Observation => fellShort("unconfirmed", "silent");

/** Whether the command is judged by a state and a level that go together, such as "open at 40%". */
function isGraded({ kind }: Device, { observes }: VerbRule): boolean {
  const pair = ["value", "level"];
  return ["light", "fan", "cover", "valve"].includes(kind) && observes.every((part) => pair.includes(part));
}

/** Follows one command through the states that arrive after it. */
class Watch {
  /** Its reply has gone, and it is kept only for the notice. */
  isLate = false;
  /** A newer command has gone to the device, so a state other than its goal does not show that it failed. */
  isOvertaken = false;
  readonly #fresh: State = {};
  readonly #unwatch: () => void;
  #hasSaidMoving = false;
  #verdict: Observation | undefined;
  #wake: (() => void) | undefined;

  constructor(
    private readonly home: Home,
    private readonly device: Device,
    private readonly command: Command,
    private readonly rule: VerbRule,
    private readonly before: State,
  ) {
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
    if (this.#verdict) return this.#verdict;
    if (this.#isUnderWay() && !this.isLate) return { status: "started" };
    return signal?.aborted ? fellShort("unconfirmed", "stoppedWaiting") : this.#shortfall();
  }

  end(verdict?: Observation): void {
    this.#verdict ??= verdict ?? silent();
    this.#unwatch();
    this.#wake?.();
  }

  #see(fresh: State): void {
    const { rule, command, device, before } = this;
    const { value = "" } = Object.assign(this.#fresh, fresh);
    const present = this.home.get(device.id);
    if (!present?.available) this.end(fellShort("unconfirmed", present ? "wentOffline" : "removed"));
    else if (value === "jammed") this.end(fellShort("failed", "jammed"));
    else if (rule.isReached(this.#fresh, command, device, before)) this.end({ status: "confirmed" });
    else if (this.#hasSaidMoving && rule.back?.includes(value)) this.end(this.#shortfall());
    else this.#hasSaidMoving ||= rule.via?.includes(value) ?? false;
  }

  /** Its own word decides. One that never says that it moves is judged by whether it has come closer. */
  #isUnderWay(): boolean {
    const { value = "", level } = this.#fresh;
    if (this.#hasSaidMoving) return this.rule.via?.includes(value) ?? false;
    const [from, goal] = [this.before.level, this.rule.goal?.(this.command)];
    if (level === undefined || from === undefined || goal === undefined) return false;
    return Math.abs(goal - level) < Math.abs(goal - from);
  }

  /** What to say of a device that has not arrived. */
  #shortfall(): Observation {
    const { describe } = KINDS[this.device.kind];
    if (!isGraded(this.device, this.rule)) {
      const isHeard = !this.rule.isEvent && this.rule.observes.some((part) => this.#fresh[part] !== undefined);
      return isHeard ? this.#contradiction(describe, { ...this.before, ...this.#fresh }) : silent();
    }
    const { level, value = level === undefined ? undefined : this.before.value } = this.#fresh;
    const { observes } = this.rule;
    if (value === undefined && level === undefined) return silent();
    if (this.command.verb === "stop" && !isMoving(this.#fresh)) {
      return fellShort("unconfirmed", "mayBeMoving");
    }
    const couldBeThere = (value === "on" || value === "open") && ["set", "open"].includes(this.command.verb);
    if (couldBeThere && level === undefined) return fellShort("unconfirmed", "noLevelYet");
    if (!observes.includes("level") && this.#fresh.value === undefined) return silent();
    return this.#contradiction(withLevel, { value, level });
  }

  #contradiction(describe: KindRules["describe"], state: State): Observation {
    const slots = (book: Phrasebook): Slots => ({ state: describe(state, this.device, book) ?? "" });
    // A node has seen every report, and would have failed the command itself. What has reached us may be older.
    const isHearsay = this.device.source === LENT && !this.isLate;
    const status = this.isOvertaken || isHearsay ? "unconfirmed" : "failed";
    return slots(phrasebook()).state ? fellShort(status, "reports", slots) : silent();
  }
}

/** Sends commands, and judges each from what the device reports afterwards. */
export class Control {
  /** The last command of each device. It replaces the goal of an older one, which then has not failed. */
  readonly #newest = new Map<string, Watch>();
  /** States that a command has been sent since. Each report makes a new state, so the doubt ends with it. */
  readonly #doubted = new WeakSet<State>();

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
    for (const watch of this.#newest.values()) watch.end();
    this.#newest.clear();
  }

  async #command(device: Device, command: Command, options: CommandOptions): Promise<Observed> {
    const rule = ruleFor(device, command.verb);
    if (!rule) return { device, ...fellShort("failed", "unable") };
    if (!device.available) return { device, ...fellShort("failed", "offline") };
    if (!rule.observes.includes("items")) return this.#carryOut(device, command, rule, options);
    // A list is judged against what it held just before, and takes an item only as it spells it.
    await device.refresh?.().catch(() => {});
    const current = this.home.get(device.id) ?? device;
    const text = rule.text === "item" ? itemOf(current.state.items ?? [], command.text ?? "") : command.text;
    if (text === undefined) return { device, ...fellShort("failed", "noSuchItem") };
    return this.#carryOut(current, { ...command, text }, rule, options);
  }

  async #carryOut(device: Device, command: Command, rule: VerbRule, options: CommandOptions): Promise<Observed> {
    const before = device.state;
    const isObservable = rule.observes.some((part) => device.reports.includes(part));
    const isKnown = !this.#doubted.has(before);
    // A cover that reports only its position looks the same moving and still, so it is never already stopped.
    const couldBeThere = isObservable && isKnown && command.verb !== "stop" && !rule.isEvent && !isMoving(before);
    const isThere =
      couldBeThere && rule.isReached(before, command, device, before) && rule.isAlready?.(before, command) !== false;
    const undo = isKnown && !isThere ? KINDS[device.kind].restore?.(before, device, command) : undefined;
    // The echo can beat the broker's acknowledgement, so the watch starts first.
    const watch = new Watch(this.home, device, command, rule, before);
    const older = this.#newest.get(device.id);
    if (older?.isLate) older.end();
    else if (older) older.isOvertaken = true;
    this.#newest.set(device.id, watch);
    // It is sent even if it is there: the known state may be behind.
    let seen = await send(device, command, options.signal);
    if (isThere) seen ??= { status: "already" };
    else if (seen?.status !== "failed") this.#doubted.add(before);
    if (!isObservable) seen ??= fellShort("unconfirmed", rule.observes[0] === "level" ? "hidesLevel" : "hidesState");
    const waitMs = device.source === LENT ? LENT_WAIT_MS : this.config.CONFIRM_WAIT_MS;
    seen ??= await watch.wait(this.clock, waitMs, options.signal);
    if (seen.status === "started" && this.#newest.get(device.id) === watch) void this.#follow(device, watch, options);
    else this.#release(device, watch);
    return { ...seen, device, undo: seen.status === "failed" ? undefined : undo };
  }

  async #follow(device: Device, watch: Watch, { onLateFailure }: CommandOptions): Promise<void> {
    watch.isLate = true;
    const seen = await watch.wait(this.clock, this.config.CONFIRM_NOTICE_S * 1000);
    if (this.#release(device, watch) && seen.status !== "confirmed") onLateFailure({ ...seen, device });
  }

  /** Ends a watch, and says whether it was still the device's newest. */
  #release({ id }: Device, watch: Watch): boolean {
    watch.end();
    return this.#newest.get(id) === watch && this.#newest.delete(id);
  }
}

/** Resolves to nothing when the command has left. */
async function send(device: Device, command: Command, signal: AbortSignal): Promise<Observation | undefined> {
  try {
    await device.send(command, signal);
    return undefined;
  } catch (error) {
    const cause = messageOf(error).replace(/\.$/, "");
    const code = error instanceof MoteError ? error.code : undefined;
    if (error instanceof LostReply) return fellShort("unknown", "mayBeLost", () => ({ cause }));
    if (code === "timeout") return fellShort("unconfirmed", "mayBeLost", () => ({ cause }));
    return fellShort("failed", code === "refused" ? "refused" : "unreachable", () => ({ cause }));
  }
}
