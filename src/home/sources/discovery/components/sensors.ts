import * as z from "zod/mini";
import type { State } from "../../../device.js";
import { readFloat } from "../../template/index.js";
import { type Behaviour, powerReader, UNKNOWN } from "../behaviour.js";
import * as field from "../fields.js";
import type { Payload } from "../payload.js";

const READING_CHARS_MAX = 255;
const OPTIONS_MAX = 256;
const WORDY_CLASSES = ["date", "enum", "timestamp", "uptime"];

const shared = {
  state_topic: field.stateTopic,
  value_template: field.valueTemplate,
  device_class: field.keyword,
  expire_after: field.seconds,
};

const sensorSchema = z.object({
  ...shared,
  unit_of_measurement: field.label,
  state_class: field.keyword,
  suggested_display_precision: field.keyword,
  options: field.listOf(field.label, OPTIONS_MAX),
});

const binarySchema = z.object({
  ...shared,
  ...field.power,
  off_delay: field.seconds,
});

export function sensorOf(settings: unknown): Behaviour {
  const own = field.read(sensorSchema, settings);
  const { device_class: deviceClass, unit_of_measurement: unit, options } = own;
  const isNumeric =
    !WORDY_CLASSES.includes(deviceClass ?? "") &&
    Boolean(deviceClass ?? unit ?? own.state_class ?? own.suggested_display_precision);

  const read = (payload: Payload): State | undefined => {
    const reading = field.oneLine(own.value_template?.(payload) ?? payload.value, READING_CHARS_MAX);
    if (reading === UNKNOWN) return { value: undefined };
    if (isNumeric) return Number.isFinite(readFloat(reading)) ? { value: reading } : undefined;
    return options?.length && !options.includes(reading) ? undefined : { value: reading || undefined };
  };
  return {
    traits: {
      kind: "sensor",
      verbs: [],
      reports: ["value"],
      deviceClass: deviceClass ?? undefined,
      unit: unit ?? undefined,
    },
    readers: [{ topic: own.state_topic, read }],
    expireAfterS: own.expire_after,
  };
}

export function binarySensorOf(settings: unknown): Behaviour {
  const own = field.read(binarySchema, settings);
  return {
    traits: { kind: "binary_sensor", verbs: [], reports: ["value"], deviceClass: own.device_class ?? undefined },
    readers: [powerReader(own.state_topic, own.value_template, own)],
    expireAfterS: own.expire_after,
    offDelayS: own.off_delay,
  };
}
