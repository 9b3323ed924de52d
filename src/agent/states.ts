import type { Home, KnownDevice } from "../home/home.js";
import { fold, hasPhrase } from "../home/names.js";
import { prefer } from "../home/select.js";
import { stateText } from "../home/wording.js";
import type { Intent } from "../understand/prose/intent.js";
import { WORDS } from "../understand/prose/language.js";
import type { Part } from "../understand/prose/sentence.js";

/** Where devices share a name, it is enough that one of them is as the model says. */
export function matchesState(part: Part, intent: Intent, home: Home, isHomely: boolean): boolean {
  const { named, described, hasPronoun, states } = part;
  const meant = named.length === 0 && !described && hasPronoun ? intent.devices : named;
  if (meant.length === 0) return !isHomely || matchesUnnamed(part, intent, home);
  const subjects = meant.filter(({ kind }) => kind !== "sensor");
  return states.every(({ word, holds }) => {
    const fitting = subjects.filter((device) => isIn(device, word) === holds);
    const names = new Set(fitting.map(({ name }) => name));
    return subjects.every(({ name }) => names.has(name));
  });
}

/** "The doors are locked", "everything is off", "they are closed": of those devices that can be so. */
function matchesUnnamed({ described, hasPronoun, isOfAll, states }: Part, intent: Intent, home: Home): boolean {
  if (!described && !hasPronoun) return true;
  const reach = new Set(intent.clauses.flatMap(({ reach }) => reach));
  return states.every(({ word, holds }) => {
    const able = (described ?? home.devices).filter((device) => canBe(device, word));
    const subjects = prefer(able, (device) => reach.has(device));
    const fits = (device: KnownDevice): boolean => isIn(device, word) === holds;
    if (subjects.length === 0) return !described && reach.size === 0;
    return isOfAll ? subjects.every(fits) : subjects.some(fits);
  });
}

export function isIn(device: KnownDevice, word: string): boolean {
  return hasPhrase(fold(stateText(device)), word);
}

function canBe(device: KnownDevice, word: string): boolean {
  const verbs = WORDS.verbHints.filter(({ pattern }) => pattern.test(word));
  if (device.kind === "binary_sensor")
    return ["on", "off"].some((value) => value !== word && isIn({ ...device, state: { value } }, word));
  return verbs.some(({ verb }) => device.verbs.includes(verb));
}
