import { MoteError } from "../errors.js";
import type { Health } from "../health.js";
import { MqttLink, type MqttLinkOptions } from "./mqtt-link.js";

interface Parts extends Omit<MqttLinkOptions, "status" | "url" | "clientId"> {
  health: Health;
  installation: string;
  onStop(stop: () => unknown): void;
}

/** The link to the broker of MQTT_URL, and the broker itself if that is `embedded`. */
export async function startMqtt({ health, installation, onStop, ...shared }: Parts): Promise<MqttLink> {
  const { config } = shared;
  // Not checked with the other settings, because `mote config set` gives one of the two at a time.
  if (!config.MQTT_CERT_FILE !== !config.MQTT_KEY_FILE) {
    throw new MoteError("setting", "A client certificate needs both MQTT_CERT_FILE and MQTT_KEY_FILE. Set the other.");
  }
  let url = config.MQTT_URL;
  if (url === "embedded") {
    const broker = await (await import("./embedded-broker.js")).startEmbeddedBroker(shared);
    onStop(() => broker.stop());
    health.unit("embedded broker").up(`listening on ${broker.url}`);
    url = broker.url;
  }
  const clientId = config.MQTT_CLIENT_ID || `mote-${installation}`;
  const mqtt = new MqttLink({ ...shared, status: health.unit("broker"), url, clientId });
  await mqtt.start();
  onStop(() => mqtt.stop());
  return mqtt;
}
