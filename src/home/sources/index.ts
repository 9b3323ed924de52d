import type { Board } from "../../kernel/config/boards.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import type { Source } from "./source.js";

interface Unit {
  name: string;
  isOn(config: Config, board: Board): boolean;
  load(): Promise<{ default: Source }>;
}

const onMqtt = (symbol: keyof Config) => (config: Config) => config.MQTT_URL !== "" && config[symbol] !== false;

export const SOURCE_UNITS: Unit[] = [
  {
    name: "hardware",
    isOn: ({ HARDWARE }, { hardware }) => HARDWARE && hardware !== undefined,
    load: () => import("./board/index.js"),
  },
  { name: "home assistant", isOn: ({ HA_URL }) => HA_URL !== "", load: () => import("./home-assistant/index.js") },
  // Even with no broker, so that a file that cannot work is not ignored in silence.
  { name: "devices file", isOn: () => true, load: () => import("./file/index.js") },
  { name: "discovery", isOn: onMqtt("MQTT_DISCOVERY"), load: () => import("./discovery/index.js") },
  { name: "zigbee2mqtt", isOn: onMqtt("ZIGBEE2MQTT"), load: () => import("./zigbee2mqtt/index.js") },
  { name: "tasmota", isOn: onMqtt("TASMOTA"), load: () => import("./tasmota/index.js") },
];
