import { rgbOf } from "../../color.js";
import type { Command, DeviceSpec, Kind, State, Verb } from "../../device.js";
import type { Attributes } from "./entity.js";

/** A service, the bit of `supported_features` or the test that it needs, and its data. */
type Service = [name: string, needs?: number | ((a: Attributes) => boolean), data?: (command: Command) => object];

/** How the entities of one Home Assistant domain are read and commanded. */
export interface Domain {
  kind: Kind;
  services?: Partial<Record<Verb, Service>>;
  /** The domain of its services, where that is not its own. */
  servedBy?: string;
  /** Gives each part that it can have, so that one that is no longer known is cleared. The default is the value. */
  read?(a: Attributes, value: string | undefined): State;
  describe?(a: Attributes, temperatureUnit: string | undefined): Partial<DeviceSpec>;
}

const COLOR_MODES = ["hs", "xy", "rgb", "rgbw", "rgbww"];
const ON_OFF: Domain["services"] = { on: ["turn_on"], off: ["turn_off"] };

/** The part of the state that a device reports if it takes the verb. */
const PART_OF: Partial<Record<Verb, keyof State>> = {
  set: "level",
  color: "color",
  white: "kelvin",
  temperature: "target",
  mute: "muted",
};

const hasColorMode =
  (...modes: string[]) =>
  (a: Attributes): boolean =>
    a.supported_color_modes?.some((mode) => modes.includes(mode)) ?? false;

const rangeOf = (low?: number, high?: number): DeviceSpec["range"] =>
  low === undefined || high === undefined ? undefined : [low, high];

/** The faintest glow is not 0%. */
const percentOf = (value: number | undefined, full: number): number | undefined =>
  value && Math.max(1, Math.round((100 * value) / full));

const opening = (kind: "cover" | "valve"): Domain => ({
  kind,
  services: {
    open: [`open_${kind}`, 1],
    close: [`close_${kind}`, 2],
    set: [`set_${kind}_position`, 4, ({ value = 0 }) => ({ position: Math.round(value) })],
    stop: [`stop_${kind}`, 8],
  },
  read: (a, value) => ({ value, level: a.current_position }),
});

const light: Domain = {
  kind: "light",
  services: {
    ...ON_OFF,
    set: [
      "turn_on",
      hasColorMode("brightness", "color_temp", "white", ...COLOR_MODES),
      ({ value }) => ({ brightness_pct: value }),
    ],
    color: ["turn_on", hasColorMode(...COLOR_MODES), ({ text }) => ({ rgb_color: rgbOf(text) })],
    white: ["turn_on", hasColorMode("color_temp"), ({ value = 0 }) => ({ color_temp_kelvin: Math.round(value) })],
  },
  read: (a, value) => ({
    value,
    level: percentOf(a.brightness, 255),
    // A white is also given as the colour that is nearest to it.
    color: a.color_mode === "color_temp" ? undefined : a.rgb_color,
    kelvin: a.color_temp_kelvin,
  }),
  describe: (a) => ({ range: rangeOf(a.min_color_temp_kelvin, a.max_color_temp_kelvin) }),
};

const fan: Domain = {
  kind: "fan",
  services: {
    on: ["turn_on", 32],
    off: ["turn_off", 16],
    set: ["set_percentage", 1, ({ value = 0 }) => ({ percentage: Math.round(value) })],
  },
  read: (a, value) => ({ value, level: a.percentage }),
  describe: (a) => ({ levelStep: a.percentage_step }),
};

const climate: Domain = {
  kind: "climate",
  services: {
    on: ["turn_on", 256],
    off: ["set_hvac_mode", (a) => a.hvac_modes?.includes("off") ?? false, () => ({ hvac_mode: "off" })],
    temperature: ["set_temperature", 1, ({ value }) => ({ temperature: value })],
    mode: ["set_hvac_mode", (a) => a.hvac_modes !== undefined, ({ text }) => ({ hvac_mode: text })],
  },
  read: (a, value) => ({ value, target: a.temperature, temperature: a.current_temperature }),
  describe: (a, unit) => ({ unit, modes: a.hvac_modes, range: rangeOf(a.min_temp, a.max_temp) }),
};

const mediaPlayer: Domain = {
  kind: "media_player",
  services: {
    on: ["turn_on", 128],
    off: ["turn_off", 256],
    play: ["media_play", 16384],
    pause: ["media_pause", 1],
    stop: ["media_stop", 4096],
    next: ["media_next_track", 32],
    previous: ["media_previous_track", 16],
    set: ["volume_set", 4, ({ value = 0 }) => ({ volume_level: value / 100 })],
    mute: ["volume_mute", 8, () => ({ is_volume_muted: true })],
    unmute: ["volume_mute", 8, () => ({ is_volume_muted: false })],
  },
  read: (a, value) => ({
    value,
    level: percentOf(a.volume_level, 1),
    muted: a.is_volume_muted,
    track: a.media_title ?? a.media_track?.toString(),
  }),
};

const todo: Domain = {
  kind: "todo",
  services: {
    add: ["add_item", 1, ({ text }) => ({ item: text })],
    remove: ["remove_item", 2, ({ text }) => ({ item: text })],
    complete: ["update_item", 4, ({ text }) => ({ item: text, status: "completed" })],
  },
};

const button: Domain = { kind: "button", services: { run: ["press"] } };
const toggle: Domain = { kind: "switch", services: ON_OFF };

export const DOMAINS: ReadonlyMap<string, Domain> = new Map(
  Object.entries<Domain>({
    light,
    switch: toggle,
    input_boolean: toggle,
    humidifier: toggle,
    siren: { kind: "switch", services: { on: ["turn_on", 1], off: ["turn_off", 2] } },
    group: { ...toggle, servedBy: "homeassistant" },
    fan,
    cover: opening("cover"),
    valve: opening("valve"),
    lock: { kind: "lock", services: { lock: ["lock"], unlock: ["unlock"] } },
    climate,
    media_player: mediaPlayer,
    vacuum: {
      kind: "vacuum",
      services: { start: ["start", 8192], pause: ["pause", 4], stop: ["stop", 8], dock: ["return_to_base", 16] },
    },
    scene: { kind: "scene", services: { run: ["turn_on"] } },
    script: { kind: "script", services: { run: ["turn_on"] }, read: (a) => ({ value: a.last_triggered }) },
    button,
    input_button: button,
    todo,
    weather: {
      kind: "weather",
      read: (a, value) => ({ value, temperature: a.temperature }),
      describe: (a, unit) => ({ unit: a.temperature_unit ?? unit }),
    },
    sensor: { kind: "sensor", describe: (a) => ({ unit: a.unit_of_measurement }) },
    binary_sensor: { kind: "binary_sensor" },
  }),
);

const ALSO_REPORTS: Partial<Record<Kind, (keyof State)[]>> = {
  climate: ["temperature"],
  media_player: ["track"],
  todo: ["items"],
  weather: ["temperature", "forecast"],
};

/** What one entity of a domain can be told, and what it tells. */
export function abilitiesOf({ kind, services = {} }: Domain, a: Attributes): Pick<DeviceSpec, "verbs" | "reports"> {
  const verbs = (Object.keys(services) as Verb[]).filter((verb) => {
    const needs = services[verb]?.[1];
    return typeof needs === "number" ? ((a.supported_features ?? 0) & needs) !== 0 : (needs?.(a) ?? true);
  });
  // An assumed state is only Home Assistant's echo of the last command.
  if (a.assumed_state && verbs.length > 0) return { verbs, reports: [] };
  return { verbs, reports: ["value", ...verbs.flatMap((verb) => PART_OF[verb] ?? []), ...(ALSO_REPORTS[kind] ?? [])] };
}
