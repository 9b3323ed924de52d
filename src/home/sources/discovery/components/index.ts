import * as z from "zod/mini";
import { invalid, unwanted } from "../announcement.js";
import type { Behaviour } from "../behaviour.js";
import * as field from "../fields.js";
import { coverOf } from "./cover.js";
import { basicLightOf } from "./light-basic.js";
import { jsonLightOf } from "./light-json.js";
import { lockOf } from "./lock.js";
import { binarySensorOf, sensorOf } from "./sensors.js";
import { switchOf } from "./switch.js";

type Component = (settings: unknown) => Behaviour;

const LIGHTS = new Map<string, Component>([
  ["basic", basicLightOf],
  ["json", jsonLightOf],
]);

const lightSchema = z.object({ schema: field.keyword });

function lightOf(settings: unknown): Behaviour {
  const schema = field.read(lightSchema, settings).schema ?? "basic";
  return LIGHTS.get(schema)?.(settings) ?? invalid(`the light schema "${schema}" is not supported. Use basic or json.`);
}

const COMPONENTS = new Map<string, Component>([
  ["light", lightOf],
  ["switch", switchOf],
  ["cover", coverOf],
  ["lock", lockOf],
  ["sensor", sensorOf],
  ["binary_sensor", binarySensorOf],
]);

/** Throws the reason why the entity cannot be used. */
export function behaviourOf(component: string, settings: unknown): Behaviour {
  if (component === "") invalid("platform: is missing.");
  return (
    COMPONENTS.get(component)?.(settings) ?? unwanted(`the component "${field.oneLine(component)}" is not supported.`)
  );
}
