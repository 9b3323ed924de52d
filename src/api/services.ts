import type { Control } from "../home/control.js";
import type { Home } from "../home/home.js";
import type { Clock } from "../kernel/clock.js";
import type { Mqtt } from "../kernel/net/mqtt.js";
import type { Tool } from "../toolbox/tool.js";
import type { Workspace } from "../toolbox/workspace.js";

/** The parts of the runtime that a family of tools is built on. */
export interface Services {
  clock: Clock;
  workspace: Workspace;
  home: Home;
  control: Control;
  /** Present when MQTT_URL is set. */
  mqtt?: Mqtt;
}

export type ToolFamily = (services: Services) => Tool[];
