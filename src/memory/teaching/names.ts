/** Which device some words mean, and whether a name is free. */
import type { Home } from "../../home/home.js";
import { fold, hasPhrase } from "../../home/names.js";
import { matchName } from "../../home/select.js";
import { Wording } from "../../home/wording.js";
import type { Grammar } from "../../understand/later/rules/grammar.js";
import type { Plan } from "../../understand/plan.js";
import { reflex } from "../../understand/reflex.js";
import { means } from "../../understand/words/lattice.js";
import { latticeOf } from "../../understand/words/reading.js";
import type { Devices } from "../../understand/words/vocabulary.js";
import { atRest } from "./wishes.js";

/** Those whose name and room hold all of the words, less "the" and the like. A room alone is no device. */
export function calledSo(words: string, home: Home, grammar: Grammar): { devices: Devices; isWhole: boolean } {
  const all = fold(words).split(" ");
  const start = all.findIndex((word) => !grammar.first("idle", word));
  const whole = [fold(words), all.slice(start).join(" ")].map((key) => home.named(key)).find(({ length }) => length);
  const key = all.filter((word) => !grammar.first("idle", word)).join(" ");
  return { devices: whole ?? (home.places.has(key) ? [] : matchName(home.devices, key)), isWhole: whole !== undefined };
}

/** What reflex makes of the words as the object of an order, which takes in nouns and other languages. */
export function probe(name: string, home: Home, grammar: Grammar): Plan | undefined {
  const orders = grammar.say("probes", { name }).split("|");
  const scene = { home: atRest(home), languages: [grammar.code] };
  const plans = orders.map((order) => reflex(order, scene));
  return plans.find((plan) => plan?.devices.length) ?? plans[0];
}

/** Why the device may not have this name, if it may not: no name takes words that mean something else today. */
export function objectionToName(name: string, id: string, home: Home, grammar: Grammar): string | undefined {
  const wording = new Wording(home, grammar.code);
  const room = home.places.get(fold(name))?.map((key) => home.areas.get(key) ?? key);
  if (room) return grammar.say("taken", { name, what: wording.list(room.slice(0, 8)) });
  // "The big lamp" is only guessed to be one on the ceiling, and the household knows better.
  const nouns = latticeOf(name, { home }, grammar.code).all.filter((piece) => means(piece, "noun"));
  const isQualified = nouns.some((one) => nouns.some((other) => one.to <= other.from));
  const [first = ""] = fold(name).split(" ");
  const probed = probe(name, home, grammar)?.devices ?? [];
  const sure = probed.filter(
    ({ keys, areaKey }) => !isQualified || [...keys, areaKey].some((key) => hasPhrase(key, first)),
  );
  const meant = [...calledSo(name, home, grammar).devices, ...sure];
  const others = [...new Set(meant)].filter((device) => device.id !== id);
  return others.length > 0 ? grammar.say("taken", { name, what: wording.names(others) }) : undefined;
}
