import type { Services, Tool } from "../../src/api/index.js";
import { batteryTool } from "./battery.js";
import { networkTool } from "./network.js";
import { cpuTool, diskTool, memoryTool } from "./resources.js";
import { serviceTools } from "./systemd.js";
import { temperatureTool } from "./temperature.js";
import { Tree } from "./tree.js";
import { wifiTools } from "./wifi.js";

export default function boardTools({ config, clock, folder, hide }: Services): Tool[] {
  const tree = new Tree(config.SYSTEM_ROOT);
  return [
    cpuTool(tree, clock),
    temperatureTool(tree),
    memoryTool(tree),
    diskTool(tree, folder),
    batteryTool(tree),
    networkTool(tree),
    ...wifiTools(hide),
    ...serviceTools(),
  ];
}
