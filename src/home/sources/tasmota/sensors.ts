import { MoteError } from "../../../kernel/errors.js";
import { isRecord } from "../../../kernel/json.js";
import { UNKNOWN } from "../discovery/behaviour.js";
import type { Piece, Report } from "./piece.js";

const READINGS_MAX = 256;
const DEPTH_MAX = 3;

type Path = string[];
type Quantity = [name: string, deviceClass?: string, unit?: string];

/** What is not here is still read, but with no unit, and starts hidden. */
function quantitiesOf({ TempUnit, PressureUnit }: Report): Map<string, Quantity> {
  const degrees = TempUnit === "F" ? "°F" : "°C";
  const pressure = typeof PressureUnit === "string" ? PressureUnit : "hPa";
  return new Map<string, Quantity>([
    ["Temperature", ["Temperature", "temperature", degrees]],
    // With the class, it would be given as the temperature of its room.
    ["DewPoint", ["Dew Point", undefined, degrees]],
    ["Humidity", ["Humidity", "humidity", "%"]],
    ["Moisture", ["Moisture", "moisture", "%"]],
    ["Pressure", ["Pressure", "pressure", pressure]],
    ["SeaPressure", ["Sea Level Pressure", undefined, pressure]],
    ["Illuminance", ["Illuminance", "illuminance", "lx"]],
    ["CarbonDioxide", ["CO2", "carbon_dioxide", "ppm"]],
    ["eCO2", ["Estimated CO2", "carbon_dioxide", "ppm"]],
    ["TVOC", ["VOC", "volatile_organic_compounds_parts", "ppb"]],
    ["PM2.5", ["PM2.5", "pm25", "µg/m³"]],
    ["PM10", ["PM10", "pm10", "µg/m³"]],
    ["Distance", ["Distance", "distance", "cm"]],
    ["Weight", ["Weight", "weight", "kg"]],
    ["Battery", ["Battery", "battery", "%"]],
    ["Power", ["Power", "power", "W"]],
    ["Voltage", ["Voltage", "voltage", "V"]],
    ["Current", ["Current", "current", "A"]],
    ["Frequency", ["Frequency", "frequency", "Hz"]],
    ["Total", ["Energy Total", "energy", "kWh"]],
    ["Today", ["Energy Today", "energy", "kWh"]],
    ["Yesterday", ["Energy Yesterday", "energy", "kWh"]],
  ]);
}

/** The way to each number. Null counts, because a sensor that failed at start-up reports that. */
function* pathsIn(value: unknown, path: Path = []): Iterable<Path> {
  if (typeof value === "number" || value === null) {
    if (path.length > 1) yield path;
  } else if (typeof value === "object" && path.length < DEPTH_MAX) {
    for (const [key, inner] of Object.entries(value))
      if (!/^Shutter\d/.test(key)) yield* pathsIn(inner, [...path, key]);
  }
}

function valueAt(report: Report, path: Path): unknown {
  let value: unknown = report;
  for (const key of path) {
    if (isRecord(value)) value = value[key];
    else if (Array.isArray(value)) value = value[Number(key)];
    // A meter that announces several phases may report one as a plain number.
    else if (key !== "0") return undefined;
  }
  return value === null ? UNKNOWN : value;
}

/** The sensors in the sample report that a device gives on `PREFIX/MAC/sensors`. */
export function sensorsOf(sample: Report): Piece[] {
  const quantities = quantitiesOf(sample);
  const paths = [...pathsIn(sample)];
  if (paths.length > READINGS_MAX) throw new MoteError("too_large", `it has more than ${READINGS_MAX} readings.`);
  const found = paths.map((path) => {
    const [chip = "", ...keys] = path;
    const phase = keys.length > 1 && /^\d+$/.test(keys[1] ?? "") ? String(Number(keys.pop()) + 1) : "";
    const [, key = "", pin = ""] = (chip === "ANALOG" && /^(\D+)(\d+)$/.exec(keys.join())) || ["", keys.at(-1)];
    const quantity = /^(Total|Today|Yesterday)$/.test(key) && chip !== "ENERGY" ? undefined : quantities.get(key);
    // The processor's own temperature is not that of the room.
    const isAuxiliary = !quantity || chip === "ESP32";
    const [name, device_class, unit_of_measurement] = quantity ?? [keys.join(" ")];
    const settings = { device_class, unit_of_measurement, entity_category: isAuxiliary ? "diagnostic" : undefined };
    return { path, chip, isAuxiliary, settings, name: `${name} ${phase || (quantity ? pin : "")}`.trim() };
  });
  return found.map(({ path, chip, isAuxiliary, name, settings }) => {
    const needsChip =
      isAuxiliary || found.some((other) => !other.isAuxiliary && other.name === name && other.path !== path);
    return {
      key: path.join(" "),
      component: "sensor",
      name: needsChip && chip !== "ENERGY" ? `${chip} ${name}` : name,
      settings,
      readings: [["state_topic", (report) => valueAt(report, path)]],
    };
  });
}
