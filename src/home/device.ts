export type Kind = "light" | "switch" | "cover" | "lock" | "sensor" | "binary_sensor";

export const VERBS = ["on", "off", "open", "close", "stop", "lock", "unlock", "set"] as const;
export type Verb = (typeof VERBS)[number];

export interface Command {
  verb: Verb;
  /** For `set`: the level, from 0 to 100. */
  value?: number;
}

export interface State {
  /**
   * In Home Assistant's words: `on`, `off`; `open`, `opening`, `closed`, `closing`, `stopped`; `locked`, `locking`,
   * `unlocked`, `unlocking`, `jammed`. For a sensor, its reading. Absent while unknown.
   */
  value?: string;
  /** A light's brightness or how far a cover is open, from 0 to 100. */
  level?: number;
}

/** What a source knows about a device, apart from its state. */
export interface DeviceSpec {
  /** Stable across restarts and renames, and unique across sources. */
  id: string;
  source: string;
  kind: Kind;
  name: string;
  /** Other names that it answers to. */
  aliases?: string[];
  area?: string;
  /** Home Assistant's device class, such as `garage` or `temperature`. */
  deviceClass?: string;
  unit?: string;
  /** The verbs of its kind that this device takes. */
  verbs: Verb[];
  /** The parts of its state that it reports. A command that changes another part stays unconfirmed. */
  reports: (keyof State)[];
  /** How coarse its levels are, in points of 100: 25 for a dimmer with four steps. 1 when absent. */
  levelStep?: number;
  /** MQTT topics that it takes commands on, so that a raw publish to one is judged as a command. */
  commandTopics?: string[];
  /** Resolves once the command has left. Rejects with a `MoteError`, whose code is `timeout` if it may have left. */
  send(command: Command): Promise<void>;
}

export interface Device extends DeviceSpec {
  state: State;
  available: boolean;
}

export interface Skipped {
  id: string;
  source: string;
  reason: string;
}

/** How a source of devices tells the home what it sees. Nothing here touches the disk. */
export interface DeviceSink {
  /** Adds a device, or replaces its description and keeps its state. False if the home is full. */
  put(spec: DeviceSpec): boolean;
  /** Forgets a device, or a skipped entry. */
  remove(id: string): void;
  /** Lists something that cannot be used, in place of any device with that id. */
  skip(entry: Skipped): void;
  /** Merges into the state. `live` is false for stored state, such as a retained message: it confirms nothing. */
  report(id: string, state: State, live: boolean): void;
  /** A device is available until its source says otherwise. */
  setAvailable(id: string, available: boolean): void;
}
