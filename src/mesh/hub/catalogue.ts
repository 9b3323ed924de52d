import type { HubUnit, Member, MeshParts } from "../parts.js";
import { NodeDevices } from "./catalogue/devices.js";
import { type Stock, Store } from "./catalogue/store.js";
import { NodeTools } from "./catalogue/tools.js";

interface Holdings {
  devices: NodeDevices;
  tools: NodeTools;
}

/** Puts each node's devices into the home and its commands into the registry, from pairing until it is revoked. */
export function catalogue(parts: MeshParts, members: readonly Member[]): HubUnit {
  const nodes = new Map<string, Holdings>();
  const store = new Store(parts, () =>
    [...nodes].map(([id, { devices, tools }]) => ({ id, devices: devices.descriptions, tools: [...tools.entries] })),
  );
  const save = (): void => store.saveSoon();

  function enter(member: Member, { devices = [], tools = [] }: Partial<Stock[number]> = {}): Holdings {
    const holdings = {
      devices: new NodeDevices(parts, member, devices, save),
      tools: new NodeTools(parts, member, tools, save),
    };
    nodes.set(member.id, holdings);
    return holdings;
  }

  for (const member of members)
    enter(
      member,
      store.stock.find(({ id }) => id === member.id),
    );

  return {
    join(peer) {
      const { devices, tools } = nodes.get(peer.member.id) ?? enter(peer.member);
      devices.join(peer);
      tools.join(peer);
    },
    forget({ id }) {
      nodes.get(id)?.devices.forget();
      nodes.get(id)?.tools.forget();
      if (nodes.delete(id)) save();
    },
    stop: () => store.flush(),
  };
}
