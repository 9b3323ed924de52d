import type { Home, KnownDevice } from "../home/home.js";
import { KINDS } from "../home/kinds.js";
import { fold, hasPhrase } from "../home/names.js";
import { prefer } from "../home/select.js";
import { stateText, Wording } from "../home/wording.js";
import type { Action } from "../toolbox/toolbox.js";
import type { Intent } from "../understand/prose/intent.js";
import { WORDS } from "../understand/prose/language.js";
import { type Part, partsOf, sentencesOf } from "../understand/prose/sentence.js";
import { CHECKLIST } from "./summary.js";
import { hasRun, isDeed, type Turn, wentWell } from "./turn.js";

const STATES_MAX = 6;
/** A claim comes at the start of a reply. Later on, "I opened the door" is more likely part of a story. */
const OPENING_SENTENCES = 2;

const numbersIn = (text: string): number[] => text.match(/-?\d+(\.\d+)?/g)?.map(Number) ?? [];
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

  /** A test for the sentences of one reply, to be given them in order: whether each may be shown. */
  judge(): (sentence: string) => boolean {
    const deeds = this.#deeds();
    const commands = deeds.filter((deed) => touchesDevices(deed) && hasRun(deed));
    // There are too many ways to make a failure sound like a success, so after one the report stands alone.
    if (!commands.every(wentWell) || this.#omissions().length > 0) return () => false;
    if (this.intent.isFiction && deeds.length === 0) return () => true;
    const isUnmet = this.#wantsDeed && !deeds.some(wentWell);
    let count = 0;
    let isCode = false;
    let hasDeclined = false;
    return (sentence) => {
      const isOpening = count++ < OPENING_SENTENCES;
      const isFence = sentence.trimStart().startsWith("```");
      if (isFence) isCode = !isCode;
      if (!isUnmet && (isFence || isCode || this.#isCited(sentence))) return true;
      if (deeds.length === 0 && !this.#fitsReadings(sentence)) return false;
      const parts = partsOf(sentence, this.home);
      const claims = parts.filter(({ asks }) => !asks);
      if (commands.length > 0) return claims.every((part) => this.#fitsReport(part, deeds, isOpening));
      if (!isUnmet) return claims.every((part) => this.#isBorneOut(part, sentence, deeds, isOpening));
      const declines = parts.some(({ asks, denies }) => asks || denies);
      hasDeclined ||= declines;
      // No list holds every way to say "done", so the answer to a bare command has to say that it was not.
      if (!hasDeclined && this.#isBareCommand) return false;
      return claims.every((part) => (declines || !part.assents) && this.#claimsNoChange(part, isOpening));
    };
  }

  /** The reply: what was observed, then as much of the model's text as that bears out. */
  compose(modelText: string): { text: string; withheld: boolean } {
    const sentences = modelText === "" ? [] : sentencesOf(modelText);
    const kept = sentences.filter(this.judge());
    const words = kept.join("").trim();
    const withheld = kept.length < sentences.length;
    const deeds = this.#deeds();
    const told = deeds
      .filter((deed) => words === "" || touchesDevices(deed) || !wentWell(deed))
      .map(({ text }) => text);
    told.push(...this.#omissions());
    const isUnmet = withheld || (this.#wantsDeed && !words.endsWith("?"));
    if (deeds.length === 0 && isUnmet) told.push(this.intent.objection ?? "Nothing was changed.");
    if (withheld || words === "") told.push(...this.#readings(deeds.length > 0));
    // On, off and on again is told as three changes, but a refusal that a model ran into twice as one.
    return { text: [...told.filter((text, n) => text !== told[n - 1]), words].join(" ").trim(), withheld };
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

  /** The repeats that were held back though they would have changed something, since another command came between. */
  #omissions(): string[] {
    const { actions } = this.turn;
    return actions.flatMap((action, n) => {
      const { devices = [], summary } = action.proposal ?? {};
      if (!action.isRepeat || !isDeed(action)) return [];
      const touches = (other: Action): boolean =>
        isDeed(other) && hasRun(other) && devices.some((id) => other.proposal?.devices?.includes(id));
      const earlier = actions.slice(0, n).filter(touches);
      const isLost = earlier.length > 1 && earlier.at(-1)?.proposal?.summary !== summary;
      return isLost ? `Not repeated: I did not ${summary} a second time.` : [];
    });
  }

  /** What can be said for sure in place of the model's answer. */
  #readings(hasDeeds: boolean): string[] {
    const asked = this.#asked;
    const wording = new Wording(this.home);
    if (asked.length > 0) return asked.slice(0, STATES_MAX).map((device) => wording.state(device));
    const last = this.turn.actions.findLast((action) => !isDeed(action) && !action.isRepeat);
    return last && !hasDeeds ? [last.text] : [];
  }

  /** The devices that the request asks about. */
  get #asked(): KnownDevice[] {
    return this.intent.clauses.flatMap(({ mood, devices }) => (mood === "question" ? devices : []));
  }

  /** A bare "yes" about a device cannot be checked, and of the figures given for a measurement one must be the real one. */
  #fitsReadings(sentence: string): boolean {
    const asked = this.#asked;
    if (asked.length > 0 && [WORDS.yes, WORDS.no].some((word) => word.test(fold(sentence)))) return false;
    const real = asked.flatMap((device) => (KINDS[device.kind].measures ? numbersIn(stateText(device)) : []));
    const said = numbersIn(asked.reduce((text, { name }) => text.replaceAll(name, ""), sentence));
    return real.length === 0 || said.length === 0 || said.some((one) => real.some((it) => Math.abs(one - it) <= 0.5));
  }

  get #wantsDeed(): boolean {
    return this.intent.wantsChange || this.intent.wantsErrand;
  }

  /** Whether a reply is likely to speak of this home. The answer to a question about the world is not. */
  get #isHomely(): boolean {
    return this.intent.clauses.some(({ mood, isAboutHome }) => mood !== "question" || isAboutHome);
  }

  get #isBareCommand(): boolean {
    const { clauses, isHedged } = this.intent;
    // What an errand is to write may hold any word, and quotes, without being a condition.
    return clauses.every(
      ({ isChange, isErrand, mood }) => isErrand || (!isHedged && (isChange || mood === "statement")),
    );
  }

  /** What a file or another source says is not the model's claim. */
  #isCited(sentence: string): boolean {
    const sources = this.turn.actions.filter(
      (action) => !isDeed(action) && !touchesDevices(action) && wentWell(action) && action.name !== CHECKLIST,
    );
    if (sources.length === 0) return false;
    return WORDS.claims.citing.test(fold(sentence)) || sources.some(({ text }) => text.includes(sentence.trim()));
  }

  /** Devices have obeyed, and their report leads the reply. The model may agree, but not retell or contradict it. */
  #fitsReport(part: Part, deeds: Action[], isOpening: boolean): boolean {
    const touched = deeds.flatMap(({ proposal }) => proposal?.devices ?? []);
    const wanted = this.intent.clauses.flatMap(({ isChange, devices }) => (isChange ? devices : []));
    const isFinished =
      deeds.every((deed) => wentWell(deed) && deed.outcome !== "started") &&
      wanted.every(({ id }) => touched.includes(id));
    if ((part.saysDone || part.assents) && !isFinished) return false;
    const isAboutOthers = part.named.length > 0 && part.named.every(({ id }) => !touched.includes(id));
    if (isAboutOthers && !part.claimsDeed) return this.#matchesState(part);
    if (!this.#matchesState(part)) return false;
    return !tellsOfChange(part, isOpening) && !(part.denies && isOpening && isFinished && this.#isBareCommand);
  }

  /** A change was asked for, and none was made. */
  #claimsNoChange(part: Part, isOpening: boolean): boolean {
    if (part.saysDone) return false;
    // "If it is on, turn it off" is fairly answered by "it is off".
    const mayGiveState = part.denies || (this.intent.isHedged && part.states.length > 0 && !part.claimsDeed);
    return mayGiveState ? this.#matchesState(part) : !tellsOfChange(part, isOpening);
  }

  /** No device was commanded, and none had to be. */
  #isBorneOut(part: Part, sentence: string, deeds: Action[], isOpening: boolean): boolean {
    if ((part.assents || part.saysDone) && !deeds.every(wentWell)) return false;
    const isClaim = part.claimsDeed && this.#isOwnClaim(part, sentence, isOpening);
    return isClaim ? this.#isBacked(part, deeds) : this.#matchesState(part);
  }

  /** "The bridge was opened in 1932" is no claim about this home. */
  #isOwnClaim({ named, isFirstPerson, hasDeviceNoun }: Part, sentence: string, isOpening: boolean): boolean {
    const isDated = /\b\d{4}\b/.test(sentence);
    return named.length > 0 || (isOpening && (isFirstPerson || ((hasDeviceNoun || this.#isHomely) && !isDated)));
  }

  #isBacked(part: Part, deeds: Action[]): boolean {
    if (deeds.length > 0) return deeds.every(wentWell) && part.named.length === 0;
    // "What did you just do?" is answered from earlier turns.
    const earlier = this.turn.session.entries.filter(({ undo }) => undo);
    const isRecalled = earlier.length > 0 && this.intent.clauses.every(({ mood }) => mood === "question");
    const wasTouched = ({ id }: KnownDevice): boolean => earlier.some(({ devices }) => devices?.includes(id));
    return isRecalled && part.named.every(wasTouched) && this.#matchesState(part);
  }

  /** Where devices share a name, it is enough that one of them is as the model says. */
  #matchesState(part: Part): boolean {
    const { named, described, hasPronoun, states } = part;
    const meant = named.length === 0 && !described && hasPronoun ? this.intent.devices : named;
    if (meant.length === 0) return !this.#isHomely || this.#matchesUnnamed(part);
    const subjects = meant.filter(({ kind }) => kind !== "sensor");
    return states.every(({ word, holds }) => {
      const fitting = subjects.filter((device) => isIn(device, word) === holds);
      const names = new Set(fitting.map(({ name }) => name));
      return subjects.every(({ name }) => names.has(name));
    });
  }

  /** "The doors are locked", "everything is off", "they are closed": of those devices that can be so. */
  #matchesUnnamed({ described, hasPronoun, isOfAll, states }: Part): boolean {
    if (!described && !hasPronoun) return true;
    const reach = new Set(this.intent.clauses.flatMap(({ reach }) => reach));
    return states.every(({ word, holds }) => {
      const able = (described ?? this.home.devices).filter((device) => canBe(device, word));
      const subjects = prefer(able, (device) => reach.has(device));
      const fits = (device: KnownDevice): boolean => isIn(device, word) === holds;
      if (subjects.length === 0) return !described && reach.size === 0;
      return isOfAll ? subjects.every(fits) : subjects.some(fits);
    });
  }
}

function isIn(device: KnownDevice, word: string): boolean {
  return hasPhrase(fold(stateText(device)), word);
}

function canBe(device: KnownDevice, word: string): boolean {
  const verbs = WORDS.verbHints.filter(({ pattern }) => pattern.test(word));
  if (device.kind === "binary_sensor")
    return ["on", "off"].some((value) => value !== word && isIn({ ...device, state: { value } }, word));
  return verbs.some(({ verb }) => device.verbs.includes(verb));
}

function tellsOfChange({ named, hasDeviceNoun, claimsDeed, hasStateWord, states }: Part, isOpening: boolean): boolean {
  if (named.length > 0 || hasDeviceNoun) return claimsDeed || hasStateWord || states.length > 0;
  return isOpening && (claimsDeed || states.length > 0);
}
