import type { Clock } from "../../kernel/clock.js";
import type { Board } from "../../kernel/config/boards.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import type { Status } from "../../kernel/health.js";
import type { Log } from "../../kernel/log.js";
import type { Mqtt } from "../../kernel/net/mqtt.js";
import type { Network } from "../../kernel/net/network-watch.js";
import type { Tool } from "../../toolbox/tool.js";
import type { DeviceSink } from "../device.js";

export interface SourceContext {
  config: Config;
  clock: Clock;
  log: Log;
  /** The data folder. */
  folder: string;
  board?: Board;
  sink: DeviceSink;
  /** `/readyz` waits for it. It is down until the source says that it is up. */
  status: Status;
  /** A fault that leaves the source working, for `mote doctor` and `mote devices`. Undefined clears it. */
  warn(problem: string | undefined): void;
  /** Present when MQTT_URL is set. */
  mqtt?: Mqtt;
  network?: Network;
}

export interface RunningSource {
  /** Resolves when the source has told all that it knows, or has failed to. The broker is waited for anyway. */
  firstAttempt?: Promise<void>;
  /** For what is no device, such as a serial port. */
  tools?: Tool[];
  /** Has one of its services, such as `notify.notify`, tell the household something. */
  notify?(service: string, message: string): Promise<void>;
  stop(): void | Promise<void>;
}

/** What each source's `index.ts` exports as its default. It does not wait for its peer. */
export type Source = (context: SourceContext) => RunningSource | Promise<RunningSource>;
