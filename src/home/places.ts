import type { Area } from "./device.js";
import { fold } from "./names.js";

/** Zigbee2MQTT and Tasmota have no rooms, so their users put the room first in the name. */
const COMMON_ROOMS = [
  ...["Living Room", "Dining Room", "Family Room", "Master Bedroom", "Guest Bedroom", "Guest Room", "Laundry Room"],
  ..."Attic Balcony Basement Bathroom Bedroom Cellar Den Garage Garden Hall Hallway Kitchen Landing".split(" "),
  ..."Laundry Lounge Nursery Office Pantry Patio Porch Shed Study Workshop".split(" "),
];

/** The home's rooms under all of their names. */
export class Places {
  /** Each room's name, by its key: the name folded. */
  readonly rooms = new Map<string, string>();
  /** The keys of the rooms that each folded name, alias or floor covers. */
  readonly covers = new Map<string, string[]>();
  /** Room keys by folded name or alias. */
  readonly #keys = new Map<string, string>();
  readonly #guesses = new Map(COMMON_ROOMS.map((room) => [fold(room), room]));

  constructor(areas: readonly Area[]) {
    for (const { name } of areas) this.add(name);
    for (const { name, aliases = [], floor } of areas) {
      const key = fold(name);
      for (const alias of aliases.map(fold)) if (!this.#keys.has(alias)) this.#keys.set(alias, key);
      const others = [...aliases, ...(floor ? [floor.name, ...(floor.aliases ?? [])] : [])].map(fold);
      // A room's own name means that room, even if a floor is called the same.
      for (const other of others.filter((said) => said !== "" && !this.rooms.has(said))) {
        this.covers.set(other, [...new Set([...(this.covers.get(other) ?? []), key])]);
      }
    }
  }

  /** The key of the room with this name or alias, whether or not there is one. */
  keyOf(name: string): string {
    const said = fold(name);
    return this.#keys.get(said) ?? said;
  }

  /** Makes sure that a room exists, and returns its key. A node's room joins a floor of that name, and does not oust it. */
  add(name: string, isLent = false): string {
    const key = this.keyOf(name);
    if (key !== "" && !this.rooms.has(key)) {
      this.rooms.set(key, name);
      this.covers.set(key, [...((isLent && this.covers.get(key)) || []), key]);
      this.#keys.set(key, key);
    }
    return key;
  }

  /** The room that a device's name starts with. "Bedroom 2 Lamp" is not in the Bedroom. */
  guess(deviceName: string): string | undefined {
    const words = fold(deviceName).split(" ");
    for (let length = Math.min(3, words.length - 1); length > 0; length--) {
      const start = words.slice(0, length).join(" ");
      const room = this.rooms.get(this.#keys.get(start) ?? "") ?? this.#guesses.get(start);
      if (room) return /^\d+$/.test(words[length] ?? "") ? `${room} ${words[length]}` : room;
    }
    return undefined;
  }
}
