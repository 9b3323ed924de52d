import type { Config } from "../../kernel/config/symbols.gen.js";

/** The settings as Whisper takes them. It also hears the wake word for a server, whose name for a model it cannot use. */
export function forWhisper(config: Config): Config {
  return config.STT === "builtin" ? config : { ...config, STT: "builtin", STT_MODEL: "" };
}

/** Whether an open microphone needs Whisper on this board. */
export function listensWithWhisper({ STT, VOICE_WAKE }: Config): boolean {
  return STT === "builtin" || (VOICE_WAKE === "builtin" && STT !== "hub");
}
