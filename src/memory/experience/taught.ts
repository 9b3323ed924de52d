import { verbFor } from "../../home/kinds.js";
import { DEVICE_SET } from "../../home/select.js";
import { type Plan, Planner } from "../../understand/plan.js";
import type { Scene } from "../../understand/scene.js";
import { type Order, verbOf } from "../../understand/wish.js";
import { means } from "../../understand/words/lattice.js";
import { type Entry, lexiconOf } from "../../understand/words/lexicon.js";
import { tokenize } from "../../understand/words/tokens.js";
import { callOf, idsOf, type Lesson } from "./lesson.js";

const COURTESY_WORDS_MAX = 6;

const isPlease = (entry: Entry): boolean => means(entry, "please") && !means(entry, "skip");
const isCourtesy = (entry: Entry): boolean =>
  means(entry, "please", "request", "skip") && !means(entry, "is", "in", "to", "number");

/** The text without punctuation, and then with more and more of what `isSpare` allows taken off its ends. */
function coresOf(text: string, codes: readonly string[], isSpare: (entry: Entry) => boolean): string[] {
  const words = tokenize(text).flatMap(({ type, word }) => (type === "mark" || /["`“”„«»「」]/.test(word) ? [] : word));
  const isLoose = (from: number, to: number): boolean => {
    const phrase = words.slice(from, to).join(" ");
    return codes.some((code) =>
      lexiconOf(code)
        .entries.get(phrase)
        ?.some((entry) => !entry.tail && isSpare(entry)),
    );
  };
  const [starts, ends] = [new Set([0]), new Set([words.length])];
  for (const from of starts)
    for (let to = from + 1; to < words.length && to <= from + COURTESY_WORDS_MAX; to++)
      if (isLoose(from, to)) starts.add(to);
  for (const to of ends)
    for (let from = to - 1; from > 0 && from >= to - COURTESY_WORDS_MAX; from--) if (isLoose(from, to)) ends.add(from);
  const cores = [...starts].flatMap((from) => [...ends].map((to) => words.slice(from, to).join("")));
  return cores.filter(Boolean).sort((a, b) => b.length - a.length);
}

/** What a taught phrase is filed under. Empty if it has no words. */
export const keyOf = (phrase: string, language = "en"): string => coresOf(phrase, [language], isPlease).at(-1) ?? "";

/** The keys that a request may stand for, the most literal first. */
export const keysIn = (text: string, languages: readonly string[]): string[] => coresOf(text, languages, isCourtesy);

/** All of a taught lesson, or none of it and the name of the device that stands in the way. */
export function planOfTaught({ id, steps, names, language }: Lesson, { home }: Scene): Plan {
  const planner = new Planner(home, language);
  for (const { tool, args, devices = [] } of steps) {
    const verb = verbOf({ action: "set", ...args } as Order);
    for (const each of devices) {
      const device = home.get(each);
      if (device && tool === DEVICE_SET && !verbFor(device, verb)) return planner.unable(device);
      if (device) continue;
      const gone = planner.wording.say("noSuchDevice", { said: names[each] ?? each });
      return planner.of({ text: `${gone} ${home.outage ?? ""}`.trim() });
    }
  }
  const devices = idsOf(steps).flatMap((each) => home.get(each) ?? []);
  const plans = steps.map((step) => {
    const meant = devices.filter((device) => step.devices?.includes(device.id));
    return step.wish ? planner.grant(meant, step.wish) : planner.of({ calls: [callOf(step, home)] });
  });
  const text = planner.wording.sentences(plans.flatMap((plan) => plan.text ?? [])) || undefined;
  return planner.of({ calls: plans.flatMap(({ calls }) => calls), text, devices, lesson: id });
}
