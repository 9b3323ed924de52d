/** What the services that Mote and the baseline call do to an entity. Bad data throws, as on the real server. */
import * as z from "zod/mini";
import type { Entity } from "./cases.js";

type Data = Record<string, unknown>;
export type Change = Partial<Pick<Entity, "state" | "attributes" | "items">>;
type Service = (entity: Entity, data: Data) => Change;

const rgbSchema = z.array(z.number()).check(z.length(3));

function ranged(value: unknown, low: unknown, high: unknown): number {
  return z
    .number()
    .check(z.gte(Number(low)), z.lte(Number(high)))
    .parse(value);
}

const becomes =
  (state: string): Service =>
  () => ({ state });

const POWER = { turn_on: becomes("on"), turn_off: becomes("off") };

function shine({ attributes: now }: Entity, { brightness_pct, color_temp_kelvin, rgb_color }: Data): Change {
  const attributes: Data = now.brightness === 0 ? { brightness: 255 } : {};
  if (brightness_pct !== undefined) attributes.brightness = Math.round(2.55 * ranged(brightness_pct, 0, 100));
  if (color_temp_kelvin !== undefined) attributes.color_temp_kelvin = ranged(color_temp_kelvin, 1000, 12_000);
  if (rgb_color !== undefined) attributes.rgb_color = rgbSchema.parse(rgb_color);
  return { state: attributes.brightness === 0 ? "off" : "on", attributes };
}

function travel(kind: string): Record<string, Service> {
  const at = (position: unknown): Change => ({
    state: position === 0 ? "closed" : "open",
    attributes: { current_position: ranged(position, 0, 100) },
  });
  return {
    [`open_${kind}`]: () => at(100),
    [`close_${kind}`]: () => at(0),
    [`set_${kind}_position`]: (_, { position }) => at(position),
    [`stop_${kind}`]: () => ({}),
  };
}

function spin(percentage: unknown): Change {
  return { state: percentage === 0 ? "off" : "on", attributes: { percentage: ranged(percentage, 0, 100) } };
}

const modesOf = ({ attributes }: Entity): string[] => z.array(z.string()).parse(attributes.hvac_modes);

const skip =
  (tracks: number): Service =>
  ({ attributes }) => ({ attributes: { media_track: Number(attributes.media_track ?? 1) + tracks } });

function listing(items: NonNullable<Entity["items"]>): Change {
  return { items, state: String(items.filter(({ status }) => status === "needs_action").length) };
}

/** The list with one item updated, or with no status given, removed. */
function revise({ items = [] }: Entity, { item, status }: Data): Change {
  const found = items.find(({ uid, summary }) => item === uid || item === summary);
  if (!found) throw new Error(`The list has no ${item}.`);
  const kept = status === undefined ? [] : [{ ...found, status: String(status) }];
  return listing(items.toSpliced(items.indexOf(found), 1, ...kept));
}

export const SERVICES: Record<string, Record<string, Service>> = {
  light: { ...POWER, turn_on: shine },
  switch: POWER,
  input_boolean: POWER,
  scene: { turn_on: becomes("activated") },
  lock: { lock: becomes("locked"), unlock: becomes("unlocked") },
  cover: travel("cover"),
  valve: travel("valve"),
  fan: {
    turn_on: ({ attributes }) => spin(attributes.percentage || 100),
    turn_off: () => spin(0),
    set_percentage: (_, { percentage }) => spin(percentage),
  },
  climate: {
    turn_on: (entity) => (entity.state === "off" ? { state: modesOf(entity).find((mode) => mode !== "off") } : {}),
    turn_off: POWER.turn_off,
    set_hvac_mode: (entity, { hvac_mode }) => ({ state: z.enum(modesOf(entity)).parse(hvac_mode) }),
    set_temperature: ({ attributes: { min_temp = 7, max_temp = 35 } }, { temperature }) => ({
      attributes: { temperature: ranged(temperature, min_temp, max_temp) },
    }),
  },
  media_player: {
    ...POWER,
    media_play: becomes("playing"),
    media_pause: becomes("paused"),
    media_stop: becomes("idle"),
    media_next_track: skip(1),
    media_previous_track: skip(-1),
    volume_set: (_, { volume_level }) => ({ attributes: { volume_level: ranged(volume_level, 0, 1) } }),
    volume_mute: (_, { is_volume_muted }) => ({ attributes: { is_volume_muted: z.boolean().parse(is_volume_muted) } }),
  },
  vacuum: {
    start: becomes("cleaning"),
    pause: becomes("paused"),
    stop: becomes("idle"),
    return_to_base: becomes("returning"),
  },
  todo: {
    add_item: ({ items = [] }, { item }) =>
      listing([...items, { uid: `added ${items.length}`, summary: z.string().parse(item), status: "needs_action" }]),
    update_item: revise,
    remove_item: revise,
  },
  weather: { get_forecasts: () => ({}) },
};

/** The `supported_features` of an entity whose file gives none. */
export const FEATURES: Record<string, number> = {
  cover: 1 | 2 | 4 | 8,
  valve: 1 | 2 | 4,
  fan: 1 | 16 | 32,
  climate: 1 | 128 | 256,
  media_player: 1 | 4 | 8 | 16 | 32 | 128 | 256 | 4096 | 16384,
  vacuum: 4 | 8 | 16 | 8192,
  todo: 1 | 2 | 4,
  weather: 1,
};
