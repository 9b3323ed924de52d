import type { Home, KnownDevice } from "../home/home.js";
import { fold, hasPhrase } from "../home/names.js";
import { stateText, Wording } from "../home/wording.js";
import type { Action } from "../toolbox/toolbox.js";
import type { Intent } from "../understand/intent.js";
import { readSentence, type Sentence, sentencesOf } from "../understand/sentence.js";
import { hasRun, isDeed, type Turn, wentWell } from "./turn.js";

const STATES_MAX = 6;
/** A claim comes at the start of a reply. Later on, "I opened the door" is more likely part of a story. */
const OPENING_SENTENCES = 2;

const touchesDevices = ({ proposal }: Action): boolean => Boolean(proposal?.devices?.length);

/**
 * Holds a model's words to what happened. What a device did is told by its own report and never by the model;
 * any other claim needs a call that went well, and a statement of state has to match the state.
 */
export class Truth {
  constructor(
    private readonly turn: Turn,
    private readonly intent: Intent,
    private readonly home: Home,
  ) {}

  /** Whether the reply's sentence number `index` may be shown. */
  allows(text: string, index: number): boolean {
    const deeds = this.#deeds();
    const commands = deeds.filter((deed) => touchesDevices(deed) && hasRun(deed));
    // There are too many ways to make a failure sound like a success, so after one the report stands alone.
    if (!commands.every(wentWell)) return false;
    const sentence = readSentence(text, this.home);
    const isOpening = index < OPENING_SENTENCES;
    if (sentence.asks) return true;
    if (commands.length > 0) return !sentence.denies && !tellsOfChange(sentence, isOpening);
    if (this.intent.wantsChange && !deeds.some(wentWell)) return sentence.denies || !tellsOfChange(sentence, isOpening);
    if (sentence.assents && !deeds.every(wentWell)) return false;
    if (sentence.claimsDeed && this.#isOwnClaim(sentence, isOpening)) return this.#isBacked(sentence);
    return this.#matchesState(sentence);
  }

  /** The reply: what was observed, then as much of the model's text as that bears out. */
  compose(modelText: string): { text: string; withheld: boolean } {
    const sentences = modelText === "" ? [] : sentencesOf(modelText);
    const kept = sentences.filter((sentence, n) => this.allows(sentence, n));
    const words = kept.join("").trim();
    const withheld = kept.length < sentences.length;
    const deeds = this.#deeds();
    const told = deeds
      .filter((deed) => words === "" || touchesDevices(deed) || !wentWell(deed))
      .map(({ text }) => text);
    const isUnmet = withheld || (this.intent.wantsChange && !words.endsWith("?"));
    if (deeds.length === 0 && isUnmet) told.push(this.intent.objection ?? "Nothing was changed.");
    if (withheld || words === "") told.push(...this.#readings(deeds.length > 0));
    return { text: [...new Set(told), words].join(" ").trim(), withheld };
  }

  /** What the turn has done so far, in the tools' own words. */
  deedsTold(): string {
    return this.#deeds()
      .map(({ text }) => text)
      .join(" ");
  }

  /** The calls to tell of. One that was not even valid is left out once the model has corrected it. */
  #deeds(): Action[] {
    return this.turn.actions.filter((action, n, actions) => {
      const corrects = (later: Action): boolean =>
        Boolean(later.proposal) && (later.name === action.name || hasRun(later));
      const isCorrected = !action.proposal && actions.slice(n + 1).some(corrects);
      return isDeed(action) && !action.needsApproval && !action.isRepeat && !isCorrected;
    });
  }

  /** What can be said for sure in place of the model's answer. */
  #readings(hasDeeds: boolean): string[] {
    const asked = this.intent.clauses.flatMap(({ mood, devices }) => (mood === "question" ? devices : []));
    const wording = new Wording(this.home);
    if (asked.length > 0) return asked.slice(0, STATES_MAX).map((device) => wording.state(device));
    const last = this.turn.actions.findLast((action) => !isDeed(action) && !action.isRepeat);
    return last && !hasDeeds ? [last.text] : [];
  }

  /** "The bridge was opened in 1932" is no claim about this home. */
  #isOwnClaim({ named, isFirstPerson, hasDeviceNoun, isDated }: Sentence, isOpening: boolean): boolean {
    const isExpected = this.intent.clauses.some(({ mood, isAboutHome }) => mood !== "question" || isAboutHome);
    return named.length > 0 || (isOpening && (isFirstPerson || ((hasDeviceNoun || isExpected) && !isDated)));
  }

  #isBacked(sentence: Sentence): boolean {
    const deeds = this.#deeds();
    if (deeds.length > 0) return deeds.every(wentWell) && sentence.named.length === 0;
    // "What did you just do?" is answered from earlier turns.
    const earlier = this.turn.session.entries.filter(({ undo }) => undo);
    const isRecalled = earlier.length > 0 && this.intent.clauses.every(({ mood }) => mood === "question");
    const wasTouched = ({ id }: KnownDevice): boolean => earlier.some(({ devices }) => devices?.includes(id));
    return isRecalled && sentence.named.every(wasTouched) && this.#matchesState(sentence);
  }

  #matchesState({ named, hasPronoun, states }: Sentence): boolean {
    const subjects = named.length === 0 && hasPronoun ? this.intent.devices : named;
    const actual = subjects.filter(({ kind }) => kind !== "sensor").map((device) => fold(stateText(device)));
    return actual.length === 0 || states.every(({ word, holds }) => actual.some((is) => hasPhrase(is, word) === holds));
  }
}

function tellsOfChange({ assents, named, hasDeviceNoun, claimsDeed, states }: Sentence, isOpening: boolean): boolean {
  const isAboutDevices = named.length > 0 || hasDeviceNoun || isOpening;
  return assents || (isAboutDevices && (claimsDeed || states.length > 0));
}
