import type { Inbox } from "../kernel/bus.js";
import type { Pairing } from "../kernel/chats/pairing.js";
import type { Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { Status } from "../kernel/health.js";
import type { Log } from "../kernel/log.js";
import type { ChatSocket } from "../kernel/net/control-socket.js";
import type { HttpPort } from "../kernel/net/http-port.js";
import type { Mqtt } from "../kernel/net/mqtt.js";
import type { Web } from "../kernel/net/web.js";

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
  web?: Web;
  clock?: Clock;
  /** The data folder. */
  folder?: string;
  /** Who may write by a chat app. */
  pairing?(): Promise<Pairing>;
  /** The words in mono sound at 16 kHz. */
  transcribe?(samples: Int16Array, signal: AbortSignal): Promise<string>;
  /** Hears that the network link has gone or returned, until the returned function is called. */
  onNetwork?(listener: (isUp: boolean) => void): () => void;
}

/** A way in. It moves bytes: the bus checks size, shape and room, and the agent does the rest. */
export interface Channel {
  name: string;
  start(context: ChannelContext): RunningChannel | Promise<RunningChannel>;
}

interface RunningChannel {
  stop(): void | Promise<void>;
}

export function defineChannel(channel: Channel): Channel {
  return channel;
}
