/** Reads a sentence that teaches, asks about or takes back a phrase or a name. It changes nothing. */
import { Wording } from "../../home/wording.js";
import { hasRemote } from "../../llm/remote/slots.js";
import type { Found, Grammar } from "../../understand/later/rules/grammar.js";
import { type Plan, Planner } from "../../understand/plan.js";
import type { Scene } from "../../understand/scene.js";
import { means } from "../../understand/words/lattice.js";
import { lexiconOf } from "../../understand/words/lexicon.js";
import { latticeOf } from "../../understand/words/reading.js";
import type { Devices } from "../../understand/words/vocabulary.js";
import { idsOf } from "../experience/lesson.js";
import type { Memory } from "../memory.js";
import type { Heard } from "../parts.js";
import { calledSo, probe } from "./names.js";
import { isSettled, type Lesson, lessonOf, lessonsIn, phraseIn } from "./phrases.js";
import { bare, cutsOf, grammarOf, tidy } from "./sentence.js";
import { describe, FORGET, obstacleTo, TEACH } from "./telling.js";
import { atRest } from "./wishes.js";

/** A long one is beyond reflex, but must still be known for teaching. */
const SENTENCE_CHARS_MAX = 1000;

export async function readTeaching(heard: Heard, memory: Memory): Promise<Plan | undefined> {
  if (heard.text.length > SENTENCE_CHARS_MAX) return undefined;
  const text = tidy(heard.text);
  for (const code of heard.scene.languages ?? ["en"]) {
    if (!lexiconOf(code).teachingCue?.test(heard.text)) continue;
    const reading = new Reading(heard, grammarOf(code), memory);
    const words = reading.grammar.first("lead", text)?.words ?? text;
    const plan = (await reading.known(words)) ?? reading.phrase(words) ?? reading.name(words);
    if (plan) return plan;
  }
  return undefined;
}

class Reading {
  readonly #planner: Planner;

  constructor(
    private readonly heard: Heard,
    readonly grammar: Grammar,
    private readonly memory: Memory,
  ) {
    this.#planner = new Planner(heard.scene.home, grammar.code);
  }

  /** "Forget movie time" and "what does movie time do", if there is such a phrase or name. */
  async known(words: string): Promise<Plan | undefined> {
    const { grammar, memory, heard } = this;
    for (const term of memory.has("experience") ? ["ask", "forget"] : []) {
      for (const { phrase = "" } of grammar.all(term, words)) {
        const said = phraseIn(phrase, grammar);
        const experience = await memory.experience();
        const lesson = experience.taught(said) ?? experience.taught(this.#named(said));
        if (!lesson || heard.caller.scope?.barsDevices?.(idsOf(lesson.steps))) continue;
        if (term === "forget") return this.#planner.of({ calls: [{ name: FORGET, args: { phrase: lesson.said } }] });
        return this.#planner.of({ text: describe(lesson, { ...heard.caller, language: grammar.code }, memory.parts) });
      }
    }
    return undefined;
  }

  phrase(words: string): Plan | undefined {
    const { grammar, heard } = this;
    const found = grammar.first("teach", words);
    if (!found) return undefined;
    const { home, area, languages = [] } = heard.scene;
    const scene: Scene = { home: atRest(home), area, languages: [...new Set([grammar.code, ...languages])] };
    const { both, phrase = "", does = "", loose } = found;
    const lessons = both ? [...lessonsIn(both, grammar, scene)] : [lessonOf(phrase, does, grammar, scene)];
    const isOrder = ({ commands }: Lesson): boolean => grammar.first("order", commands) !== undefined;
    for (const lesson of lessons) {
      const { phrase, commands, plan } = lesson;
      // "When I say the big lamp I mean the floor lamp". A scene's name is an order too.
      const { devices } = calledSo(commands, home, grammar);
      const isDeed = isOrder(lesson) || (isSettled(plan) && plan?.wish?.verb !== "read");
      if (devices.length > 0 && !isDeed) return this.#naming(devices, phrase);
      // "Red means stop" is only talk.
      if (loose !== undefined && (!isDeed || grammar.first("reserved", commands))) return undefined;
      if (isSettled(plan)) return this.#teaching({ phrase, commands });
      if (plan?.question) return this.#several(plan.question.devices);
      if (plan?.text) return this.#refusal(plan.text);
    }
    const isBarred = obstacleTo(heard.caller, grammar, this.memory.parts) || !hasRemote(this.memory.parts.config);
    return isBarred ? this.#refusal(grammar.say("unread")) : this.#planner.of({ onlyBy: TEACH });
  }

  name(words: string): Plan | undefined {
    const readings = this.grammar.all("name", words).flatMap((found): Found[] => {
      if (!found.both) return [{ ...found, marked: "" }];
      // The longest name of a device that fits: in "call the lamp two Bertha" it is not "the lamp".
      return cutsOf(found.both)
        .reverse()
        .filter(([device]) => this.grammar.first("it", device) ?? !this.grammar.first("dangling", device))
        .map(([device, name]) => ({ device, name, marked: this.grammar.first("named", name)?.marked }));
    });
    const isWhole = ({ device = "" }: Found): boolean => calledSo(device, this.heard.scene.home, this.grammar).isWhole;
    for (const found of [...readings.filter((each) => each.marked !== undefined), ...readings.filter(isWhole)]) {
      const plan = this.#namingOf(found);
      if (plan) return plan;
    }
    const pointing = readings.find(({ device = "" }) => this.grammar.first("it", device));
    return pointing && this.#namingOf(pointing);
  }

  #namingOf({ device = "", name = "", loose }: Found): Plan | undefined {
    const { grammar } = this;
    const { home, recent = [], called = "device_" } = this.heard.scene;
    if (grammar.first("noName", name)) return undefined;
    if (grammar.first("it", device)) {
      // After a rule or a job was made, it is that which gets the name.
      const devices = recent.flatMap((id) => home.get(id) ?? []);
      return /^(device|experience)_/.test(called) && loose === undefined ? this.#naming(devices, name) : undefined;
    }
    const named = calledSo(bare(device), home, grammar).devices;
    const probed = named.length > 0 ? undefined : probe(bare(device), home, grammar);
    const devices = probed?.devices ?? named;
    // "The problem is the floor lamp" names nothing.
    if (loose !== undefined)
      return devices.length === 1 && this.#hasNoun(name) ? this.#naming(devices, name) : undefined;
    if (probed?.lacks === "device" && probed.text) return this.#refusal(probed.text);
    return devices.length > 0 && this.#hasNoun(device, named) ? this.#naming(devices, name) : undefined;
  }

  #hasNoun(words: string, named: Devices = []): boolean {
    const { all } = latticeOf(words, this.heard.scene, this.grammar.code);
    return named.length > 0 || all.some((piece) => means(piece, "noun"));
  }

  #named(words: string): string {
    return bare(this.grammar.first("named", words)?.words ?? words);
  }

  #naming(devices: Devices, words: string): Plan {
    const [device, ...others] = devices;
    if (!device) return this.#refusal(this.grammar.say("which"));
    if (others.length === 0) return this.#teaching({ device: device.id, phrase: this.#named(words) });
    return this.#several(devices);
  }

  #several(devices: Devices): Plan {
    const names = new Wording(this.heard.scene.home, this.grammar.code).names(devices, "or");
    return this.#refusal(this.grammar.say("several", { names }));
  }

  #teaching(args: Record<string, string>): Plan {
    const obstacle = obstacleTo(this.heard.caller, this.grammar, this.memory.parts);
    return obstacle ? this.#refusal(obstacle) : this.#planner.of({ calls: [{ name: TEACH, args }] });
  }

  #refusal(why: string): Plan {
    const obstacle = obstacleTo(this.heard.caller, this.grammar, this.memory.parts);
    return this.#planner.of({ text: this.grammar.say("nothing", { why: obstacle ?? why }) });
  }
}
