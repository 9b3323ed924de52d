import { LENT } from "../../home/device.js";
import type { MeshParts } from "../parts.js";
import { catalogue } from "./catalogue.js";
import { Roster } from "./roster.js";

const NO_SERVICE = "Nodes connect only while the service runs. Start it: mote run";

/** For a command that runs for a moment, which no node can reach: what they have lent is known, and offline. */
export function recallNodes(parts: MeshParts): void {
  const { home } = parts;
  catalogue(parts, new Roster(parts).members());
  for (const { id, source, outage } of home.devices) {
    if (source === LENT) home.setAvailable(id, false, `${outage} ${NO_SERVICE}`);
  }
}
