import { Home } from "../../src/home/home.js";
import { KINDS } from "../../src/home/kinds.js";
import { reflex } from "../../src/understand/reflex.js";
import { addDevice } from "../support/mote.js";

/** Each device is `[kind, name, area?, spec?]`. */
export function homeOf(devices) {
  const home = new Home(1000);
  for (const [kind, name, area, spec] of devices) addDevice(home, kind, name, { area, ...spec });
  return home;
}

export const plainHome = () =>
  homeOf([
    ["light", "Kitchen Light", "Kitchen"],
    ["switch", "Kitchen Fan", "Kitchen"],
    ["light", "Hall Lamp", "Hall"],
    ["switch", "Hall Fan", "Hall"],
    ["lock", "Front Door", "Hall"],
    ["light", "Back Porch Light", "Porch"],
    ["cover", "Study Blinds", "Study"],
    ["sensor", "Study Temperature", "Study", { deviceClass: "temperature", state: { value: "19" } }],
  ]);

/** A plan in a few words: "on Hall Lamp", "get Front Door", "ask", "say" or "abstain". */
export function gist(plan, home) {
  if (!plan) return "abstain";
  if (plan.calls.length === 0) return plan.question ? "ask" : "say";
  const label = (handle) => (home.get(handle) ? `${home.get(handle).name}@${home.get(handle).area ?? ""}` : handle);
  const words = ({ name, args }) =>
    args.name === undefined
      ? name.replace("get_current_", "")
      : `${args.action ?? "get"}${args.value ?? ""}${args.text ? `:${args.text}` : ""} ${[args.name].flat().map(label).join("+")}`;
  return [...plan.calls.map(words), ...(plan.question ? ["ask"] : [])].join("; ");
}

export const read = (text, home, scene = {}) => gist(reflex(text, { home, ...scene }), home);

/** A home of every kind, with floors, makers' names and a device's settings. */
export function fullHome() {
  const home = new Home(100);
  const [down, up] = [{ name: "Ground Floor", aliases: ["Downstairs"] }, { name: "Upstairs" }];
  const rooms = { Snug: down, Scullery: down, "Front Hall": down, "Main Bedroom": up, "Box Bedroom": up, Studio: up };
  home.setAreas(Object.entries(rooms).map(([name, floor]) => ({ name, floor })));
  const heats = { modes: ["off", "heat"], unit: "°C" };
  for (const [kind, name, area, state, spec] of [
    ["light", "Snug Pendant", "Snug", { value: "on", level: 60 }],
    ["light", "Arc Lamp", "Snug", { value: "off" }],
    ["light", "Scullery Light", "Scullery", { value: "on", level: 100 }],
    ["light", "Lantern", "Front Hall", { value: "off" }],
    ["light", "Left Nightstand", "Main Bedroom", { value: "off" }],
    ["light", "Right Nightstand", "Main Bedroom", { value: "off" }],
    ["light", "Box Bedroom Light", "Box Bedroom", { value: "off" }],
    ["light", "Yeelight 1S Anglepoise", "Studio", { value: "on", level: 40, kelvin: 4000 }],
    ["switch", "Tapo P110 Kiln", "Studio", { value: "off" }],
    ["switch", "Tapo P110 Kiln LED", "Studio", { value: "on" }],
    ["switch", "Xmas Star", undefined, { value: "off" }],
    ["fan", "Studio Fan", "Studio", { value: "on", level: 50 }],
    ["fan", "Tower Fan", "Main Bedroom", { value: "off" }, { levelStep: 25 }],
    ["cover", "Snug Curtains", "Snug", { value: "open", level: 100 }, { deviceClass: "curtain" }],
    ["cover", "Studio Blind", "Studio", { value: "open", level: 60 }, { deviceClass: "blind" }],
    ["cover", "Scullery Blind", "Scullery", { value: "open", level: 100 }, { deviceClass: "blind" }],
    ["cover", "Carport Gate", undefined, { value: "closed", level: 0 }, { deviceClass: "gate" }],
    ["valve", "Orchard Drip", undefined, { value: "open", level: 100 }],
    ["lock", "Front Door", "Front Hall", { value: "locked" }],
    ["lock", "Back Door", "Scullery", { value: "unlocked" }],
    ["climate", "Hive Lower", "Front Hall", { value: "heat", target: 20 }, heats],
    ["climate", "Daikin", "Studio", { value: "off", target: 22 }, { ...heats, modes: ["off", "heat", "cool"] }],
    ["media_player", "Bravia", "Snug", { value: "paused", level: 30 }, { deviceClass: "tv" }],
    ["media_player", "Marshall Acton II", "Studio", { value: "playing", level: 40 }, { deviceClass: "speaker" }],
    ["switch", "Marshall Acton II Bass Boost", "Studio", { value: "on" }],
    ["vacuum", "Sir Sucks", "Scullery", { value: "docked" }],
    ["scene", "Wind Down", undefined, {}],
    ["todo", "Errands", undefined, { value: "1", items: ["Post the parcel"] }],
    ["todo", "Shopping", undefined, { value: "1", items: ["Leeks"] }],
    ["sensor", "Ruuvi 3F Temperature", "Main Bedroom", { value: "18" }, { deviceClass: "temperature" }],
    ["binary_sensor", "Studio Window", "Studio", { value: "on" }, { deviceClass: "window" }],
    ["binary_sensor", "Snug Window", "Snug", { value: "off" }, { deviceClass: "window" }],
  ]) {
    addDevice(home, kind, name, { area, state, verbs: Object.keys(KINDS[kind].verbs), ...spec });
  }
  return home;
}
