import {
  type ChannelContext,
  DEFAULT_CHAT,
  defineChannel,
  isFinal,
  isNoRequest,
  MoteError,
  type Mqtt,
  type MqttMessage,
  messageOf,
  type OutFrame,
  readFrame,
  replyTopic,
  requestFilter,
  STARTING,
  type SubscribeOptions,
} from "../src/api/index.js";

const UNSHARED = "The broker has no shared subscriptions, which FLEET needs. Use an MQTT 5 broker, or unset FLEET.";

export default defineChannel({
  name: "mqtt",
  start(context) {
    const { config, status, mqtt, inbox } = context;
    if (!mqtt) throw new MoteError("setting", "Chat over MQTT needs a broker. Set MQTT_URL.");
    const filter = requestFilter(config);
    const denied =
      filter.startsWith("$share/") && config.MQTT_URL === "embedded"
        ? "The embedded broker denied the subscription: it has no shared ones. Take $share/ out of MQTT_TOPIC_IN."
        : `The broker denied the subscription to ${filter}. Allow it, or change MQTT_TOPIC_IN.`;
    const options: SubscribeOptions = {
      qos: 1,
      // A wide MQTT_TOPIC_IN may take in the commands that Mote sends to devices.
      noLocal: true,
      exclusive: true,
      onAnswer(granted) {
        if (config.FLEET && !mqtt.canShare) status.down(UNSHARED);
        else if (granted) status.up();
        else status.down(denied);
      },
    };
    status.down(STARTING);
    const unwatch = mqtt.onConnection((connected) => connected || status.down("Waiting for the broker."));
    const unsubscribe = mqtt.subscribe(filter, (message) => receive(message, mqtt, context), options);
    inbox.onNotice((frame) => mqtt.publish(config.MQTT_TOPIC_OUT, JSON.stringify(frame)).then(() => true));
    return {
      stop() {
        unwatch();
        unsubscribe();
      },
    };
  },
});

function receive(message: MqttMessage, mqtt: Mqtt, { config, log, inbox }: ChannelContext): void {
  const { topic, payload, oversized, correlation } = message;
  if (isNoRequest(message)) return;
  if (message.retained) {
    log.warn(`mqtt: skipped a retained request on ${topic}, which would run at every start. Send it without retain.`);
    return;
  }
  const allowed = replyTopic(message, config);
  const send = async (frame: OutFrame): Promise<void> => {
    if (!isFinal(frame) && frame.type !== "notice") return;
    const options = { correlation: isFinal(frame) ? correlation : undefined };
    await mqtt
      .publish(allowed ?? config.MQTT_TOPIC_OUT, JSON.stringify(frame), options)
      .catch((error) => log.warn(`mqtt: a reply may be lost: ${messageOf(error)}`));
  };

  if (oversized) {
    const content = `The message is larger than ${config.MQTT_PAYLOAD_MAX_KB} KB (MQTT_PAYLOAD_MAX_KB). Send less text.`;
    void send({ type: "error", code: "too_large", content, chat_id: DEFAULT_CHAT });
  } else if (allowed) {
    const origin = { sender: topic, role: config.MQTT_ROLE, defaultChat: DEFAULT_CHAT, lenient: true, send };
    // Until its fleet runs, an agent cannot know what the others have said.
    const thread = requestFilter(config).startsWith("$share/") ? "broken" : undefined;
    (mqtt.fleetInbox ?? inbox).offer(payload, { ...origin, thread });
  } else {
    const rules = { bytesMax: config.FRAME_MAX_KB * 1024, defaultChat: DEFAULT_CHAT, lenient: true };
    const { address, request } = readFrame(payload, rules);
    const content = `Nothing was done. The response topic must be a plain topic under ${config.MQTT_TOPIC_OUT}.`;
    if (request.type !== "ignored") void send({ type: "error", code: "refused", content, ...address });
  }
}
