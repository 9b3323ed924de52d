import * as z from "zod/mini";
import { clip, MoteError } from "../../src/api/index.js";
import { findSongs } from "./library.js";
import type { Command, Fields, Mpd } from "./mpd.js";
import type { Change } from "./player.js";

const ANY_MUSIC = /^(play )?(a |some |any |the |my )?(music|songs?|something|anything)$/i;

export const words = z.string().check(z.minLength(1), z.maxLength(200), z.describe("Title, artist, album or genre"));
export const positionMs = z.int().check(z.gte(0), z.lte(1_000_000_000));

export const playInput = z.strictObject({
  query: z.optional(words),
  url: z.optional(z.string().check(z.maxLength(2000), z.describe("Library path or stream URL"))),
  autostart: z.optional(z.boolean()),
  start_position_ms: z.optional(positionMs),
  // openvela's player needs these. MPD finds them out by itself.
  options: z.optional(z.string()),
  format: z.optional(z.string()),
  sample_rate: z.optional(z.int()),
  channels: z.optional(z.int()),
});
type PlayInput = z.infer<typeof playInput>;

export const isPlaying = ({ state }: Fields): boolean => state === "play";

async function isInLibrary(mpd: Mpd, path: string): Promise<boolean> {
  const has = async (filter: string): Promise<boolean> =>
    (await mpd.send(["find", filter, path, "window", "0:1"])).length > 0;
  try {
    return (await has("file")) || (await has("base"));
  } catch (error) {
    if (error instanceof MoteError && error.code !== "unavailable") return false;
    throw error;
  }
}

/** What to put in the queue: nothing, if it is to stay as it is. */
async function choose(mpd: Mpd, { url, query }: PlayInput): Promise<string[]> {
  // Models put a name in `url` too, but a wrong path must not play something like it.
  if (url && (/\/|\.\w{2,4}$/.test(url) || (await isInLibrary(mpd, url)))) return [url];
  const wanted = url ?? query;
  if (!wanted || ANY_MUSIC.test(wanted.trim())) return [];
  const songs = await findSongs(mpd, wanted);
  if (songs.length > 0) return songs.flatMap(({ file }) => file ?? []);
  throw new MoteError("not_found", `Nothing in the music library matches "${clip(wanted, 200)}".`);
}

export async function planPlay(input: PlayInput, before: Fields, mpd: Mpd): Promise<Change> {
  const { autostart = true, start_position_ms: startMs } = input;
  const files = await choose(mpd, input);
  const queued = Number(before.playlistlength);
  if (files.length === 0 && !queued) throw new MoteError("not_found", "The queue is empty. Say what to play.");
  const commands: Command[] = [["clearerror"]];
  if (files.length > 0) {
    // The old queue goes last, so that it plays on if MPD rejects the new one.
    commands.push(...files.map((file): Command => ["add", file]), ["stop"]);
    if (queued) commands.push(["delete", `0:${queued}`]);
  }
  if (!autostart) {
    const describe = ({ playlistlength: count }: Fields): string =>
      `The queue has ${count} ${count === "1" ? "song" : "songs"}. Nothing was started.`;
    return { commands, describe, isMet: ({ playlistlength }) => playlistlength !== "0" };
  }
  if (startMs) commands.push(["seek", files.length > 0 ? 0 : (before.song ?? 0), startMs / 1000]);
  commands.push(files.length > 0 && !startMs ? ["play", 0] : ["play"]);
  // A short sound can be over before the status is read.
  return { commands, isMet: (status) => (isPlaying(status) || status.error ? isPlaying(status) : undefined) };
}
