import * as z from "zod/mini";
import { invalid, unwanted } from "../announcement.js";
import type { Behaviour } from "../behaviour.js";
import * as field from "../fields.js";
import type { Settings } from "../shorthand.js";
import { climateOf } from "./climate.js";
import { coverOf } from "./cover.js";
import { fanOf } from "./fan.js";
import { basicLightOf } from "./light-basic.js";
import { jsonLightOf } from "./light-json.js";
import { templateLightOf } from "./light-template.js";
import { lockOf } from "./lock.js";
import { binarySensorOf, sensorOf } from "./sensors.js";
import { switchOf } from "./switch.js";
import { buttonOf, sceneOf } from "./triggers.js";
import { vacuumOf } from "./vacuum.js";
import { valveOf } from "./valve.js";

type Component = (settings: Settings) => Behaviour;

const LIGHTS = new Map<string, Component>([
  ["basic", basicLightOf],
  ["json", jsonLightOf],
  ["template", templateLightOf],
]);

const lightSchema = z.object({ schema: field.keyword });

function lightOf(settings: Settings): Behaviour {
  const schema = field.read(lightSchema, settings).schema ?? "basic";
  return (
    LIGHTS.get(schema)?.(settings) ??
    invalid(`the light schema "${schema}" is not supported. Use basic, json or template.`)
  );
}

const COMPONENTS = new Map<string, Component>([
  ["light", lightOf],
  ["switch", switchOf],
  ["cover", coverOf],
  ["lock", lockOf],
  ["fan", fanOf],
  ["valve", valveOf],
  ["climate", climateOf],
  ["vacuum", vacuumOf],
  ["scene", sceneOf],
  ["button", buttonOf],
  ["sensor", sensorOf],
  ["binary_sensor", binarySensorOf],
]);

/** Throws the reason why the entity cannot be used. */
export function behaviourOf(component: string, settings: Settings): Behaviour {
  if (component === "") invalid("platform: is missing.");
  return (
    COMPONENTS.get(component)?.(settings) ?? unwanted(`the component "${field.oneLine(component)}" is not supported.`)
  );
}
