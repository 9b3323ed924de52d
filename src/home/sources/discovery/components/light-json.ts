import * as z from "zod/mini";
import type { State } from "../../../device.js";
import { roundHalfEven } from "../../template/index.js";
import { type Behaviour, levelStepOf, those } from "../behaviour.js";
import * as field from "../fields.js";
import type { Payload } from "../payload.js";
import { brightnessOf, FULL, levelOf, scaleField } from "./brightness.js";

const schema = z.object({
  command_topic: field.commandTopic,
  state_topic: field.optionalStateTopic,
  brightness: z._default(field.flag, false),
  brightness_scale: scaleField,
  supported_color_modes: field.listOf(field.keyword, 16),
});

const VALUES = new Map<unknown, string | undefined>([
  ["ON", "on"],
  ["OFF", "off"],
  [null, undefined],
]);

/** A light that takes and reports all its attributes in one JSON object. */
export function jsonLightOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  const { brightness_scale: scale, supported_color_modes: modes = [] } = own;
  const isDimmable = modes.length > 0 ? modes.some((mode) => mode !== "onoff") : own.brightness;

  const read = ({ value_json: message }: Payload): State | undefined => {
    if (!(message instanceof Map) || !message.has("state")) return undefined;
    const [word, raw]: unknown[] = [message.get("state"), message.get("brightness")];
    const state: State = VALUES.has(word) ? { value: VALUES.get(word) } : {};
    if (isDimmable && (typeof raw === "bigint" || typeof raw === "number") && raw > 0) {
      state.level = levelOf(roundHalfEven((Number(raw) * FULL) / scale));
    }
    return state;
  };

  return {
    traits: {
      kind: "light",
      verbs: those({ on: true, off: true, set: isDimmable }),
      reports: those({ value: own.state_topic, level: isDimmable && own.state_topic }),
      levelStep: levelStepOf(scale),
      commandTopics: [own.command_topic],
    },
    readers: [{ topic: own.state_topic, read }],
    encode(command) {
      const wanted = brightnessOf(command);
      const brightness = wanted ? Math.max(1, roundHalfEven((wanted * scale) / FULL)) : undefined;
      return [[own.command_topic, JSON.stringify({ state: wanted === 0 ? "OFF" : "ON", brightness })]];
    },
  };
}
