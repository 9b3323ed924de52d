import * as z from "zod/mini";
import { defineTool, type Services, type Tool } from "../../src/api/index.js";
import { CONTROLS } from "./controls.js";
import { FOUND_MAX, findSongs, nameOf } from "./library.js";
import { type Fields, Mpd, passwordOf } from "./mpd.js";
import { words } from "./play.js";
import { apply, describePlayer, describeVolume, readStatus, report } from "./player.js";

const SHOWN_MAX = 10;

function describeFound(songs: Fields[], keyword: string): string {
  if (songs.length === 0) return `Nothing in the music library matches "${keyword}".`;
  const count = songs.length === 1 ? "1 song" : `${songs.length}${songs.length < FOUND_MAX ? "" : " or more"} songs`;
  const lines = songs.slice(0, SHOWN_MAX).map((song) => `${nameOf(song)} (${song.file})`);
  return [`Found ${count}${songs.length > SHOWN_MAX ? `. The first ${SHOWN_MAX}` : ""}:`, ...lines].join("\n");
}

export default function musicTools({ config, clock, hide }: Services): Tool[] {
  const url = new URL(config.MPD_URL);
  hide(passwordOf(url));
  const shared = { role: "member", speaks: true } as const;

  const search = defineTool({
    ...shared,
    name: "music_search",
    description: "Search the music library.",
    input: z.strictObject({ keyword: words }),
    effect: "read",
    keywords: ["music library", "songs", "albums", "tracks", "find music", "find the song"],
    run: async ({ keyword }, { signal }) =>
      describeFound(await Mpd.session(url, signal, (mpd) => findSongs(mpd, keyword)), keyword),
  });

  const status = defineTool({
    ...shared,
    name: "music_status",
    description: "Tell what music is playing, and the volume.",
    input: z.object({}),
    effect: "read",
    keywords: ["is playing", "whats playing", "now playing", "what song", "which song", "who sings"],
    async run(_input, { signal }) {
      const now = await Mpd.session(url, signal, readStatus);
      return report(now, `${describePlayer(now)} ${describeVolume(now)}`);
    },
  });

  const controls = CONTROLS.map(({ plan, ...declared }) =>
    defineTool({
      ...shared,
      ...declared,
      effect: "act",
      run: (input, { signal }) =>
        Mpd.session(url, signal, async (mpd) =>
          apply(mpd, await plan(input, await readStatus(mpd), mpd), clock, signal),
        ),
    }),
  );

  return [search, status, ...controls];
}
