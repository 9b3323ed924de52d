import type { Home } from "../home/home.js";
import { Wording } from "../home/wording.js";
import type { Action } from "../toolbox/action.js";
import type { Intent } from "../understand/prose/intent.js";
import { partsOf, sentencesOf } from "../understand/prose/sentence.js";
import { deedsOf, defers, excerptOf, isPlanShort, mayOnlyLook, omissionsOf, undoneOf } from "./deeds.js";
import { Judge, soundsDone, touchesDevices } from "./judge.js";
import type { Recalled } from "./recalled.js";
import { isDeed, type Turn, wentWell } from "./turn.js";

const STATES_MAX = 6;

/** Holds a model's words to what happened. What a device did is told by its own report, and never by the model. */
export class Truth {
  readonly #judge: Judge;

  constructor(
    private readonly turn: Turn,
    private readonly intent: Intent,
    private readonly home: Home,
    recalled?: Recalled,
  ) {
    this.#judge = new Judge(turn, intent, home, recalled);
  }

  /** A test for the sentences of one reply, to be given them in order: whether each may be shown. */
  judge(): (sentence: string) => boolean {
    return this.#judge.begin();
  }

  /** The reply: what was observed, then as much of the model's text as that bears out. */
  compose(modelText: string): { text: string; withheld: boolean } {
    const sentences = modelText === "" ? [] : sentencesOf(modelText);
    const kept = sentences.filter(this.judge());
    const words = kept.join("").trim();
    const withheld = kept.length < sentences.length;
    const deeds = deedsOf(this.turn);
    const isTold = deeds.length > 0 && kept.some((sentence) => partsOf(sentence, this.home).some(soundsDone));
    const told = deeds.flatMap((deed) =>
      words === "" || touchesDevices(deed) || defers(deed) || !wentWell(deed)
        ? deed.text
        : this.#mention(deed, words, isTold),
    );
    told.push(...omissionsOf(this.turn), ...undoneOf(this.turn, this.intent));
    if (withheld && deeds.length > 0 && isPlanShort(this.turn, this.intent))
      told.push("Fewer calls were made than the plan has steps.");
    const isUnmet = withheld || (this.#judge.wantsDeed && !words.endsWith("?"));
    if (deeds.length === 0 && isUnmet && !this.asksNoChange) told.push(this.#unchanged);
    if (withheld || words === "") told.push(...this.#readings(deeds.length > 0, words !== ""));
    const known = new Set(told.flatMap((text) => sentencesOf(text).map((sentence) => sentence.trim())));
    const news = kept.filter((sentence) => !known.has(sentence.trim())).join("");
    // On, off and on again is told as three changes, but a refusal that a model ran into twice as one.
    return { text: [...told.filter((text, n) => text !== told[n - 1]), news.trim()].join(" ").trim(), withheld };
  }

  /** What the turn has done so far, in the tools' own words. */
  deedsTold(): string {
    return deedsOf(this.turn)
      .map(({ text }) => text)
      .join(" ");
  }

  get asksNoChange(): boolean {
    return this.intent.clauses.every(({ isForText }) => isForText);
  }

  get #unchanged(): string {
    const isWish = this.intent.clauses.some(({ mood, tool }) => mood === "question" && tool);
    return (!isWish && this.intent.objection) || "Nothing was changed.";
  }

  /** What has to be added about a deed that went well, given the model's words and whether those report a deed. */
  #mention({ proposal, text }: Action, words: string, isTold: boolean): string[] {
    if (!proposal || words.includes(text.trim())) return [];
    const isAsked = !this.asksNoChange;
    if (!mayOnlyLook(proposal.tool)) return isTold && isAsked ? [] : [proposal.tool.speaks ? text : excerptOf(text)];
    // Its output is the answer, which the model has put in its own words.
    const isApproved = this.turn.session.lastTurn.some(({ question }) => question?.expects === "approval");
    return isAsked || isApproved ? [] : [`To answer, I had to ${excerptOf(proposal.summary)}.`];
  }

  /** What can be said for sure in place of the model's answer. */
  #readings(hasDeeds: boolean, hasWords: boolean): string[] {
    const asked = this.#judge.asked;
    const wording = new Wording(this.home);
    if (asked.length > 0) return asked.slice(0, STATES_MAX).map((device) => wording.state(device));
    const last = this.turn.actions.findLast((action) => !isDeed(action) && !action.isRepeat);
    if (!last || hasDeeds) return [];
    if (last.proposal?.tool.speaks || !wentWell(last)) return [last.text];
    return hasWords ? [] : [excerptOf(last.text)];
  }
}
