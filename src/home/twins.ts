import { type DeviceSpec, LENT, SOURCES } from "./device.js";
import { isNameMark, mark as markOf } from "./marks.js";

const rankOf = (source: string): number => (SOURCES as readonly string[]).indexOf(source);

/** The marks that show two devices to be one. */
export function firmMarks({ id, source, marks = [] }: DeviceSpec): string[] {
  const firm = marks.filter((mark) => !isNameMark(mark));
  return source === SOURCES[0] ? [...firm, markOf.entityId(id)] : firm;
}

/** For each device, the source that has the same real thing and comes before its own. */
export function twinFinder(
  all: readonly DeviceSpec[],
  claimed: ReadonlySet<string>,
): (device: DeviceSpec) => string | undefined {
  const first = new Map<string, number>();
  for (const device of all) {
    if (device.source === SOURCES[0]) first.set(markOf.entityId(device.id), 0);
    // A node's marks can hide nothing but its own device.
    if (device.source === SOURCES[0] || device.source === LENT) continue;
    // Home Assistant knows no topics, so its claim reaches a hand-written entry through the announcement of the same one.
    const rank = device.marks?.some((mark) => claimed.has(mark)) ? 0 : rankOf(device.source);
    for (const mark of firmMarks(device)) first.set(mark, Math.min(rank, first.get(mark) ?? SOURCES.length));
  }
  return ({ marks = [], source }) => {
    const rank = Math.min(...marks.map((mark) => (claimed.has(mark) ? 0 : (first.get(mark) ?? SOURCES.length))));
    return rank < rankOf(source) ? SOURCES[rank] : undefined;
  };
}
