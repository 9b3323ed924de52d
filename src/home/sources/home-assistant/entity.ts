import * as z from "zod/mini";

/** Integrations put anything in attributes, so one of the wrong type counts as absent. */
export const lenient = <T extends z.core.SomeType>(schema: T): z.ZodMiniCatch<z.ZodMiniOptional<T>> =>
  z.catch(z.optional(schema), undefined);

const text = lenient(z.string().check(z.maxLength(255)));
const texts = lenient(z.array(z.string()));
const number = lenient(z.number());
const flag = lenient(z.boolean());

/** The attributes that say what a device is and can do. */
const DESCRIPTIVE = {
  friendly_name: text,
  device_class: text,
  supported_features: number,
  assumed_state: flag,
  unit_of_measurement: text,
  temperature_unit: text,
  supported_color_modes: texts,
  min_color_temp_kelvin: number,
  max_color_temp_kelvin: number,
  percentage_step: number,
  hvac_modes: texts,
  min_temp: number,
  max_temp: number,
  entity_id: texts,
  group_entities: texts,
};

/** All others are dropped as they arrive: they are most of a large home's bytes. */
const attributesSchema = z.object({
  ...DESCRIPTIVE,
  brightness: number,
  color_mode: text,
  rgb_color: lenient(z.tuple([z.number(), z.number(), z.number()])),
  color_temp_kelvin: number,
  current_position: number,
  percentage: number,
  temperature: number,
  current_temperature: number,
  volume_level: number,
  is_volume_muted: flag,
  media_title: text,
  media_track: number,
  last_triggered: text,
});
export type Attributes = z.infer<typeof attributesSchema>;

export interface Entity {
  state: string;
  attributes: Attributes;
  /** By Home Assistant's wall clock. */
  updatedMs?: number;
}

const partsSchema = z.object({ s: lenient(z.string()), a: lenient(attributesSchema), lc: number, lu: number });
const changeSchema = z.object({ "+": lenient(partsSchema), "-": lenient(z.object({ a: texts })) });
export type Change = z.infer<typeof changeSchema>;

/** An event of `subscribe_entities`: those added, changed and removed. */
export const entitiesEventSchema = z.object({
  a: lenient(z.record(z.string(), lenient(partsSchema))),
  c: lenient(z.record(z.string(), lenient(changeSchema))),
  r: texts,
});

export const domainOf = (id: string): string => id.slice(0, id.indexOf("."));

/** Applies a difference in place, and says whether the entity has to be described again. */
export function applyChange(entity: Entity, { "+": added, "-": removed }: Change): boolean {
  const attributes: Record<string, unknown> = entity.attributes;
  const gone = (removed?.a ?? [])
    .filter((key) => Object.hasOwn(attributes, key))
    .map((key) => [key, undefined] as const);
  let isReshaped = false;
  for (const [key, value] of [...gone, ...Object.entries(added?.a ?? {})]) {
    isReshaped ||= key in DESCRIPTIVE && String(value) !== String(attributes[key]);
    attributes[key] = value;
  }
  entity.state = added?.s ?? entity.state;
  const updatedS = added?.lu ?? added?.lc;
  if (updatedS !== undefined) entity.updatedMs = updatedS * 1000;
  return isReshaped;
}
