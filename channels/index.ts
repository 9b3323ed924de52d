import type { Channel, Config } from "../src/api/index.js";
import type { AppChannel } from "./apps/channel.js";

interface Unit<Loaded = Channel> {
  isOn(config: Config): boolean;
  /** Opens a door to other machines, which a command that runs for a moment must not do. */
  serviceOnly: boolean;
  load(): Promise<{ default: Loaded }>;
}

export const CHAT_APPS: Unit<AppChannel>[] = [
  { isOn: (config) => config.TELEGRAM_TOKEN !== "", serviceOnly: true, load: () => import("./apps/telegram.js") },
  { isOn: (config) => config.FEISHU_APP_ID !== "", serviceOnly: true, load: () => import("./apps/feishu.js") },
  { isOn: (config) => config.WECHAT_TOKEN !== "", serviceOnly: true, load: () => import("./apps/wechat.js") },
];

export const CHANNELS: Unit[] = [
  { isOn: () => true, serviceOnly: false, load: () => import("./cli.js") },
  { isOn: (config) => config.WS, serviceOnly: true, load: () => import("./websocket.js") },
  { isOn: (config) => config.MQTT_URL !== "" && config.MQTT_CHAT, serviceOnly: true, load: () => import("./mqtt.js") },
  ...CHAT_APPS,
];
