import type { KnownDevice } from "../home/home.js";
import { type Plan, Planner } from "./plan.js";
import type { Scene } from "./scene.js";
import { type Lattice, means } from "./words/lattice.js";
import { lexiconOf } from "./words/lexicon.js";
import { languagesOf, latticeOf, TEXT_CHARS_MAX } from "./words/reading.js";
import { wordsOf } from "./words/tokens.js";

const READ_MAX = 4;

/** It has only emoji and signs, or letters beyond Latin and no word that any of the languages knows. */
export function isUnreadable(text: string, scene: Scene): boolean {
  const words = wordsOf(text.slice(0, TEXT_CHARS_MAX));
  const isKnown = (language: string): boolean => latticeOf(words.join(" "), scene, language).all.length > 0;
  return words.every((word) => word > "\u036f") && !(scene.languages ?? ["en"]).some(isKnown);
}

/** The few devices whose names a question has most of. */
function askedAbout({ all, tokens, vocabulary, lexicon }: Lattice): KnownDevice[] {
  if (tokens.at(-1)?.word !== "?" && !all.some((piece) => means(piece, "ask"))) return [];
  const scores = new Map<KnownDevice, number>();
  for (const { devices = [], meaning, isWeak, from, to } of all) {
    const nouns = meaning.flatMap(({ tag, value }) => (tag === "noun" ? vocabulary.ofNoun(value, lexicon).strong : []));
    for (const device of isWeak ? [] : [...devices, ...nouns])
      scores.set(device, (scores.get(device) ?? 0) + to - from);
  }
  const most = Math.max(...scores.values());
  const best = [...scores].flatMap(([device, score]) => (score === most ? device : []));
  return best.length <= READ_MAX ? best : [];
}

/** The local models speak only English. What they could only garble is answered from the state, or asked again. */
export function foreignPlan(text: string, scene: Scene): Plan | undefined {
  const languages = languagesOf(text, scene);
  const planner = new Planner(scene.home, languages[0]);
  if (isUnreadable(text, scene)) {
    const names = planner.wording.list(languages.map((code) => lexiconOf(code).name));
    return planner.of({ text: planner.wording.say("notUnderstood", { languages: names }) });
  }
  if (languages.includes("en") || text.length > TEXT_CHARS_MAX) return undefined;
  const lattice = latticeOf(text, scene, planner.wording.language);
  if (!lattice.all.some((piece) => piece.type === "name" || piece.type === "place" || means(piece, "noun", "do")))
    return undefined;
  // A polite order ends in a question mark too, and a state is no answer to that.
  const devices = lattice.all.some((piece) => means(piece, "request", "please")) ? [] : askedAbout(lattice);
  return devices.length > 0 ? planner.grant(devices, { verb: "read" }) : planner.say("unsure");
}
