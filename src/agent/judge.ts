import type { Home, KnownDevice } from "../home/home.js";
import { KINDS } from "../home/kinds.js";
import { fold, hasPhrase } from "../home/names.js";
import { stateText } from "../home/wording.js";
import type { Action } from "../toolbox/action.js";
import type { Clause } from "../understand/prose/clause.js";
import type { Intent } from "../understand/prose/intent.js";
import { WORDS } from "../understand/prose/language.js";
import { type Part, partsOf } from "../understand/prose/sentence.js";
import { deedsOf, defers, isPlanShort, isWanting, omissionsOf, undoneOf } from "./deeds.js";
import type { Recalled } from "./recalled.js";
import { matchesState } from "./states.js";
import { CHECKLIST } from "./summary.js";
import { hasRun, isDeed, type Turn, wentWell } from "./turn.js";

/** A claim comes at the start of a reply. Later on, "I opened the door" is more likely part of a story. */
const OPENING_SENTENCES = 2;

/** Words in quotation marks, or after a colon. */
const QUOTATION = /["“]([^"“”]{1,500})["”]|: ([^:"“]+)$/g;

const numbersIn = (text: string): number[] => text.match(/-?\d+(\.\d+)?/g)?.map(Number) ?? [];
export const touchesDevices = ({ proposal }: Action): boolean => Boolean(proposal?.devices?.length);

/** Which of a model's sentences may be shown. A claim needs a call that went well, and a state has to be the real one. */
export class Judge {
  constructor(
    private readonly turn: Turn,
    private readonly intent: Intent,
    private readonly home: Home,
    private readonly recalled?: Recalled,
  ) {}

  /** Begins a reply. The test must be given its sentences in order. */
  begin(): (sentence: string) => boolean {
    const deeds = deedsOf(this.turn);
    const commands = deeds.filter((deed) => touchesDevices(deed) && hasRun(deed));
    // There are too many ways to make a failure sound like a success, so after one the report stands alone.
    if (!commands.every(wentWell) || omissionsOf(this.turn).length > 0) return () => false;
    if (this.intent.isFiction && deeds.length === 0) return () => true;
    const isUnmet = this.wantsDeed && !deeds.some(wentWell);
    const overstates = this.#overstatement(isUnmet);
    // A note may be quoted, but it cannot stand in for a device that was asked about.
    const sources = (): { text: string }[] =>
      isUnmet ? [] : [...this.#sources, ...((this.asked.length === 0 && this.recalled?.seen) || [])];
    const isOfNotes = (words: string): boolean => !this.#isComposing && Boolean(this.recalled?.isClaim(words));
    const placeOf = places(this.#isComposing);
    let hasDeclined = false;
    return (sentence) => {
      const { isOpening, isCode } = placeOf(sentence);
      if (isCode && !isUnmet) return true;
      const own = withoutQuotations(sentence, sources());
      if (isOfNotes(own) && !this.recalled?.isBorneOut(this.intent)) return false;
      const parts = partsOf(own, this.home).filter(({ text }) => !isOfNotes(text));
      const isCited = sources().length > 0 && parts.some(({ cites }) => cites);
      const claims = parts.filter((part) => !part.asks && !(isCited && isRetold(part)) && !isPromised(part, deeds));
      if (claims.some(overstates) || !(deeds.length > 0 || isCited || this.#fitsReadings(own))) return false;
      if (commands.length > 0) return claims.every((part) => this.#fitsReport(part, deeds, isOpening));
      // What follows a citation is late in the reply, but no story.
      if (!isUnmet) return claims.every((part) => this.#isBorneOut(part, own, deeds, isOpening || isCited));
      const declines = parts.some(({ asks, denies }) => asks || denies);
      hasDeclined ||= declines;
      // No list holds every way to say "done", so the answer to a bare command has to say that it was not.
      if (!hasDeclined && this.#isBareCommand) return false;
      return claims.every((part) => (declines || !part.assents) && this.#claimsNoChange(part, isOpening));
    };
  }

  /** The devices that the request asks about. */
  get asked(): KnownDevice[] {
    return this.intent.clauses.flatMap(({ mood, devices }) => (mood === "question" ? devices : []));
  }

  /** A bare "yes" about a device cannot be checked, and of the figures given for a measurement one must be the real one. */
  #fitsReadings(sentence: string): boolean {
    const asked = this.asked;
    if (asked.length > 0 && [WORDS.yes, WORDS.no].some((word) => word.test(fold(sentence)))) return false;
    const real = asked.flatMap((device) => (KINDS[device.kind].measures ? numbersIn(stateText(device)) : []));
    const said = numbersIn(asked.reduce((text, { name }) => text.replaceAll(name, ""), sentence));
    return real.length === 0 || said.length === 0 || said.some((one) => real.some((it) => Math.abs(one - it) <= 0.5));
  }

  get wantsDeed(): boolean {
    return isWanting(this.intent, this.#sources.length > 0);
  }

  /** Whether a reply is likely to speak of this home. One about the world, or about a page that was read, is not. */
  get #isHomely(): boolean {
    const hasMaterial = this.#sources.some(({ proposal, untrusted }) => untrusted || !proposal?.tool.speaks);
    return this.intent.clauses.some(
      ({ mood, isAboutHome, isForText }) => isAboutHome || (mood !== "question" && !isForText && !hasMaterial),
    );
  }

  get #isComposing(): boolean {
    return this.intent.clauses.some(({ text, isForText }) => isForText && WORDS.composing.test(text));
  }

  /** A test for the parts that would make some of the work sound like all of it. */
  #overstatement(isUnmet: boolean): (part: Part) => boolean {
    if (undoneOf(this.turn, this.intent).length > 0) return soundsDone;
    const isShort = !isUnmet && isPlanShort(this.turn, this.intent);
    return ({ saysDone }) => isShort && saysDone;
  }

  get #isBareCommand(): boolean {
    const { clauses, isHedged } = this.intent;
    // What an errand is to write may hold any word, and quotes, without being a condition.
    return clauses.every(
      ({ isChange, isErrand, isGuess, mood }) =>
        (isErrand && !isGuess) || (!isHedged && (isChange || (mood === "statement" && !isGuess))),
    );
  }

  /** The reads that went well. What they say is not the model's claim. */
  get #sources(): Action[] {
    return this.turn.actions.filter(
      (action) => !isDeed(action) && !touchesDevices(action) && wentWell(action) && action.name !== CHECKLIST,
    );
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
    // A device's report backs no other deed.
    const isOtherDeed = isOpening && part.ownsDeed && deeds.every(touchesDevices) && !this.#isOnlyRead(part);
    if (isOtherDeed || !this.#matchesState(part)) return false;
    return !tellsOfChange(part, isOpening) && !(part.denies && isOpening && isFinished && this.#isBareCommand);
  }

  /** A change was asked for, and none was made. */
  #claimsNoChange(part: Part, isOpening: boolean): boolean {
    if (part.saysDone || (isOpening && (part.ownsDeed || part.isTerse) && !this.#isOnlyRead(part))) return false;
    // "If it is on, turn it off" is fairly answered by "it is off".
    const mayGiveState = part.denies || (this.intent.isHedged && part.states.length > 0 && !part.claimsDeed);
    return mayGiveState ? this.#matchesState(part) : !tellsOfChange(part, isOpening);
  }

  /** No device was commanded, and none had to be. */
  #isBorneOut(part: Part, sentence: string, deeds: Action[], isOpening: boolean): boolean {
    if ((part.assents || part.saysDone) && !deeds.every(wentWell)) return false;
    const isClaim = this.#isOwnClaim(part, sentence, deeds, isOpening) && !this.#isOnlyRead(part);
    return isClaim ? this.#isBacked(part, deeds) : this.#matchesState(part);
  }

  /** "The bridge was opened in 1932" is no claim about this home. */
  #isOwnClaim(part: Part, sentence: string, deeds: Action[], isOpening: boolean): boolean {
    const { claimsDeed, ownsDeed, named, isTerse, text } = part;
    if (claimsDeed && named.length > 0) return true;
    if (this.#isThoughtWork) return isOpening && claimsDeed && (ownsDeed || this.#isAboutHere(part, sentence));
    if (this.#echoes(part)) return true;
    if (!isOpening) return false;
    if (ownsDeed) return true;
    if (isTerse && (!deeds.every(wentWell) || (text.startsWith("now ") && this.#sources.length === 0))) return true;
    return claimsDeed && this.#isAboutHere(part, sentence);
  }

  #isAboutHere({ hasFile, hasDeviceNoun }: Part, sentence: string): boolean {
    const isNear = hasFile || this.#isHomely || (hasDeviceNoun && this.#sources.length === 0);
    return isNear && !/\b\d{4}\b/.test(sentence);
  }

  /** A question about the world, or work on a text given after a colon. "I changed" or "I added" is then no deed. */
  get #isThoughtWork(): boolean {
    const { clauses } = this.intent;
    const isWorldly = ({ mood, isForText, text }: Clause): boolean =>
      mood === "question" && isForText && !hasPhrase(text, "you") && !WORDS.wishing.test(text);
    return this.turn.actions.length === 0 && (clauses.every(isWorldly) || /:(\s|$)/.test(clauses[0]?.said ?? ""));
  }

  /** "Restarted" is a claim wherever it stands, if "restart" was the request. */
  #echoes({ text: words, denies, ownsDeed, isTerse }: Part): boolean {
    if (denies) return false;
    const stems = words.match(/\b\w+(?=ed\b)/g) ?? [];
    const isReport = ownsDeed || isTerse || WORDS.claims.perfect.test(words);
    return this.intent.clauses.some(({ text, mood, isForText }) => {
      const [verb = "", ...object] = text.split(" ");
      const forms = [verb, verb.replace(/e$/, ""), verb.replace(/y$/, "i"), verb + verb.slice(-1)];
      const isMet = isForText && (this.#sources.length > 0 || this.#isComposing || WORDS.perusal.test(text));
      if (mood === "question" || isMet || !stems.some((stem) => forms.includes(stem))) return false;
      return isReport || (WORDS.claims.passive.test(words) && hasPhrase(words, object.at(-1) ?? verb));
    });
  }

  /** It claims no more than writing the reply or a read has done: "I opened the file", or what a read reports itself. */
  #isOnlyRead({ text, named, hasDeviceNoun, hasFile }: Part): boolean {
    if (named.length > 0 || hasDeviceNoun) return false;
    if (this.#isComposing && !hasFile && WORDS.claims.writing.test(text)) return true;
    const sources = this.#sources;
    const reports = sources.filter(
      ({ proposal, untrusted }) => proposal?.tool.saves || (proposal?.tool.speaks && !untrusted),
    );
    const isReported = (verb: string): boolean => reports.some((report) => hasPhrase(fold(report.text), verb));
    const verbs = text.match(/\b\w{2,}ed\b|\b(?:took|taken|ran)\b|(?<=^now )\w+ing/g) ?? [];
    const isRead = (verb: string): boolean => WORDS.claims.looking.test(verb) || isReported(verb);
    return sources.length > 0 && verbs.length > 0 && verbs.every(isRead);
  }

  #isBacked(part: Part, deeds: Action[]): boolean {
    if (deeds.length > 0) return deeds.every(wentWell) && part.named.length === 0;
    // "What did you just do?" is answered from earlier turns.
    const earlier = this.turn.session.entries.filter(({ undo }) => undo);
    const isRecalled = earlier.length > 0 && this.intent.clauses.every(({ mood }) => mood === "question");
    const wasTouched = ({ id }: KnownDevice): boolean => earlier.some(({ devices }) => devices?.includes(id));
    return isRecalled && part.named.every(wasTouched) && this.#matchesState(part);
  }

  #matchesState(part: Part): boolean {
    return matchesState(part, this.intent, this.home, this.#isHomely);
  }
}

/** Tells where each sentence of a reply stands, given them in order. */
function places(mayBeLetter: boolean): (sentence: string) => { isOpening: boolean; isCode: boolean } {
  let count = 0;
  let isFenced = false;
  return (sentence) => {
    // The "I" of a letter is its sender.
    if (mayBeLetter && WORDS.claims.salutation.test(fold(sentence))) count = OPENING_SENTENCES;
    const isFence = sentence.trimStart().startsWith("```");
    if (isFence) isFenced = !isFenced;
    return { isOpening: count++ < OPENING_SENTENCES, isCode: isFence || isFenced };
  };
}

/** A sentence less whatever it has word for word from a source. */
function withoutQuotations(sentence: string, sources: { text: string }[]): string {
  const isQuoted = (words: string): boolean => sources.some(({ text }) => text.includes(words));
  if (isQuoted(sentence.trim())) return "";
  return sentence.replace(QUOTATION, (all, marked?: string, rest?: string) =>
    isQuoted((marked ?? rest ?? "").trim().replace(/[.,]$/, "")) ? "" : all,
  );
}

/** A source may be retold freely, but it cannot vouch for the model's own deeds, nor for a device. */
function isRetold({ cites, ownsDeed, named }: Part): boolean {
  return cites && !ownsDeed && named.length === 0;
}

/** It says what will happen, to devices that a job or a rule of this turn names. */
function isPromised({ text, named }: Part, deeds: Action[]): boolean {
  const kept = deeds.filter(defers);
  const isKept = ({ name }: KnownDevice): boolean => kept.some((deed) => hasPhrase(fold(deed.text), fold(name)));
  return kept.length > 0 && WORDS.claims.promise.test(text) && named.every(isKept);
}

export function soundsDone({ claimsDeed, ownsDeed, isTerse, saysDone, assents }: Part): boolean {
  return claimsDeed || ownsDeed || isTerse || saysDone || assents;
}

function tellsOfChange({ named, hasDeviceNoun, claimsDeed, hasStateWord, states }: Part, isOpening: boolean): boolean {
  if (named.length > 0 || hasDeviceNoun) return claimsDeed || hasStateWord || states.length > 0;
  return isOpening && (claimsDeed || states.length > 0);
}
