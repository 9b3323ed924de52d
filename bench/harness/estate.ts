/** A home of any size. A larger one holds the same house, and then more buildings with rooms of the same sorts. */
import type { Entity, HomeFile } from "./cases.js";

type Fitting = Pick<Entity, "state" | "attributes"> & { domain: string; names: string[] };

const ROOMS = "Kitchen,Lounge,Study,Bedroom,Bathroom,Hallway,Dining Room,Workshop,Nursery,Laundry".split(",");
const BUILDINGS =
  `Alder Birch Cedar Damson Elm Fern Gorse Hazel Iris Juniper Kestrel Larch Mallow Nettle Orchard Poplar \
Quince Rowan Sorrel Thistle Upland Violet Willow Yarrow Harbour Meadow Summit Brook Granite Falcon Heron Otter Badger \
Linden Clover Bramble Heather Jasmine Magnolia`.split(" ");

const DIMMER = { state: "on", attributes: { supported_color_modes: ["brightness"], brightness: 128 } };
const THERMOMETER = { device_class: "temperature", unit_of_measurement: "°C" };

/** Each room has one of each, under a name that changes from room to room. */
const FITTINGS: Fitting[] = [
  {
    domain: "light",
    names: ["Pendant", "Downlights", "Chandelier", "Ceiling Light", "Spotlights", "Track Light"],
    ...DIMMER,
  },
  {
    domain: "light",
    names: ["Floor Lamp", "Sconce", "Desk Lamp", "LED Strip", "Lantern", "Night Light", "Uplighter"],
    ...DIMMER,
  },
  { domain: "cover", names: ["Blind", "Curtains", "Shutter"], state: "open", attributes: { current_position: 100 } },
  {
    domain: "switch",
    names: ["Kettle", "Radio", "Printer", "Humidifier", "Towel Rail", "Charger", "Hotplate", "Compressor", "Diffuser"],
    state: "off",
    attributes: {},
  },
  { domain: "sensor", names: ["Temperature", "Thermometer"], state: "19.5", attributes: THERMOMETER },
];

export function estate(devices: number): HomeFile {
  const names = [...ROOMS, ...BUILDINGS.flatMap((building) => ROOMS.map((room) => `${building} ${room}`))];
  const idOf = (name: string): string => name.toLowerCase().replaceAll(" ", "_");
  const areas = names.slice(0, devices / FITTINGS.length).map((name) => ({ id: idOf(name), name }));
  const entities = areas.flatMap((area, n) =>
    FITTINGS.map(({ domain, names, ...rest }) => {
      const name = `${area.name} ${names[n % names.length]}`;
      return { id: `${domain}.${idOf(name)}`, name, area: area.id, ...rest };
    }),
  );
  if (entities.length !== devices) throw new Error(`The estate cannot have exactly ${devices} devices.`);
  return { unit: "°C", language: "en", floors: [], areas, entities };
}
