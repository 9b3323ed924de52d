import type { MeshParts, NodeUnit, Uplink } from "../parts.js";

export class Borrowing implements NodeUnit {
  uplink: Uplink | undefined;

  constructor(readonly parts: MeshParts) {}

  join(uplink: Uplink): void {
    this.uplink = uplink;
  }
}
