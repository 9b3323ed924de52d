import { isUnder } from "../kernel/net/topics.js";
import type { Device, DeviceSink, DeviceSpec, Skipped, State } from "./device.js";
import { fold } from "./names.js";

const SKIPPED_MAX = 512;

export interface KnownDevice extends Device {
  /** Its name and aliases, folded. */
  keys: string[];
  areaKey: string;
}

/** Called with each live report, and with an empty one when the device goes offline or is removed. */
type Watcher = (fresh: State) => void;

/** Every device, from whichever source, and what each last reported. */
export class Home implements DeviceSink {
  readonly #devices = new Map<string, KnownDevice>();
  readonly #skipped = new Map<string, Skipped>();
  readonly #watchers = new Map<string, Set<Watcher>>();
  #all: KnownDevice[] | undefined;
  #areas: Map<string, string> | undefined;
  #byKey: Map<string, KnownDevice[]> | undefined;

  constructor(private readonly devicesMax: number) {}

  get devices(): readonly KnownDevice[] {
    this.#all ??= [...this.#devices.values()];
    return this.#all;
  }

  get skipped(): Skipped[] {
    return [...this.#skipped.values()];
  }

  /** Area names, by their folded form. */
  get areas(): ReadonlyMap<string, string> {
    this.#areas ??= new Map(this.devices.flatMap(({ area, areaKey }) => (area ? [[areaKey, area]] : [])));
    return this.#areas;
  }

  get(id: string): KnownDevice | undefined {
    return this.#devices.get(id);
  }

  /** The devices with this folded name or alias. */
  named(key: string): readonly KnownDevice[] {
    if (!this.#byKey) {
      this.#byKey = new Map();
      for (const device of this.devices) {
        for (const own of device.keys) this.#byKey.get(own)?.push(device) ?? this.#byKey.set(own, [device]);
      }
    }
    return this.#byKey.get(key) ?? [];
  }

  /** The devices that a publish to `topic` could move. Bridges also take commands below a device's own topic. */
  commandedBy(topic: string): KnownDevice[] {
    const overlaps = (own: string): boolean => isUnder(topic, own) || isUnder(own, topic);
    return this.devices.filter(({ commandTopics }) => commandTopics?.some(overlaps));
  }

  watch(id: string, watcher: Watcher): () => void {
    const watchers = this.#watchers.get(id) ?? new Set();
    this.#watchers.set(id, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(id);
    };
  }

  put(spec: DeviceSpec): boolean {
    const { id, source } = spec;
    const before = this.#devices.get(id);
    if (!before && this.#devices.size >= this.devicesMax) {
      this.skip({ id, source, reason: `the home already has ${this.devicesMax} devices. Raise DEVICES_MAX.` });
      return false;
    }
    const keys = [...new Set([spec.name, ...(spec.aliases ?? [])].map(fold))];
    const { state = {}, available = true } = before ?? {};
    this.#devices.set(id, { ...spec, state, available, keys, areaKey: fold(spec.area ?? "") });
    this.#skipped.delete(id);
    this.#all = this.#areas = this.#byKey = undefined;
    return true;
  }

  remove(id: string): void {
    this.#skipped.delete(id);
    if (!this.#devices.delete(id)) return;
    this.#all = this.#areas = this.#byKey = undefined;
    this.#tell(id, {});
  }

  skip(entry: Skipped): void {
    this.remove(entry.id);
    this.#skipped.set(entry.id, entry);
    const [oldest = ""] = this.#skipped.keys();
    if (this.#skipped.size > SKIPPED_MAX) this.#skipped.delete(oldest);
  }

  report(id: string, state: State, live: boolean): void {
    const device = this.#devices.get(id);
    if (!device) return;
    device.state = { ...device.state, ...state };
    if (live) this.#tell(id, state);
  }

  setAvailable(id: string, available: boolean): void {
    const device = this.#devices.get(id);
    if (!device) return;
    device.available = available;
    if (!available) this.#tell(id, {});
  }

  #tell(id: string, fresh: State): void {
    for (const watcher of this.#watchers.get(id) ?? []) watcher(fresh);
  }
}
