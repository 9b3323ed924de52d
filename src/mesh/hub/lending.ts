import type { HubUnit, MeshParts } from "../parts.js";

export function lending(_parts: MeshParts): HubUnit {
  return { join() {} };
}
