import type { MeshParts, NodeUnit } from "../parts.js";

export function lendDevices(_parts: MeshParts): NodeUnit {
  return { join() {} };
}
