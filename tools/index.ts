import type { Config, ToolFamily } from "../src/api/index.js";

interface Unit {
  isOn(config: Config): boolean;
  load(): Promise<{ default: ToolFamily }>;
}

export const TOOL_FAMILIES: Unit[] = [
  { isOn: () => true, load: () => import("./devices.js") },
  { isOn: () => true, load: () => import("./time.js") },
  { isOn: (config) => config.FILE_TOOLS, load: () => import("./files.js") },
  // Loaded under `deny` too: the policy is live, and a refusal should name it.
  { isOn: () => true, load: () => import("./shell.js") },
  { isOn: (config) => config.MQTT_URL !== "", load: () => import("./mqtt.js") },
];
