import { messageOf } from "../../../kernel/errors.js";
import type { MqttMessage } from "../../../kernel/net/mqtt.js";
import { runOnBroker } from "../discovery/run.js";
import type { RunningSource, SourceContext } from "../source.js";
import type { Fleet } from "./fleet.js";

/** Finds devices through Tasmota's own discovery. The rest of the code loads when the first one is heard of. */
export default function startTasmota(context: SourceContext): RunningSource {
  return runOnBroker(context, "tasmota", (_registry, mqtt) => {
    let fleet: Promise<Fleet> | undefined;
    const tell = (news: (loaded: Fleet) => void): void =>
      void fleet?.then(news).catch((error) => context.warn(`Tasmota discovery failed: ${messageOf(error)}`));
    const onAnnouncement = (message: MqttMessage): void => {
      fleet ??= import("./fleet.js").then(({ startFleet }) => startFleet(context, mqtt));
      tell((loaded) => loaded.hear(message));
    };
    const prefix = context.config.TASMOTA_DISCOVERY_PREFIX;
    const cancels = ["config", "sensors"].map((leaf) => mqtt.subscribe(`${prefix}/+/${leaf}`, onAnnouncement));
    return [...cancels, () => tell((loaded) => loaded.stop())];
  });
}
