import type { Channel, Config } from "../src/api/index.js";

interface Unit {
  isOn(config: Config): boolean;
  /** Opens a door to other machines, which a command that runs for a moment must not do. */
  serviceOnly: boolean;
  load(): Promise<{ default: Channel }>;
}

export const CHANNELS: Unit[] = [
  { isOn: () => true, serviceOnly: false, load: () => import("./cli.js") },
  { isOn: (config) => config.WS, serviceOnly: true, load: () => import("./websocket.js") },
  { isOn: (config) => config.MQTT_URL !== "" && config.MQTT_CHAT, serviceOnly: true, load: () => import("./mqtt.js") },
];
