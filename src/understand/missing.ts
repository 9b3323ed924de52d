import { nearest } from "../kernel/text.js";
import type { Request } from "./gaps.js";
import { ordersFor } from "./orders.js";
import type { Plan, Planner } from "./plan.js";
import { type Lattice, means } from "./words/lattice.js";

const CLOSEST_MAX = 3;
/** Comparing names is slow, and this is only a hint. */
const COMPARED_MAX = 256;

/** Says that the home has no such device or room, and which are the closest. */
export function missing({ clause, wish }: Request, lattice: Lattice, planner: Planner): Plan {
  const { home, wording } = planner;
  if (home.devices.length === 0) return { ...planner.say("noDevices"), lacks: "device" };
  const naming = clause.pieces.filter((piece) => piece.devices || piece.rooms || means(piece, "noun", "room"));
  const said = lattice.textOf({ from: naming[0]?.from ?? 0, to: naming.at(-1)?.to ?? 0 });
  const [room] = naming.filter((piece) => means(piece, "room")).map((piece) => lattice.textOf(piece));
  const closest = (key: "closestRooms" | "closestDevices", word: string, names: string[]): string[] =>
    names.length > 0 ? [wording.say(key, { names: wording.list(nearest(word, names, CLOSEST_MAX)) })] : [];
  const able = home.devices.slice(0, COMPARED_MAX).flatMap((device) => (ordersFor(device, wish) ? device.name : []));
  const text = wording.sentences([
    room ? wording.say("noSuchRoom", { said: room }) : wording.say("noSuchDevice", { said }),
    ...(room ? closest("closestRooms", room, [...home.areas.values()]) : []),
    ...closest("closestDevices", said, able),
  ]);
  return planner.of({ text, lacks: "device" });
}
