import type { Kind } from "../../home/device.js";
import type { KnownDevice } from "../../home/home.js";
import { isEntrance } from "../../home/kinds.js";

/** A kind, or after a colon, those of it with one of these classes. An empty class is none. */
type Sort = Kind | `${Kind}:${string}`;

/** What a noun covers besides the devices that have it in their name. `weak` counts only where nothing else does. */
interface Noun {
  strong?: Sort[];
  weak?: Sort[];
}

const WINDOW_COVERS: Sort[] = ["cover:blind,shade,curtain,shutter,"];
const sensor = (classes: string, ...weak: Sort[]): Noun => ({ strong: [`sensor:${classes}`], weak });
const detector = (classes: string): Noun => ({ strong: [`binary_sensor:${classes}`] });

/** A noun that is not here, such as `kettle`, is found by name alone. */
export const NOUNS: Readonly<Record<string, Noun>> = {
  light: { strong: ["light"] },
  lamp: { weak: ["light"] },
  ceiling: { weak: ["light", "fan"] },
  switch: { strong: ["switch"] },
  plug: { strong: ["switch:outlet"], weak: ["switch"] },
  fan: { strong: ["fan"] },
  cover: { strong: ["cover"] },
  blind: { strong: ["cover:blind,shade"], weak: WINDOW_COVERS },
  curtain: { strong: ["cover:curtain"], weak: WINDOW_COVERS },
  shutter: { strong: ["cover:shutter"], weak: WINDOW_COVERS },
  awning: { strong: ["cover:awning"] },
  gate: { strong: ["cover:gate"] },
  door: { strong: ["lock", "cover:door,garage", "binary_sensor:door,garage_door"] },
  window: { strong: ["cover:window", "binary_sensor:window"] },
  lock: { strong: ["lock"] },
  valve: { strong: ["valve"] },
  thermostat: { strong: ["climate"] },
  heating: { strong: ["climate:heat"] },
  heater: { weak: ["climate:heat"] },
  aircon: { weak: ["climate:cool"] },
  player: { strong: ["media_player"] },
  music: { strong: ["media_player:speaker,receiver,"], weak: ["media_player"] },
  tv: { strong: ["media_player:tv"] },
  speaker: { strong: ["media_player:speaker"], weak: ["media_player:receiver,"] },
  receiver: { strong: ["media_player:receiver"] },
  vacuum: { strong: ["vacuum"] },
  scene: { strong: ["scene"] },
  script: { strong: ["script"] },
  button: { strong: ["button"] },
  list: { strong: ["todo"] },
  shopping: { weak: ["todo"] },
  weather: { strong: ["weather"] },
  outside: { weak: ["weather"] },
  sensor: { strong: ["sensor", "binary_sensor"] },
  temperature: sensor("temperature", "climate", "weather"),
  humidity: sensor("humidity"),
  battery: sensor("battery", "binary_sensor:battery"),
  power: sensor("power", "sensor:energy"),
  energy: sensor("energy", "sensor:power"),
  co2: sensor("carbon_dioxide"),
  air: sensor("aqi,pm25,carbon_dioxide,volatile_organic_compounds"),
  pressure: sensor("pressure,atmospheric_pressure"),
  motion: detector("motion,occupancy,presence"),
  leak: detector("moisture"),
  smoke: detector("smoke"),
};

/** These tell one device from another, and name none alone: "back off" is not about the Back Porch Light. */
const MODIFIERS = ["left", "right", "back", "front", "floor", "reading", "christmas", "fairy"];

export const isModifier = (noun: string): boolean => MODIFIERS.includes(noun);

export const kindOfSort = (sort: Sort): Kind => sort.split(":")[0] as Kind;

/** A thermostat's classes are its modes. */
function classesOf(device: KnownDevice): readonly string[] {
  if (device.kind === "climate") return device.modes?.flatMap((mode) => mode.split("_")) ?? ["heat", "cool"];
  // A garage door that announces no class is still no blind.
  return [device.deviceClass ?? (device.kind === "cover" && isEntrance(device) ? "door" : "")];
}

export function isOfSort(device: KnownDevice, sort: Sort): boolean {
  const [kind, classes] = sort.split(":");
  return device.kind === kind && (!classes || classesOf(device).some((each) => classes.split(",").includes(each)));
}
