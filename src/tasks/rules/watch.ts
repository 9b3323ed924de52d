import { KINDS } from "../../home/kinds.js";
import type { Cancel } from "../../kernel/clock.js";
import type { TaskParts } from "../parts.js";
import { wait } from "../time/alarm.js";
import type { Marks } from "./marks.js";
import { Phrasing } from "./phrasing.js";
import { isAnyChange, passes, type Reading, readingOf } from "./reading.js";
import type { Rule, Test } from "./rule.js";
import type { Occurrence } from "./runner.js";
import type { Trace } from "./traces.js";

/** A device that is first heard this long after a restart is not repeating itself: something has happened. */
const MEMORY_MS = 2 * 3_600_000;
/** Rules that take turns more slowly than this are a rhythm, and no loop. */
const LOOP_PACE_S = 60;

export interface Sighting {
  reading: Reading | undefined;
  /** It is happening now, as opposed to being stored, or the answer to a query. */
  isLive: boolean;
  /** It counts even if it is the same as the last. */
  isPress?: boolean;
  trace?: Trace;
}

export interface Surroundings {
  parts: TaskParts;
  marks: Marks;
  fire(rule: Rule, occurrence: Occurrence): void;
}

/**
 * Follows one device for one rule, which fires once in each episode: from a reading that passes the test until one
 * that fails it. A reading that is unknown neither begins an episode nor ends one, but it does stop the count.
 */
export class Watch {
  #isInEpisode: boolean;
  #last: Reading | undefined;
  #cancelCount: Cancel | undefined;
  readonly #sinceMs: number;

  constructor(
    private readonly rule: Rule,
    readonly test: Test,
    private readonly id: string,
    private readonly around: Surroundings,
    /** Asks to be shown the next reading, even if it is no different. */
    private readonly remind: () => void,
  ) {
    this.#isInEpisode = around.marks.of(rule).held?.includes(id) ?? false;
    this.#sinceMs = around.parts.clock.uptimeMs();
  }

  see({ reading, isLive, isPress, trace }: Sighting): void {
    const { test, id } = this;
    const { home, clock } = this.around.parts;
    const last = this.#last;
    this.#last = reading ?? last;
    if (isAnyChange(test)) {
      const isFirstOfMeter = last === undefined && KINDS[home.get(id)?.kind ?? "sensor"].measures;
      if (isLive && reading !== undefined && (isPress || (reading !== last && !isFirstOfMeter)))
        this.#fire(trace, isPress);
      return;
    }
    const verdict = passes(test, reading);
    if (!verdict) {
      this.stop();
      if (verdict === false && this.#isInEpisode) this.#endEpisode();
      return;
    }
    if (last === undefined && isLive && clock.uptimeMs() - this.#sinceMs > MEMORY_MS) this.#isInEpisode = false;
    if (isPress && !test.for_s) this.#fire(trace, isPress);
    else if (this.#isInEpisode) return;
    else if (test.for_s) this.#count(test.for_s, trace);
    else this.#beginEpisode(isLive, trace);
  }

  stop(): void {
    this.#cancelCount?.();
    this.#cancelCount = undefined;
  }

  #count(forS: number, trace?: Trace): void {
    const { parts, marks } = this.around;
    const { home, clock } = parts;
    // After a power cut, this episode would be taken for the last one, whose end has not reached the disk.
    if (marks.stored(this.rule).held?.includes(this.id)) void marks.write(this.rule, { held: this.#held() });
    this.#cancelCount ??= wait(clock, forS * 1000, () => {
      this.#cancelCount = undefined;
      if (readingOf(home, this.id, this.test.part) === undefined) this.remind();
      else this.#beginEpisode(true, trace && forS >= LOOP_PACE_S ? { ...trace, chain: [] } : trace);
    });
  }

  #beginEpisode(fires: boolean, trace?: Trace): void {
    this.#isInEpisode = true;
    if (fires) this.#fire(trace);
  }

  /** Only an episode that fired is on record, so only a firing can lead to a write. */
  #endEpisode(): void {
    const { marks } = this.around;
    this.#isInEpisode = false;
    if (marks.of(this.rule).held?.includes(this.id)) marks.note(this.rule, { held: this.#held() });
  }

  #held(): string[] {
    const others = this.around.marks.of(this.rule).held?.filter((id) => id !== this.id) ?? [];
    return this.#isInEpisode ? [...others, this.id] : others;
  }

  #fire(trace?: Trace, isPress = false): void {
    const { rule, test, id } = this;
    const { parts, marks, fire } = this.around;
    const news = (): string => new Phrasing(rule, parts).happening(test, id);
    const source = (): string => `when ${new Phrasing(rule, parts).happening(test, id, "was")}`;
    const isStillSo = (): boolean => parts.home.get(id) !== undefined && (this.#isInEpisode || isAnyChange(test));
    const mark = (): { held?: string[] } => {
      if (test.for_s) return { held: this.#held() };
      // Most episodes with no duration are over within the minute, and then never reach the disk.
      marks.note(rule, { held: this.#held() });
      return {};
    };
    fire(rule, { source, news, trace, mark, lasting: isPress ? undefined : { id, isStillSo } });
  }
}
