import type { Inbox } from "../kernel/bus.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { Status } from "../kernel/health.js";
import type { Log } from "../kernel/log.js";
import type { ChatSocket } from "../kernel/net/control-socket.js";
import type { HttpPort } from "../kernel/net/http-port.js";
import type { Mqtt } from "../kernel/net/mqtt.js";

export interface ChannelContext {
  /** Live symbols change in place, so read a value when it is needed. */
  config: Config;
  log: Log;
  inbox: Inbox;
  /** The channel counts as up once `start` returns, unless it has said otherwise. */
  status: Status;
  socket: ChatSocket;
  /** Present when MQTT_URL is set. */
  mqtt?: Mqtt;
  /** Present when WS is on. */
  http?: HttpPort;
}

/** A way in. It moves bytes: the bus checks size, shape and room, and the agent does the rest. */
export interface Channel {
  name: string;
  start(context: ChannelContext): RunningChannel | Promise<RunningChannel>;
}

export interface RunningChannel {
  stop(): void | Promise<void>;
}

export function defineChannel(channel: Channel): Channel {
  return channel;
}
