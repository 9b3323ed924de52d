import { createHash } from "node:crypto";
import { fold, hasPhrase } from "../home/names.js";
import { errandModel } from "../understand/errands/errands.js";
import type { Offerable } from "../understand/errands/relevance.js";
import type { Intent } from "../understand/prose/intent.js";
import type { Background } from "./background.js";
import { isOfMemory } from "./later-tools.js";
import type { Turn } from "./turn.js";

const REQUEST_CHARS_MAX = 500;

const anyOf = (words: string): RegExp => new RegExp(`\\b(${words.trim().split(/\s+/).join("|")})\\b`);

/** The forms of question whose answers keep. Only English is read well enough to be sure. */
const TIMELESS = [
  // Definitions.
  /^(define|whats? (is )?the (meaning|definition|origin|history) of|whats? (is )?the difference between) /,
  /^(whats|what is|what are) (an? \w+( \w+)?|\w+)$/,
  /^what does .+ (mean|stand for)$/,
  // Explanations. With "the", the thing is likely one of the user's own.
  /^explain (?!the )(an? )?\w+( \w+)?$/,
  /^(explain )?how (?!.*\bthe\b).+ (works?|forms?|made)$/,
  /^why (do (?!the )|(is|are|does|do) the (sky|sea|oceans?|earth|sun|stars) )/,
  // History.
  /^who (wrote|painted|composed|invented|discovered|founded|was the first) /,
  /^(when|where|what year|in what year) (was|were) .+ (born|invented|discovered|founded|built|written)$/,
  /^(when|why|how) did .*\b(war|empire|revolution|dynasty)\b/,
  // Geography.
  /^(whats|what is) the (capital|currency|official language) of /,
  /^(whats|what is|which is) the \w+est (river|mountain|lake|ocean|desert|island|country|continent|planet)\b/,
  /^(where|how (tall|high|long|deep)) is (mount|lake|the river) /,
];
/** The moment, the speaker, this place, this machine, and chance. */
const PARTICULAR = anyOf(`
  now today.? tonight tomorrow.? yesterday.? current(ly)? latest recent(ly)? newest last next still yet already ago
  until till since soon upcoming left time date days? weeks? weekend months? years? season hours? minutes? clock old age
  morning afternoon evening night late early (mon|tues|wednes|thurs|fri|satur|sun)day sunrise sunset moon
  weather forecast rain(ing)? snow(ing)? temperature warm hot cold humid(ity)? dark news happen(s|ed|ing) going
  prices? costs? worth rate stocks? score winning playing running open(ed)? closed status state traffic
  i im ive me my mine we us our you your youre here there this these those that it its home house room outside inside
  near(by|est)? anyone anybody someone everything up new on off
  cpu memory disk battery network wifi ip uptime files? folder notes? list logs? camera random dice coin`);

/** Stands for all that is sent but the note of time and devices. Only a question about the world at large has one. */
export function cacheKeyOf(
  turn: Turn,
  request: string,
  intent: Intent,
  tools: readonly Offerable[],
  background: Background,
): string | undefined {
  const { entries, notes, lastTurn } = turn.session;
  const hasObserved = notes.summary || entries.some(({ message }) => message.role === "tool");
  if (turn.isRetry || notes.plan || hasObserved || lastTurn.length > 1 || request.length > REQUEST_CHARS_MAX)
    return undefined;
  const words = fold(request);
  // Whether a question is about the home is told by its clauses, not by a word such as "why".
  const others = tools.filter((tool) => !tool.name.startsWith("device_") && !isOfMemory(tool));
  const isGeneral =
    TIMELESS.some((form) => form.test(words)) &&
    !PARTICULAR.test(words) &&
    !/\w[./]\w/.test(request) &&
    intent.clauses.every(({ mood, isAboutHome, reach }) => mood === "question" && !isAboutHome && reach.length === 0) &&
    !others.some(({ name, keywords = fold(name).split(" ") }) => keywords.some((word) => hasPhrase(words, word))) &&
    errandModel().guess(request).label.tool === "(chat)";
  if (!isGeneral) return undefined;
  const specs = tools.map(({ name, description, parameters }) => [name, description, parameters]);
  const sent = [background, specs, entries.map(({ message }) => message), notes.route];
  return createHash("sha256").update(JSON.stringify(sent)).digest("hex");
}
