/** The settings that name a local model. */
import type { ConfigInputs } from "../../kernel/config/layers.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { MoteError } from "../../kernel/errors.js";
import { parseReference } from "./reference.js";

export const ENCODER_SETTINGS = ["INTERPRETER_MODEL", "EMBEDDING_MODEL"] as const;
export const MODEL_SETTINGS = ["LLM_LOCAL_MODEL", ...ENCODER_SETTINGS] as const;
export type EncoderSetting = (typeof ENCODER_SETTINGS)[number];
export type ModelSetting = (typeof MODEL_SETTINGS)[number];

/** LLM_LOCAL_MODEL=none switches the encoders off too. */
export function isOn(setting: ModelSetting, config: Config): boolean {
  return config.LLM_LOCAL_MODEL !== "none" && config[setting] !== "none";
}

/** Says that a model is of the other kind than `setting` takes. */
export function wrongKind(setting: ModelSetting, name: string): string {
  return setting === "LLM_LOCAL_MODEL"
    ? `${name} is an encoder, which cannot write a reply. It belongs in INTERPRETER_MODEL or EMBEDDING_MODEL.`
    : `${name} is not a sentence encoder. Set ${setting} to one, such as minilm-l6.`;
}

export function checkModel(setting: ModelSetting, reference: string): void {
  const { entry } = parseReference(reference, "");
  if (entry && Boolean(entry.isEncoder) === (setting === "LLM_LOCAL_MODEL")) {
    throw new MoteError("setting", wrongKind(setting, entry.name));
  }
}

/** Lets the settings refuse a model that the catalogue does not have, or has for another purpose. */
export const MODEL_CHECKS: ConfigInputs["checks"] = Object.fromEntries(
  MODEL_SETTINGS.map((setting) => [setting, (reference: string) => checkModel(setting, reference)]),
);
