import type { HttpPort } from "../../kernel/net/http-port.js";
import type { VectorParts } from "../vectors.js";
import { catalogue } from "./catalogue.js";
import { Forwarding } from "./forwarding.js";
import { Hub } from "./hub.js";
import { Lending } from "./lending.js";
import type { SpeechParts } from "./lending-speech.js";

export interface RunningHub {
  hub: Hub;
  forwarding: Forwarding;
  http: HttpPort;
  stop(): void;
}

export async function startHub(parts: SpeechParts & VectorParts & { http: HttpPort }): Promise<RunningHub> {
  const { config, http } = parts;
  const hub = new Hub(parts);
  const forwarding = new Forwarding(parts);
  hub.start([catalogue(parts, hub.members()), new Lending(parts), forwarding]);
  const release = hub.listen(http);
  const withdraw = config.HUB_MDNS ? (await import("../mdns.js")).announce(parts, http) : undefined;
  const stop = (): void => {
    withdraw?.();
    release();
    hub.stop();
  };
  return { hub, forwarding, http, stop };
}
