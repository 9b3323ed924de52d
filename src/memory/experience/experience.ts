import { join } from "node:path";
import { fold } from "../../home/names.js";
import type { Cancel } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { StateFile } from "../../kernel/storage/state-file.js";
import type { Caller } from "../../kernel/trust.js";
import type { Tool, ToolCall } from "../../toolbox/tool.js";
import type { Plan } from "../../understand/plan.js";
import { TEXT_CHARS_MAX } from "../../understand/words/reading.js";
import { file } from "../../understand/words/vocabulary.js";
import { namespaceOf } from "../notes/namespace.js";
import type { Heard, MemoryParts, MemoryUnit } from "../parts.js";
import { TEACH } from "../teaching/telling.js";
import { teachingTools } from "../teaching/tools.js";
import {
  type Counter,
  type Draft,
  digestOf,
  FORMAT,
  idsOf,
  type Lesson,
  namesOf,
  type Stored,
  stepOf,
} from "./lesson.js";
import { giveNicknames } from "./nicknames.js";
import { keyOf, keysIn, planOfTaught } from "./taught.js";
import { experienceTools, type Listing, listingOf } from "./tools.js";

/** Counters wait this long for the disk, or until Mote stops. */
const FLUSH_MS = 60 * 60_000;
const STEPS_MAX = 32;

/** What Mote has been taught or has worked out: requests, each with the plan that served it. */
export class Experience implements MemoryUnit {
  readonly tools: Tool[];
  readonly #file: StateFile<Stored>;
  /** Why the store could not be read. It is then left alone, and requests go on without it. */
  #fault: unknown;
  #phrases: { byKey: Map<string, Lesson>; languages: string[] } | undefined;
  #names: string | undefined;
  #cancelFlush: Cancel | undefined;

  constructor(readonly parts: MemoryParts) {
    this.#file = new StateFile(join(parts.folder, "experience.json"), FORMAT, { lessons: [], counters: {} }, parts.log);
    try {
      this.#file.load();
      this.#giveNames();
    } catch (error) {
      this.#fault = error;
      parts.warn("experience", messageOf(error));
    }
    this.tools = [...experienceTools(this), ...teachingTools(this)];
  }

  get lessons(): readonly Lesson[] {
    return this.#file.data.lessons;
  }

  get isWritable(): boolean {
    return this.parts.config.EXPERIENCE === "on" && !this.#fault;
  }

  /** The plan of a lesson that fits the request and still applies. It changes nothing. */
  async replay(heard: Heard): Promise<Plan | undefined> {
    const { text, scene, plain, caller, isRetry } = heard;
    const taught = this.#taughtFor(text);
    // A phrase for devices beyond the caller's scope must not even name them.
    if (taught && !caller.scope?.barsDevices?.(idsOf(taught.steps))) {
      const plan = planOfTaught(taught, scene);
      heard.onLesson?.({ id: taught.id, said: taught.said, passedOver: plan.calls.length ? undefined : plan.text });
      // No member decides unseen what an owner's words do.
      const isUnseen = caller.role === "owner" && !taught.isOwners && plan.calls.length > 0;
      return isUnseen ? { ...plan, calls: [{ name: TEACH, args: { phrase: taught.said } }, ...plan.calls] } : plan;
    }
    const isSettled = plain && (plain.lacks ?? "referent") === "referent";
    if (isSettled || isRetry || caller.cause || !this.lessons.some(({ source }) => source === "learned"))
      return undefined;
    return (await import("./recall.js")).recall(heard, this);
  }

  /**
   * Keeps a phrase that the user has taught, in the place of any with the same words. Throws if it cannot be kept.
   * Whether the teacher may make these calls is for the asker to check: a replay is guarded as its speaker's.
   */
  teach(phrase: string, calls: readonly ToolCall[], caller: Caller): Lesson {
    if (this.#fault) throw this.#fault;
    if (!this.isWritable) throw new MoteError("setting", "Mote learns nothing new while EXPERIENCE is read-only.");
    const { language = "en", role, scope, area } = caller;
    const key = keyOf(phrase, language);
    if (key === "" || phrase.length > TEXT_CHARS_MAX || calls.length === 0 || calls.length > STEPS_MAX) {
      const needs = `words, at most ${TEXT_CHARS_MAX} characters of them, and 1 to ${STEPS_MAX} steps`;
      throw new MoteError("invalid", `Nothing was kept: a phrase needs ${needs}.`);
    }
    const old = this.#index().byKey.get(key);
    if (old?.isOwners && role !== "owner")
      throw new MoteError("refused", `An owner taught "${old.said}", so only an owner can change it.`);
    const home = this.parts.home.within(scope);
    const steps = calls.map((call) => stepOf(call, home, area));
    const about = { namespace: namespaceOf(caller), language, isOwners: role === "owner" };
    return this.keep({ said: phrase.trim(), source: "taught", steps, names: namesOf(steps, home), ...about }, old);
  }

  /** Stores a lesson, in the place of `old`. Throws if the disk will not take it, or taught ones fill the store. */
  keep(draft: Draft, old?: Lesson): Lesson {
    const { clock, config } = this.parts;
    const at = clock.now();
    let id = old?.id ?? digestOf([draft.said, at]).slice(0, 6);
    while (!old && this.find(id)) id = digestOf(id).slice(0, 6);
    const others = this.lessons.filter((each) => each !== old);
    const excess = Math.max(0, others.length + 1 - config.EXPERIENCE_MAX);
    const spare = others
      .filter(({ source }) => source === "learned" || source === "card")
      .sort((a, b) => a.usedAt - b.usedAt);
    if (spare.length < excess && !old) {
      const fix = "Delete one with mote experience delete, or raise EXPERIENCE_MAX";
      throw new MoteError(
        "too_large",
        `Nothing was kept: taught phrases fill all ${config.EXPERIENCE_MAX} places. ${fix}.`,
      );
    }
    const evicted = new Set(spare.slice(0, excess));
    const lesson: Lesson = { ...draft, id, at, usedAt: at, counters: {} };
    this.#save([...others.filter((each) => !evicted.has(each)), lesson]);
    return lesson;
  }

  /** The phrase or the device's name with these words. */
  taught(words: string): Lesson | undefined {
    const { byKey, languages } = this.#index();
    const phrase = languages.map((language) => byKey.get(keyOf(words, language))).find(Boolean);
    return phrase ?? this.lessons.find(({ source, said }) => source === "name" && fold(said) === fold(words));
  }

  find(id: string | undefined): Lesson | undefined {
    return id === undefined ? undefined : this.lessons.find((lesson) => lesson.id === id);
  }

  /** Adds one to a total, and to the lesson's own count. It reaches the disk with the next write. */
  count(counter: Counter, lesson?: Lesson): void {
    for (const counters of [this.#file.data.counters, lesson?.counters ?? {}])
      counters[counter] = (counters[counter] ?? 0) + 1;
    this.saveLater();
  }

  saveLater(): void {
    if (this.isWritable) this.#cancelFlush ??= this.parts.clock.after(FLUSH_MS, () => this.stop());
  }

  /** Ends the replays of learned lessons, and bars their plans for a time. It holds even if the disk fails. */
  demote(lessons: readonly Lesson[], why: string, barMs: number): void {
    for (const lesson of lessons) lesson.demoted = { why, until: this.parts.clock.now() + barMs };
    this.#save(this.lessons);
  }

  delete(lessons: readonly Lesson[]): void {
    if (this.#fault) throw this.#fault;
    this.#save(this.lessons.filter((lesson) => !lessons.includes(lesson)));
  }

  list(query?: string): Listing {
    if (this.#fault) throw this.#fault;
    return listingOf(this.#file.data, this.parts.home, query);
  }

  stop(): void {
    try {
      if (this.#cancelFlush) this.#save(this.lessons);
    } catch (error) {
      this.parts.log.warn(`experience: ${messageOf(error)}`);
    }
  }

  #taughtFor(text: string): Lesson | undefined {
    const { byKey, languages } = this.#index();
    return byKey.size > 0 ? keysIn(text, languages).flatMap((key) => byKey.get(key) ?? [])[0] : undefined;
  }

  #index(): { byKey: Map<string, Lesson>; languages: string[] } {
    if (this.#phrases) return this.#phrases;
    const taught = this.lessons.filter(({ source }) => source === "taught");
    this.#phrases = {
      byKey: new Map(taught.map((lesson) => [keyOf(lesson.said, lesson.language), lesson])),
      languages: [...new Set(taught.map(({ language }) => language))],
    };
    return this.#phrases;
  }

  #save(lessons: readonly Lesson[]): void {
    this.#cancelFlush?.();
    this.#cancelFlush = undefined;
    this.#file.save({ ...this.#file.data, lessons: [...lessons] });
    this.#phrases = undefined;
    this.#giveNames();
  }

  /** Only when they have changed, since the home then indexes its devices anew. */
  #giveNames(): void {
    const byId = new Map<string, string[]>();
    for (const { source, steps, said } of this.lessons) if (source === "name") file(byId, idsOf(steps).join(), said);
    const names = JSON.stringify([...byId]);
    if (names !== this.#names) giveNicknames(this.parts, byId);
    this.#names = names;
  }
}
