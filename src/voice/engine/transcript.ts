/** Whisper learned from subtitles, so it describes sounds, and it can fall into a loop. */

/** An opening bracket may never be closed. */
const DESCRIPTION =
  /\[[^\]]*\]?|\([^)]*\)?|（[^）]*）?|【[^】]*】?|<[^>]*>|\*+[^*]*\*+|[♪♫♬]+[^♪♫♬]*[♪♫♬]*|[🎵🎶]|>>|\uFFFD/gu;

/** People say a word three times, and a code may hold one digit more often than that. */
const WORD_REPEATS_MAX = 3;
const DIGIT_REPEATS_MAX = 8;
const DIGIT = /^(\d+|zero|oh|one|two|three|four|five|six|seven|eight|nine)$/;
/** A phrase this long is a loop as soon as it comes twice. */
const SENTENCE_WORDS = 3;

/** For scripts with no spaces, and for "ha-ha-ha-". */
const LOOP_IN_A_WORD = /([^\s\d]{1,20}?)\1{5,}/gu;

/** How many words from `start` on only say again the `size` words before, if that is more than a person would. */
function loopLength(keys: string[], start: number, size: number): number {
  let length = 0;
  while (start + length < keys.length && keys[start + length] === keys[start + length - size]) length++;
  const phrase = keys.slice(start - size, start);
  const isCode = phrase.every((key) => DIGIT.test(key));
  const timesMax = isCode ? DIGIT_REPEATS_MAX : size < SENTENCE_WORDS ? WORD_REPEATS_MAX : 1;
  if (length < size * timesMax) return 0;
  // A loop that runs to the end is cut off anywhere. Otherwise a part of the phrase begins something new.
  return start + length === keys.length ? length : length - (length % size);
}

function withoutLoops(words: string[]): string[] {
  const keys = words.map((word) => word.toLowerCase().replace(/(?<![.,!?;:…])[.,!?;:…]+$/, ""));
  for (let start = 1; start < keys.length; start++) {
    for (let size = 1; size <= start; size++) {
      const length = loopLength(keys, start, size);
      for (const list of [keys, words]) list.splice(start, length);
    }
  }
  return words;
}

/** What was said, or "" if nothing was. */
export function spokenWords(transcript: string): string {
  const words = transcript.replace(DESCRIPTION, " ").replace(LOOP_IN_A_WORD, "$1").match(/\S+/g) ?? [];
  const text = withoutLoops(words).join(" ");
  return /[\p{L}\p{N}]/u.test(text) ? text.replace(/^- /, "") : "";
}
