import { existsSync } from "node:fs";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { parseReference } from "../../llm/store/reference.js";
import { isOn, MODEL_SETTINGS } from "../../llm/store/settings.js";
import { forWhisper, listensWithWhisper } from "../../voice/engine/needs.js";
import { voicePlace, whisperPlace } from "../../voice/models/locate.js";

export interface NeededModel {
  setting: string;
  name: string;
  /** A file, or a folder of files. */
  path: string;
  /** The setting gives a path, where others give a name that means the same in any model folder. */
  isOwn: boolean;
}

/** The models that the settings name, present or not. Those for speech count if Mote listens. */
export function modelsOf(config: Config): NeededModel[] {
  const language = MODEL_SETTINGS.filter((setting) => isOn(setting, config)).map((setting) => {
    const { name, path, sources } = parseReference(config[setting], config.MODEL_DIR);
    return { setting, name, path, isOwn: sources.length === 0 };
  });
  const places = {
    STT_MODEL: listensWithWhisper(config) ? whisperPlace(forWhisper(config)) : undefined,
    TTS_VOICE: config.TTS === "builtin" ? voicePlace(config) : undefined,
  };
  const speech = Object.entries(places).flatMap(([setting, place]) =>
    place ? [{ setting, name: place.name, path: place.folder, isOwn: !place.hubPath }] : [],
  );
  return [...language, ...(config.VOICE || config.VOICE_SATELLITES.length > 0 ? speech : [])];
}

export const isPresent = ({ path }: NeededModel): boolean => existsSync(path);
