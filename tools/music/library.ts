import { posix } from "node:path";
import { clip } from "../../src/api/index.js";
import { type Fields, type Mpd, quote } from "./mpd.js";

export const FOUND_MAX = 100;
/** MPD takes lines of up to 4 KB. */
const WORDS_MAX = 12;
const NAME_CHARS_MAX = 120;

/** What people say around a name. */
const FILLER = /^(a|an|the|by|from|of|and|some|any|something|anything|my|play|music|songs?|tracks?|album|-)$/i;

export const isStream = (file = ""): boolean => file.includes("://");

/** A stream's URL can hold a login or a token, and members may ask what is playing. */
export const withoutSecrets = (text: string): string =>
  text.replace(/\b[a-z][\w+.-]{0,32}:\/\/(?:[^\s/]*@)?([^\s/?#"']*)[^\s"']*/gi, "$1");

function titleOf({ Title, Name, file = "" }: Fields): string {
  return Title ?? Name ?? (isStream(file) ? withoutSecrets(file.replace(/[\s"']/g, "")) : posix.parse(file).name);
}

export function nameOf(song: Fields): string {
  return `"${clip(titleOf(song), NAME_CHARS_MAX)}"${song.Artist ? ` by ${clip(song.Artist, NAME_CHARS_MAX)}` : ""}`;
}

const wordsOf = (query: string): string[] => query.split(/\s+/).filter(Boolean).slice(0, WORDS_MAX);
const keyWordsOf = (query: string): string[] => wordsOf(query).filter((word) => !FILLER.test(word));

async function songsWith(mpd: Mpd, words: string[]): Promise<Fields[]> {
  if (words.length === 0) return [];
  // Each word is in a tag or in the path. Filters have NOT and AND, but no OR.
  const terms = words.map(quote).map((word) => `(!((!(any contains ${word})) AND (!(file contains ${word}))))`);
  const songs: Fields[] = [];
  for (const [key, value] of await mpd.send(["search", `(${terms.join(" AND ")})`, "window", `0:${FOUND_MAX}`])) {
    if (key === "file") songs.push({});
    const song = songs.at(-1);
    if (song) song[key] ??= value;
  }
  return songs;
}

/** The songs that have every word, in the library's order, except that one with this very title comes first. */
export async function findSongs(mpd: Mpd, query: string): Promise<Fields[]> {
  const exact = await songsWith(mpd, wordsOf(query));
  const songs = exact.length > 0 ? exact : await songsWith(mpd, keyWordsOf(query));
  const isNamed = (song: Fields): number => Number(titleOf(song).toLowerCase() === query.trim().toLowerCase());
  return songs.sort((a, b) => isNamed(b) - isNamed(a));
}
