import {
  type ChannelContext,
  canPublish,
  defineChannel,
  isFinal,
  isUnder,
  MoteError,
  type Mqtt,
  type MqttMessage,
  messageOf,
  type OutFrame,
  readFrame,
  STARTING,
  type SubscribeOptions,
} from "../src/api/index.js";

const DEFAULT_CHAT = "mqtt_default";

export default defineChannel({
  name: "mqtt",
  start(context) {
    const { config, status, mqtt } = context;
    if (!mqtt) throw new MoteError("setting", "Chat over MQTT needs a broker. Set MQTT_URL.");
    const denied = `The broker denied the subscription to ${config.MQTT_TOPIC_IN}. Allow it, or change MQTT_TOPIC_IN.`;
    const options: SubscribeOptions = {
      qos: 1,
      // A wide MQTT_TOPIC_IN may take in the commands that Mote sends to devices.
      noLocal: true,
      exclusive: true,
      onAnswer: (granted) => (granted ? status.up() : status.down(denied)),
    };
    status.down(STARTING);
    const unwatch = mqtt.onConnection((connected) => connected || status.down("Waiting for the broker."));
    const unsubscribe = mqtt.subscribe(config.MQTT_TOPIC_IN, (message) => receive(message, mqtt, context), options);
    return {
      stop() {
        unwatch();
        unsubscribe();
      },
    };
  },
});

function receive(message: MqttMessage, mqtt: Mqtt, { config, log, inbox }: ChannelContext): void {
  const { topic, payload, oversized, correlation, responseTopic = config.MQTT_TOPIC_OUT } = message;
  // That is how a retained message is cleared.
  if (payload.length === 0 && !oversized) return;
  if (message.retained) {
    log.warn(`mqtt: skipped a retained request on ${topic}, which would run at every start. Send it without retain.`);
    return;
  }
  // Otherwise a sender could have Mote publish to a topic that only Mote may write to.
  const allowed = canPublish(responseTopic) && isUnder(responseTopic, config.MQTT_TOPIC_OUT);
  const send = async (frame: OutFrame): Promise<void> => {
    if (!isFinal(frame) && frame.type !== "notice") return;
    const options = { correlation: isFinal(frame) ? correlation : undefined };
    await mqtt
      .publish(allowed ? responseTopic : config.MQTT_TOPIC_OUT, JSON.stringify(frame), options)
      .catch((error) => log.warn(`mqtt: a reply may be lost: ${messageOf(error)}`));
  };

  if (oversized) {
    const content = `The message is larger than ${config.MQTT_PAYLOAD_MAX_KB} KB (MQTT_PAYLOAD_MAX_KB). Send less text.`;
    void send({ type: "error", code: "too_large", content, chat_id: DEFAULT_CHAT });
  } else if (allowed) {
    inbox.offer(payload, { sender: topic, role: config.MQTT_ROLE, defaultChat: DEFAULT_CHAT, lenient: true, send });
  } else {
    const rules = { bytesMax: config.FRAME_MAX_KB * 1024, defaultChat: DEFAULT_CHAT, lenient: true };
    const { address, request } = readFrame(payload, rules);
    const content = `Nothing was done. The response topic must be a plain topic under ${config.MQTT_TOPIC_OUT}.`;
    if (request.type !== "ignored") void send({ type: "error", code: "refused", content, ...address });
  }
}
