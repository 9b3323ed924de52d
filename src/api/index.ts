/** All that `tools/` and `channels/` may import. */

export { type Command, type Device, VERBS, type Verb } from "../home/device.js";
export { fitCommand, hasRisk, isRisky, KIND_NAMES, verbFor } from "../home/kinds.js";
export { DEVICE_GET, DEVICE_SET, select } from "../home/select.js";
export { Wording, worstOutcome } from "../home/wording.js";
export { clamp, jittered, keepLatest } from "../kernel/bounds.js";
export type { Feishu } from "../kernel/chats/feishu.js";
export type { AppName, Pairing } from "../kernel/chats/pairing.js";
export type { Call, ChatServer, Fault } from "../kernel/chats/server.js";
export { type Cancel, type Clock, DAYS, describeTime, sleep, within } from "../kernel/clock.js";
export type { Config } from "../kernel/config/symbols.gen.js";
export { errnoOf, MoteError, messageOf } from "../kernel/errors.js";
export { frameTooLarge, isFinal, type OutFrame, readFrame } from "../kernel/frames.js";
export { STARTING } from "../kernel/health.js";
export { isRecord, isTooDeep, parseJson } from "../kernel/json.js";
export { type Pass, refuseUpgrade } from "../kernel/net/http-port.js";
export type { Mqtt, MqttMessage, SubscribeOptions } from "../kernel/net/mqtt.js";
export { DEFAULT_CHAT, isNoRequest, replyTopic, requestFilter } from "../kernel/net/mqtt-requests.js";
export { covers, isFilter, isTopic, isUnder } from "../kernel/net/topics.js";
export type { Web, WebReply } from "../kernel/net/web.js";
export type { Output } from "../kernel/pool.js";
export { type CommandLine, type Program, runProgram, startProgram } from "../kernel/program.js";
export { writeDurably } from "../kernel/storage/durable.js";
export { StateFile } from "../kernel/storage/state-file.js";
export { clip, counted, decodeText, listOf, nearest, squeeze, utf8Head } from "../kernel/text.js";
export type { Caller } from "../kernel/trust.js";
export { check } from "../kernel/zod.js";
export type { Picture } from "../llm/model.js";
export type { FamilyUnit } from "../toolbox/family.js";
export { defineTool, type Tool, type ToolContext, type ToolResult } from "../toolbox/tool.js";
export type { Workspace } from "../toolbox/workspace.js";
export { type Channel, type ChannelContext, defineChannel } from "./channel.js";
export type { Services } from "./services.js";

/** The chat apps' HTTP APIs, which cost nothing until one is on. */
export const chatServers = () => import("../kernel/chats/index.js");
