import type { HubUnit, Member, MeshParts } from "../parts.js";

export function catalogue(_parts: MeshParts, _members: readonly Member[]): HubUnit {
  return { join() {} };
}
