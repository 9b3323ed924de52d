export type Kind =
  | "light"
  | "switch"
  | "fan"
  | "cover"
  | "valve"
  | "lock"
  | "climate"
  | "media_player"
  | "vacuum"
  | "scene"
  | "script"
  | "button"
  | "todo"
  | "weather"
  | "sensor"
  | "binary_sensor";

/** `kinds/` says which kinds take each verb, with what argument, and how its result is observed. */
export const VERBS = [
  ...([
    "on",
    "off",
    "open",
    "close",
    "stop",
    "lock",
    "unlock",
    "set",
    "color",
    "white",
    "temperature",
    "mode",
  ] as const),
  ...([
    "play",
    "pause",
    "next",
    "previous",
    "mute",
    "unmute",
    "start",
    "dock",
    "run",
    "add",
    "complete",
    "remove",
  ] as const),
];
export type Verb = (typeof VERBS)[number];

export interface Command {
  verb: Verb;
  /** For `set`, a level from 0 to 100. For `white`, kelvin. For `temperature`, degrees in the device's unit. */
  value?: number;
  /** For `color`, what `rgbOf` reads. For `mode`, one of the device's modes. For a list, the item. */
  text?: string;
}

export type Rgb = readonly [red: number, green: number, blue: number];

/** A part is absent while it is unknown. */
export interface State {
  /**
   * In Home Assistant's words: `on`, `off`; `open`, `opening`, `closed`, `closing`, `stopped`; `locked`, `locking`,
   * `unlocked`, `unlocking`, `jammed`; a thermostat's mode; `playing`, `paused`, `idle`; `cleaning`, `returning`,
   * `docked`, `error`; the weather's condition. For a sensor, its reading. For a list, its number of open items.
   * For a scene, script or button, anything that differs after each run, such as its time.
   */
  value?: string;
  /** Brightness, how far it is open, speed or volume, from 0 to 100. */
  level?: number;
  /** Each from 0 to 255. A source that knows which of colour and white is showing clears the other. */
  color?: Rgb;
  kelvin?: number;
  /** The temperature that a thermostat is set to. */
  target?: number;
  /** The temperature that a thermostat or a weather service measures. */
  temperature?: number;
  muted?: boolean;
  /** What is playing: its title, or failing that, its number. */
  track?: string;
  /** A list's open items. */
  items?: readonly string[];
  /** The next days' weather, today first. */
  forecast?: readonly { condition?: string; high?: number; low?: number }[];
}

/** The source of the devices that nodes lend to a hub. What it says is another machine's word. */
export const LENT = "node";

/** Where one device is seen through several sources, the one that stands first here is used. */
export const SOURCES = ["homeassistant", "file", "mqtt", "zigbee2mqtt", "tasmota", LENT] as const;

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
  /** Of a sensor's reading, or of the temperatures of a thermostat or the weather. */
  unit?: string;
  /** The verbs of its kind that this device takes. */
  verbs: Verb[];
  /** The parts of its state that it reports. A command that changes another part stays unconfirmed. */
  reports: (keyof State)[];
  /** How coarse its levels are, in points of 100: 25 for a dimmer with four steps. 1 when absent. */
  levelStep?: number;
  /** Its own limits for `white` or `temperature`, where it gives any. */
  range?: readonly [low: number, high: number];
  /** What `mode` can be. */
  modes?: readonly string[];
  /** It is for configuration or diagnosis, so it starts hidden. */
  isAuxiliary?: boolean;
  /** The ids of the devices that a scene, script or group acts on. It is as risky as they are. */
  members?: readonly string[];
  /** It can do something risky that its kind and members do not show, or what it does cannot be known. */
  risky?: boolean;
  /** False if only its name may reach it, and never a group. */
  inAll?: boolean;
  /** What identifies the real thing, from `marks.ts`. Devices of two sources that share a mark are one device. */
  marks?: readonly string[];
  /** MQTT topics that it takes commands on, so that a raw publish to one is judged as a command. */
  commandTopics?: string[];
  /** Resolves once the command has left. Rejects with a `MoteError`, whose code is `timeout` if it may have left. */
  send(command: Command, signal?: AbortSignal): Promise<void>;
  /** Reports what has to be asked for, such as a list's items. Called before a reading is given or a list is changed. */
  refresh?(): Promise<void>;
}

export interface Device extends DeviceSpec {
  state: State;
  available: boolean;
  /** Why it is not available, when the fault is not its own. */
  outage?: string;
}

export interface Skipped {
  id: string;
  source: string;
  reason: string;
}

export interface Area {
  name: string;
  aliases?: string[];
  floor?: { name: string; aliases?: string[] };
  /** The source's own ids for the hardware in it, voice satellites among them. */
  hardware?: string[];
}

/** How a source of devices tells the home what it sees. Nothing here touches the disk. */
export interface DeviceSink {
  /** Adds a device, or replaces its description and keeps its state. False if the home is full. */
  put(spec: DeviceSpec): boolean;
  /** Forgets a device, or a skipped entry. */
  remove(id: string): void;
  /** Lists something that cannot be used, in place of any device with that id. */
  skip(entry: Skipped): void;
  /**
   * Merges into the state. `live` is false for stored state, such as a retained message: it confirms nothing, and its
   * age is unknown unless `ageMs` gives it.
   */
  report(id: string, state: State, live: boolean, ageMs?: number): void;
  /** A device is available until its source says otherwise. `outage` is a sentence that blames the link to it. */
  setAvailable(id: string, available: boolean, outage?: string): void;
  /** Replaces what is known of rooms beyond their names. */
  setAreas(areas: readonly Area[]): void;
  /** Replaces the marks of all that Home Assistant has, exposed or not. Other sources' devices with one are hidden. */
  claim(marks: ReadonlySet<string>): void;
}

/** A device as the owner knows it: its source's description, with the owner's say laid over that. */
export interface KnownDevice extends Device {
  spec: DeviceSpec;
  /** Its name and aliases, folded. */
  keys: string[];
  areaKey: string;
  /** False if only its name can reach it, and never a group. */
  inAll: boolean;
  /** Why it cannot be seen or commanded. */
  hidden?: string;
  /** Neither its source nor the owner has named its room. */
  isRoomless?: boolean;
  /** Another source has the same real thing. */
  isTwin?: boolean;
  staleAfterS?: number;
  /** The uptime of its last report. If that was stored state of unknown age, the uptime at which it was read. */
  seen?: { atMs: number; isExact: boolean };
}
