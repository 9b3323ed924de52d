import type { Device } from "../../home/device.js";
import type { Scope } from "../../kernel/trust.js";
import { matcherOf } from "../../toolbox/policy-format.js";
import type { MeshParts } from "../parts.js";

export const ONLY_LENT = "This node offers only the devices in its NODE_DEVICES.";

/** What the owner of this board lets a hub have, by whichever way the hub asks. */
export class Offer implements Scope {
  /** Absent while all are lent, which spares each call a view of the home. */
  readonly barsDevices: Scope["barsDevices"];
  readonly #isTool: (name: string) => boolean;
  readonly #isDevice: (name: string) => boolean;

  constructor({ config, home }: Pick<MeshParts, "config" | "home">) {
    this.#isTool = matcherOf(config.NODE_TOOLS);
    this.#isDevice = matcherOf(config.NODE_DEVICES);
    if (config.NODE_DEVICES.includes("*")) return;
    const isLent = (ids: readonly string[]): boolean =>
      ids.flatMap((id) => home.get(id) ?? []).every((it) => this.lends(it));
    this.barsDevices = (ids) => (isLent(ids) ? undefined : ONLY_LENT);
  }

  lends({ id, name, aliases = [] }: Device): boolean {
    return [id, name, ...aliases].some(this.#isDevice);
  }

  barsTool(name: string): string | undefined {
    return this.#isTool(name) ? undefined : `This node does not offer ${name}. Its owner can add it to NODE_TOOLS.`;
  }
}
