import { keepLatest } from "../kernel/bounds.js";
import { type Clock, systemClock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { isUnder } from "../kernel/net/topics.js";
import type { Scope } from "../kernel/trust.js";
import { type Change, Changes } from "./changes.js";
import type { KnownDevice } from "./device.js";
import { type Area, type DeviceSink, type DeviceSpec, LENT, type Skipped, type State } from "./device.js";
import { KINDS } from "./kinds.js";
import { type Override, OverrideIndex } from "./overrides.js";
import { Places } from "./places.js";
import { Protections } from "./protection.js";
import { buildView, indexOf, type View, type ViewInputs } from "./view.js";

export type { KnownDevice };

const SKIPPED_MAX = 512;

/** Called with each live report, and with an empty one when the device goes offline or is removed. */
type Watcher = (fresh: State) => void;

/**
 * Hears of every device, hidden or not, in the middle of a source's work: it must be quick and never throw. Only ids
 * are given, because to look a device up after each `described` would build the view as often.
 */
export interface Observer {
  /** It is new, or its source has described it anew. */
  described?(id: string): void;
  removed?(id: string): void;
  /** The name, room, risk or visibility of any device may have changed, by the owner's say or a source's rooms. */
  rearranged?(): void;
  /** Called only when it changes. */
  availability?(id: string, available: boolean): void;
  /** `now` and `before` are whole states, and `fresh` is what this report held. */
  reported?(id: string, report: { fresh: State; now: State; before: State; live: boolean }): void;
}

export interface Age {
  ms: number;
  /** False if it is only known to be at least this old. */
  isExact: boolean;
  isStale: boolean;
}

interface HomeOptions {
  clock?: Clock;
  config?: Pick<Config, "READING_STALE_S">;
  /** The room of this board's devices that name none. */
  ownArea?: string;
  /** What is wrong with a source, while one is down. */
  outage?(): string | undefined;
}

/** Every device, from whichever source, and what each last reported. A hidden device is in none of its answers. */
export class Home implements DeviceSink {
  readonly #all = new Map<string, KnownDevice>();
  readonly #skipped = new Map<string, Skipped>();
  readonly #watchers = new Map<string, Set<Watcher>>();
  readonly #changes: Changes;
  readonly #observers = new Set<Observer>();
  readonly #inputs: ViewInputs = {
    areas: [],
    claimed: new Set(),
    overrides: new OverrideIndex([]),
    protections: new Protections([]),
  };
  readonly #clock: Clock;
  /** Built when it is next needed, so that a thousand announcements cost one build. */
  #built: View | undefined;
  /** Nodes' devices are counted apart, so that they cannot crowd out the home's own. */
  #lentCount = 0;

  constructor(
    private readonly devicesMax: number,
    private readonly options: HomeOptions = {},
  ) {
    this.#clock = options.clock ?? systemClock;
    this.#changes = new Changes(this.#clock);
    this.#inputs.ownArea = options.ownArea;
  }

  get devices(): readonly KnownDevice[] {
    return this.#view().devices;
  }

  get hidden(): KnownDevice[] {
    this.#view();
    return [...this.#all.values()].filter(({ hidden }) => hidden);
  }

  get skipped(): Skipped[] {
    return [...this.#skipped.values()];
  }

  /** The overrides that mean no device. */
  get unmatched(): readonly Override[] {
    // While a source is down, its devices are missing and no override is at fault.
    return this.outage ? [] : this.#view().unmatched;
  }

  get outage(): string | undefined {
    return this.options.outage?.();
  }

  /** Room names, by their key. */
  get areas(): ReadonlyMap<string, string> {
    return this.#view().places.rooms;
  }

  /** The keys of the rooms that each folded name, alias or floor covers. */
  get places(): ReadonlyMap<string, readonly string[]> {
    return this.#view().places.covers;
  }

  /** The home as a caller sees it, only to be read: "all" is all that it may touch, and no hint names another. */
  within(scope: Scope | undefined): Home {
    if (!scope?.barsDevices) return this;
    return this.copyWith(this.devices.filter(({ id }) => !scope.barsDevices?.([id])));
  }

  /** A home of just these devices, only to be read. */
  copyWith(devices: KnownDevice[]): Home {
    const rooms = new Set(devices.map(({ areaKey }) => areaKey));
    const places = new Places(this.#inputs.areas.filter(({ name }) => rooms.has(this.areaKeyOf(name))));
    const part = new Home(0, this.options);
    for (const device of devices) {
      part.#all.set(device.id, device);
      places.add(device.area ?? "");
    }
    part.#built = { devices, byKey: indexOf(devices), places, unmatched: [] };
    return part;
  }

  /** The key of the room with this name or alias. */
  areaKeyOf(name = ""): string {
    return this.#view().places.keyOf(name);
  }

  get(id: string): KnownDevice | undefined {
    this.#view();
    const device = this.#all.get(id);
    return device?.hidden ? undefined : device;
  }

  /** The devices with this folded name or alias. */
  named(key: string): readonly KnownDevice[] {
    return this.#view().byKey.get(key) ?? [];
  }

  /** How old its state is. Undefined if it has reported none. */
  ageOf(id: string): Age | undefined {
    const device = this.#all.get(id);
    if (!device?.seen) return undefined;
    const ms = this.#clock.uptimeMs() - device.seen.atMs;
    const limitS =
      device.staleAfterS ?? (KINDS[device.kind].measures ? this.options.config?.READING_STALE_S : undefined);
    return { ms, isExact: device.seen.isExact, isStale: limitS !== undefined && ms > limitS * 1000 };
  }

  /** What has changed since the start, oldest first. Readings that are numbers are not followed. */
  changesOf(id: string): Change[] {
    return this.#changes.of(id);
  }

  /** The devices, hidden or not, that a publish to `topic` could move. Bridges also take commands on topics below. */
  commandedBy(topic: string): KnownDevice[] {
    this.#view();
    const overlaps = (own: string): boolean => isUnder(topic, own) || isUnder(own, topic);
    return [...this.#all.values()].filter(({ commandTopics }) => commandTopics?.some(overlaps));
  }

  watch(id: string, watcher: Watcher): () => void {
    const watchers = this.#watchers.get(id) ?? new Set();
    this.#watchers.set(id, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(id);
    };
  }

  observe(observer: Observer): () => void {
    this.#observers.add(observer);
    return () => this.#observers.delete(observer);
  }

  setOverrides(overrides: readonly Override[]): void {
    this.#change({ overrides: new OverrideIndex(overrides), protections: new Protections(overrides) });
  }

  setNicknames(nicknames: ViewInputs["nicknames"]): void {
    this.#change({ nicknames });
  }

  areaOfHardware(id: string): string | undefined {
    return this.#inputs.areas.find(({ hardware }) => hardware?.includes(id))?.name;
  }

  setAreas(areas: readonly Area[]): void {
    this.#change({ areas });
  }

  claim(claimed: ReadonlySet<string>): void {
    this.#change({ claimed });
  }

  put(spec: DeviceSpec): boolean {
    const { id, source } = spec;
    const before = this.#all.get(id);
    if (before) this.#learn(before);
    const count = source === LENT ? this.#lentCount : this.#all.size - this.#lentCount;
    if (!before && count >= this.devicesMax) {
      this.skip({ id, source, reason: `the home already has ${this.devicesMax} devices. Raise DEVICES_MAX.` });
      return false;
    }
    if (!before && source === LENT) this.#lentCount++;
    const { state = {}, available = true, outage, seen } = before ?? {};
    this.#all.set(id, { ...spec, spec, state, available, outage, seen, keys: [], areaKey: "", inAll: true });
    this.#skipped.delete(id);
    this.#change();
    for (const observer of this.#observers) observer.described?.(id);
    return true;
  }

  remove(id: string): void {
    this.#skipped.delete(id);
    const device = this.#all.get(id);
    if (!device) return;
    this.#learn(device);
    this.#all.delete(id);
    this.#changes.forget(id);
    if (device.source === LENT) this.#lentCount--;
    this.#change();
    this.#tell(id, {});
    for (const observer of this.#observers) observer.removed?.(id);
  }

  skip(entry: Skipped): void {
    this.remove(entry.id);
    keepLatest(this.#skipped, entry.id, entry, SKIPPED_MAX);
  }

  report(id: string, state: State, live: boolean, ageMs?: number): void {
    const device = this.#all.get(id);
    if (!device) return;
    const isExact = live || ageMs !== undefined;
    // The broker replays what it holds at each reconnection, and that makes a reading no younger.
    const isReplay =
      !isExact && device.seen && JSON.stringify({ ...device.state, ...state }) === JSON.stringify(device.state);
    if (!isReplay) device.seen = { atMs: this.#clock.uptimeMs() - Math.max(0, ageMs ?? 0), isExact };
    const before = device.state;
    const now = { ...before, ...state };
    device.state = now;
    if (device.kind !== "sensor" || Number.isNaN(Number(now.value))) this.#changes.note(id, before, now, live);
    if (live) this.#tell(id, state);
    if (this.#observers.size === 0) return;
    const report = { fresh: state, now, before, live };
    for (const observer of this.#observers) observer.reported?.(id, report);
  }

  setAvailable(id: string, available: boolean, outage?: string): void {
    const device = this.#all.get(id);
    if (!device) return;
    const hasChanged = device.available !== available;
    device.available = available;
    device.outage = available ? undefined : outage;
    if (!available) this.#tell(id, {});
    if (hasChanged) for (const observer of this.#observers) observer.availability?.(id, available);
  }

  /** Before a device changes or goes, which may be before any view has seen it. */
  #learn({ spec }: KnownDevice): void {
    this.#inputs.protections.learn(spec, this.#inputs.overrides.find(spec, spec.area));
  }

  #view(): View {
    this.#built ??= buildView(this.#all, this.#inputs);
    return this.#built;
  }

  #change(inputs?: Partial<ViewInputs>): void {
    Object.assign(this.#inputs, inputs);
    this.#built = undefined;
    if (inputs) for (const observer of this.#observers) observer.rearranged?.();
  }

  #tell(id: string, fresh: State): void {
    for (const watcher of this.#watchers.get(id) ?? []) watcher(fresh);
  }
}
