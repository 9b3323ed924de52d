import type { Config } from "../kernel/config/symbols.gen.js";
import type { Heard } from "./ear.js";
import { framesIn } from "./endpointer.js";
import { afterWakeWord, holdsWakeWord, isAmong, isEcho, saysStop, wordsOf } from "./overheard.js";

/** With more words than this, a "stop" is part of a request, or of other talk. */
const STOP_WORDS_MAX = 2;

/** `spotted` is by a wake word in a transcript, `woken` by any other or a button, and `asked` by Mote's question. */
export type Listening = "spotted" | "woken" | "asked";

interface Situation {
  config: Pick<Config, "VOICE_WAKE" | "VOICE_WAKE_WORD">;
  /** What Mote said that could be echoing. */
  said: readonly string[];
  listening: Listening | undefined;
  isStoppable: boolean;
}

/** A request without text is a wake word alone, or a noise, and Mote listens on. */
type Verdict = { type: "other" | "echo" | "stop" } | { type: "request"; text: string; wakes: boolean };

/** What a transcript means to Mote. */
export function judge(text: string, heard: Heard, situation: Situation): Verdict {
  if (heard.overlaps) return judgeMixture(text, heard, situation);
  const { config, said, listening, isStoppable } = situation;
  if (isOwn(text, heard, situation)) return { type: "echo" };
  const rest = afterWakeWord(text, config.VOICE_WAKE_WORD, heard.holdsWakeWord);
  const request = rest ?? text;
  if (isStoppable && wordsOf(request).length <= STOP_WORDS_MAX && saysStop(request, said)) return { type: "stop" };
  // A spotted wake word may have been still in the transcriber when this began.
  const isAddressed = listening === "spotted" || (listening !== undefined && heard.isAddressed);
  const wakes = rest !== undefined && canWake(situation) && !(isAddressed && listening === "woken");
  return isAddressed || wakes ? { type: "request", text: request, wakes } : { type: "other" };
}

/** Of what was heard while Mote spoke, which may hold its own voice as well. */
function judgeMixture(text: string, { isSlice }: Heard, situation: Situation): Verdict {
  const { config, said, isStoppable } = situation;
  const rest = isSlice ? undefined : afterWakeWord(text, config.VOICE_WAKE_WORD);
  const words = wordsOf(rest ?? "");
  const isClean = !isAmong(words, said) && !words.some((_, n) => n > 0 && isAmong(words.slice(n - 1, n + 1), said));
  const wakes = canWake(situation) && holdsWakeWord(text, config.VOICE_WAKE_WORD);
  const request = wakes && isClean ? (rest ?? "") : "";
  if (isStoppable && wordsOf(request).length <= STOP_WORDS_MAX && saysStop(text, said)) return { type: "stop" };
  return wakes ? { type: "request", text: request, wakes } : { type: "other" };
}

function canWake({ config, said }: Situation): boolean {
  return config.VOICE_WAKE !== "none" && !holdsWakeWord(said.join(" "), config.VOICE_WAKE_WORD);
}

function isOwn(text: string, { speechFrames }: Heard, { said, listening }: Situation): boolean {
  const words = wordsOf(text);
  const isQuote = words.length > 0 && isAmong(words, said);
  // Of a faint echo, a transcriber may make out no more than the "yes". Nobody takes so long to say it.
  if (isQuote && speechFrames > framesIn(1000 + 500 * words.length)) return true;
  // Whoever has just woken Mote may well follow "Turned on the lamp" with "Turn off the lamp".
  return (isQuote || listening === "asked") && isEcho(text, said);
}
