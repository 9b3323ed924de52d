import * as z from "zod/mini";
import { clamp, MoteError, type Tool } from "../../src/api/index.js";
import { isStream, withoutSecrets } from "./library.js";
import type { Fields, Mpd } from "./mpd.js";
import { isPlaying, planPlay, playInput, positionMs } from "./play.js";
import { type Change, describeVolume, hasVolume } from "./player.js";

const NO_INPUT = z.object({});
/** A hardware mixer lands on its nearest step, which can be this many percent away. */
const MIXER_STEP = 5;

/** A tool that changes the player. */
interface Control<Input> extends Pick<Tool<Input>, "name" | "description" | "input" | "keywords" | "assess" | "skips"> {
  plan(input: Input, before: Fields, mpd: Mpd): Change | Promise<Change>;
}

const control = <Input>(spec: Control<Input>): Control<Input> => spec;
const undoIf = (isChanged: boolean, name: string): Change["undo"] => (isChanged ? [{ name, args: {} }] : []);

/** Running off the end of the queue is no fault, but a song that will not play is. */
const hasNoFault = (status: Fields): boolean => isPlaying(status) || !status.error;

export const CONTROLS: Control<unknown>[] = [
  control({
    name: "music_play",
    description: "Play music by name, path or stream URL, or with none, go on with the queue.",
    input: playInput,
    keywords: ["play", "listen to", "put on some", "radio"],
    assess({ url, query }, { caller }) {
      // MPD would fetch it from wherever it points, inside the home's network too.
      if ((isStream(url) || url?.startsWith("/")) && caller.role !== "owner") {
        throw new MoteError("refused", "Only an owner may play a URL. Name something in the music library.");
      }
      const wanted = isStream(url) ? `a stream from ${withoutSecrets(url ?? "")}` : JSON.stringify(url ?? query);
      return { summary: `play ${wanted ?? "the music in the queue"}` };
    },
    plan: planPlay,
  }),
  control({
    name: "music_pause",
    description: "Pause the music.",
    input: NO_INPUT,
    keywords: ["pause"],
    assess: () => ({ summary: "pause the music" }),
    plan: (_, before) => ({
      commands: [["pause", 1]],
      isMet: (status) => !isPlaying(status),
      undo: undoIf(isPlaying(before), "music_resume"),
    }),
  }),
  control({
    name: "music_resume",
    description: "Resume the paused music.",
    input: NO_INPUT,
    keywords: ["resume", "unpause", "continue playing", "keep playing"],
    assess: () => ({ summary: "resume the music" }),
    plan: (_, before) => ({
      commands: [["clearerror"], ["play"]],
      isMet: isPlaying,
      undo: undoIf(!isPlaying(before), "music_pause"),
    }),
  }),
  control({
    name: "music_stop",
    description: "Stop the music.",
    input: NO_INPUT,
    keywords: ["stop the music", "stop music", "stop playing", "stop the song", "music off", "off the music"],
    assess: () => ({ summary: "stop the music" }),
    plan: () => ({ commands: [["stop"]], isMet: ({ state }) => state === "stop" }),
  }),
  control({
    name: "music_next",
    skips: true,
    description: "Skip to the next song.",
    input: NO_INPUT,
    keywords: ["next song", "next track", "skip"],
    assess: () => ({ summary: "skip to the next song" }),
    plan: () => ({ commands: [["clearerror"], ["next"]], isMet: hasNoFault }),
  }),
  control({
    name: "music_previous",
    skips: true,
    description: "Go back to the previous song.",
    input: NO_INPUT,
    keywords: ["previous song", "previous track", "last song", "back a song"],
    assess: () => ({ summary: "go back to the previous song" }),
    plan: () => ({ commands: [["clearerror"], ["previous"]], isMet: hasNoFault }),
  }),
  control({
    name: "music_seek",
    description: "Jump to a position in the current song, in milliseconds.",
    input: z.strictObject({ position_ms: positionMs }),
    keywords: ["seek", "jump to", "fast forward", "into the song"],
    assess: ({ position_ms }) => ({ summary: `jump to ${position_ms / 1000} s in the song` }),
    plan({ position_ms }, { duration }) {
      const seconds = position_ms / 1000;
      if (seconds > Number(duration)) throw new MoteError("invalid", `The song is only ${Number(duration)} s long.`);
      return { commands: [["clearerror"], ["seekcur", seconds]], isMet: hasNoFault };
    },
  }),
  control({
    name: "music_set_volume",
    description: "Set the music volume, from 0 to 100, or change it by some points.",
    input: z
      .strictObject({
        volume: z.optional(z.int().check(z.gte(0), z.lte(100))),
        by: z.optional(z.int().check(z.gte(-100), z.lte(100))),
      })
      .check(z.refine(({ volume, by }) => volume !== undefined || by !== undefined, "give volume, or by")),
    keywords: ["volume", "louder", "quieter", "mute"],
    assess: ({ volume, by = 0 }) => ({
      summary: volume === undefined ? `turn the music ${by < 0 ? "down" : "up"}` : `set the music volume to ${volume}%`,
    }),
    plan({ volume: given, by = 0 }, before) {
      if (given === undefined && !hasVolume(before)) throw new MoteError("unavailable", describeVolume(before));
      const volume = given ?? clamp(Number(before.volume) + by, 0, 100);
      return {
        commands: [["setvol", volume]],
        isMet: (status) => (hasVolume(status) ? Math.abs(Number(status.volume) - volume) <= MIXER_STEP : undefined),
        describe: describeVolume,
        undo: hasVolume(before) ? [{ name: "music_set_volume", args: { volume: Number(before.volume) } }] : undefined,
      };
    },
  }),
];
