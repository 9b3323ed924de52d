import { Home } from "../../src/home/home.js";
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
  if (plan?.type !== "calls") return plan?.type ?? "abstain";
  const label = (handle) => (home.get(handle) ? `${home.get(handle).name}@${home.get(handle).area ?? ""}` : handle);
  const words = ({ name, args }) =>
    name === "get_current_time"
      ? "time"
      : `${args.action ?? "get"}${args.value ?? ""}${args.text ? `:${args.text}` : ""} ${[args.name].flat().map(label).join("+")}`;
  return plan.calls.map(words).join("; ");
}

export const read = (text, home, scene = {}) => gist(reflex(text, { home, ...scene }), home);
