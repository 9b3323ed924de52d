import type { MqttLink } from "../../kernel/net/mqtt-link.js";
import type { MeshParts } from "../parts.js";

export interface RunningFleet {
  agents(): { id: string; name: string; online: boolean }[];
  stop(): void | Promise<void>;
}

export function startFleet(_parts: MeshParts & { mqtt: MqttLink; installation: string }): RunningFleet {
  return { agents: () => [], stop() {} };
}
