import type { Device } from "../../home/device.js";
import type { Scope } from "../../kernel/trust.js";
import { matcherOf } from "../../toolbox/policy-format.js";
import type { MeshParts } from "../parts.js";

/** What the owner of this board lets a hub have, by whichever way the hub asks. */
export class Offer implements Scope {
  readonly #isTool: (name: string) => boolean;
  readonly #isDevice: (name: string) => boolean;

  constructor(private readonly parts: Pick<MeshParts, "config" | "home">) {
    this.#isTool = matcherOf(parts.config.NODE_TOOLS);
    this.#isDevice = matcherOf(parts.config.NODE_DEVICES);
  }

  lends({ id, name, aliases = [] }: Device): boolean {
    return [id, name, ...aliases].some(this.#isDevice);
  }

  barsTool(name: string): string | undefined {
    return this.#isTool(name) ? undefined : `This node does not offer ${name}. Its owner can add it to NODE_TOOLS.`;
  }

  barsDevices(ids: readonly string[]): string | undefined {
    const isLent = ids.flatMap((id) => this.parts.home.get(id) ?? []).every((device) => this.lends(device));
    return isLent ? undefined : "This node does not offer that device. Its owner can add it to NODE_DEVICES.";
  }
}
