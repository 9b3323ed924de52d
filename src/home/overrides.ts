import type { DeviceSpec } from "./device.js";
import { fold } from "./names.js";

/** The owner's say about one device. */
export interface Override {
  /** An id, a name, or "Room/Name", as its source gives them. */
  device: string;
  line: number;
  name?: string;
  aliases?: string[];
  area?: string;
  hidden?: boolean;
  risky?: boolean;
  inAll?: boolean;
  staleAfterS?: number;
}

/** The ways in which an override can mean a device, loosest first, so that the most exact one has the last word. */
function handlesOf({ id, name, aliases = [] }: DeviceSpec, area = ""): string[] {
  return [...[...aliases, name].map(fold), `${fold(area)}/${fold(name)}`, id.toLowerCase()];
}

/** Finds the overrides of each device. */
export class OverrideIndex {
  readonly #byHandle = new Map<string, Override[]>();

  constructor(readonly all: readonly Override[]) {
    for (const override of all) {
      const { device } = override;
      for (const handle of new Set([
        device.trim().toLowerCase(),
        fold(device),
        device.split("/").map(fold).join("/"),
      ])) {
        if (handle) this.#byHandle.set(handle, [...(this.#byHandle.get(handle) ?? []), override]);
      }
    }
  }

  /** All that is said of a device, merged. `area` is its room before any override. */
  find(spec: DeviceSpec, area: string | undefined, onMatch?: (override: Override) => void): Partial<Override> {
    const merged: Partial<Override> = {};
    if (this.#byHandle.size === 0) return merged;
    for (const override of handlesOf(spec, area).flatMap((handle) => this.#byHandle.get(handle) ?? [])) {
      onMatch?.(override);
      Object.assign(merged, Object.fromEntries(Object.entries(override).filter(([, value]) => value !== undefined)));
    }
    return merged;
  }
}
