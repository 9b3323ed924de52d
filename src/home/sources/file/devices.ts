import type { Part } from "../discovery/announcement.js";
import type { Registry } from "../discovery/registry.js";
import { runOnBroker } from "../discovery/run.js";
import type { RunningSource, SourceContext } from "../source.js";

export { readDevices } from "./format.js";

/** The devices of the file at work. One that an edit leaves alone keeps its state. */
export class FileDevices {
  #running: RunningSource | undefined;
  #registry: Registry | undefined;
  #keys: string[] = [];

  constructor(private readonly context: SourceContext) {}

  replace(parts: Part[]): void {
    const kept = new Set(parts.map(({ key }) => key));
    const gone = this.#keys.filter((key) => !kept.has(key)).map((key) => ({ key, component: "", objectId: "" }));
    this.#keys = [...kept];
    const announce = (registry: Registry): [] => {
      this.#registry = registry;
      registry.announce("devices.json", [...gone, ...parts]);
      return [];
    };
    if (this.#registry) announce(this.#registry);
    else this.#running = runOnBroker(this.context, "file", announce);
  }

  stop(): void {
    void this.#running?.stop();
  }
}
