/** All that `tools/` and `channels/` may import. */
export type { Inbox, Origin } from "../kernel/bus.js";
export type { Config } from "../kernel/config/symbols.gen.js";
export { MoteError, messageOf } from "../kernel/errors.js";
export { frameTooLarge, isFinal, type OutFrame } from "../kernel/frames.js";
export type { Mqtt, MqttMessage } from "../kernel/net/mqtt.js";
export { covers, isFilter, isTopic, isUnder } from "../kernel/net/topics.js";
export { type Channel, type ChannelContext, defineChannel } from "./channel.js";
