import { oneLine } from "../discovery/fields.js";
import { powerIn } from "./controls.js";
import { type Capability, type Feature, known, valueIn } from "./listing.js";

/** Home Assistant's device classes, by the names that Zigbee2MQTT gives. */
const BINARY_CLASSES: [RegExp, string][] = [
  [/^garage_door_contact$/, "garage_door"],
  [/^contact$/, "door"],
  [/^(occupancy|presence)$/, "occupancy"],
  [/^(water_leak|rain)$/, "moisture"],
  [/^battery_low$/, "battery"],
  [/^(smoke|gas|carbon_monoxide|vibration|tamper)$/, "$1"],
];
const NUMERIC_CLASSES: [RegExp, string][] = [
  [/^(?:\w+_)?(temperature|humidity)$/, "$1"],
  [/^(illuminance)(?:_lux)?$/, "$1"],
  [/^(power|energy|voltage|current|pressure|battery|pm25|pm10)$/, "$1"],
  [/^soil_moisture$/, "moisture"],
  [/^co2$/, "carbon_dioxide"],
  [/^co$/, "carbon_monoxide"],
  [/^voc$/, "volatile_organic_compounds"],
];

function classOf(classes: [RegExp, string][], { name, property }: Feature): string | undefined {
  const key = name ?? property;
  const found = classes.find(([pattern]) => pattern.test(key));
  return found && key.replace(...found);
}

export function binarySensor(feature: Feature): Capability {
  // `contact: true` means closed, whichever way round a definition gives its values.
  const isContact = (feature.name ?? feature.property) === "contact" && typeof feature.value_on === "boolean";
  const source = isContact ? { ...feature, value_on: false, value_off: true } : feature;
  return {
    traits: { kind: "binary_sensor", verbs: [], deviceClass: classOf(BINARY_CLASSES, feature) },
    sources: { value: source },
    read: (values) => known({ value: powerIn(values, source) }),
  };
}

export function sensor(feature: Feature): Capability {
  const deviceClass = feature.type === "numeric" ? classOf(NUMERIC_CLASSES, feature) : undefined;
  return {
    traits: { kind: "sensor", verbs: [], deviceClass, unit: oneLine(feature.unit ?? "") || undefined },
    sources: { value: feature },
    read(values) {
      const value = valueIn(values, feature);
      if (value === null) return { value: undefined };
      if (typeof value === "number") return { value: String(value) };
      return typeof value === "string" ? { value: oneLine(value) || undefined } : {};
    },
  };
}
