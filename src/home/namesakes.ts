import type { KnownDevice } from "./device.js";
import { LENT } from "./device.js";
import { hasRisk } from "./kinds.js";
import { fold, hasPhrase } from "./names.js";
import type { Places } from "./places.js";

/** No id of the home's own has a node's name and a slash at its start. */
export const lentId = (lender: string, id: string): string => `${lender}/${id}`;

/** A folded name as it is said with its room: "kitchen light". */
const inFull = (key: string, { areaKey }: KnownDevice): string =>
  hasPhrase(key, areaKey) ? key : `${areaKey} ${key}`.trim();

function rename(device: KnownDevice, name: string, aliases: string[]): void {
  const wasRisky = hasRisk(device);
  Object.assign(device, { name, aliases, keys: [...new Set([name, ...aliases].map(fold))] });
  if (wasRisky && !hasRisk(device)) device.risky = true;
}

/** A taught name gives way if a room or one of the home's own devices has since been given it. */
export function addNicknames(all: KnownDevice[], byId: ReadonlyMap<string, readonly string[]>, places: Places): void {
  const taken = new Set(all.flatMap(({ hidden, source, keys }) => (hidden || source === LENT ? [] : keys)));
  for (const device of all) {
    const free = byId.get(device.id)?.filter((name) => !taken.has(fold(name)) && !places.covers.has(fold(name)));
    if (free?.length) rename(device, device.name, [...(device.aliases ?? []), ...free]);
  }
}

/**
 * Keeps a node from taking, by its choice of names, the commands meant for another's device. What means one of the
 * home's own stays with that one, and what two nodes answer to leads to a question.
 */
export function settleNamesakes(own: readonly KnownDevice[], lent: readonly KnownDevice[]): void {
  const placed = own.filter(({ hidden, areaKey }) => !hidden && areaKey);
  const taken = new Set(placed.flatMap((device) => device.keys.map((key) => inFull(key, device))));
  const seen = lent.filter(({ hidden }) => !hidden);
  for (const device of seen) {
    const isTaken = (key: string): boolean => taken.has(key) || taken.has(inFull(key, device));
    if (!device.keys.some(isTaken)) continue;
    const { id, name, spec, aliases = [] } = device;
    const yields = name === spec.name && isTaken(fold(name));
    const free = aliases.filter((alias) => !isTaken(fold(alias)));
    rename(device, yields ? `${id.slice(0, id.indexOf("/"))} node ${name}` : name, free);
  }
  // A whole name beats a room and a name, so a device whose two are another's name gets them as an alias.
  const names = new Set(seen.flatMap(({ keys }) => keys));
  for (const device of seen) {
    const { name, keys, aliases = [] } = device;
    const lost = keys.map((key) => inFull(key, device)).filter((full) => names.has(full) && !keys.includes(full));
    if (lost.length > 0) rename(device, name, [...aliases, ...lost]);
  }
}
