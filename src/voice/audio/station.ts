import type { Station, VoiceBase } from "../speech.js";
import { listen } from "./microphone.js";
import { speaker } from "./speaker.js";

/** This board's own microphone and loudspeaker. */
export function boardStation({
  config,
  clock,
  warn,
}: VoiceBase & { warn(problem: string | undefined): void }): Station {
  return {
    name: "board",
    get area() {
      return config.VOICE_AREA || undefined;
    },
    listen: (signal) => listen(config.VOICE_INPUT, clock, warn, signal),
    play: speaker(config.VOICE_OUTPUT, clock),
  };
}
