import { setMaxListeners } from "node:events";
import type { Cancel } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import type { TaskParts } from "../parts.js";
import { wait } from "../time/alarm.js";
import type { Mark, Marks } from "./marks.js";
import { theRules } from "./phrasing.js";
import { isMet } from "./reading.js";
import { causeOf, isRemote, type Rule } from "./rule.js";
import { run } from "./run.js";
import type { Trace, Traces } from "./traces.js";

const RUNS_MAX = 32;
const WAITING_MAX = 64;
const LOOP_NOTICE_GAP_MS = 600_000;

/** A trigger that has come to pass. */
export interface Occurrence {
  /** What set it off, for the journal. It holds no text of a stranger's. */
  source(): string;
  /** What happened, for an empty `say`. */
  news(): string;
  trace?: Trace;
  /** Present for a device's state, which can outlast a cool-down. Anything else is over at once. */
  lasting?: { id: string; isStillSo(): boolean };
  /** In place of the rule's own. */
  steps?: Rule["steps"];
  /** Goes to the disk with the run. */
  mark?(): Mark;
}

/** One rule's place in the runner, which outlives a change to the rule. */
interface Lane {
  rule: Rule;
  waiting: Occurrence[];
  ranAtMs: number;
  loopToldAtMs: number;
  isRunning?: boolean;
  cancelWait?: Cancel;
  onIdle?(): void;
}

/** Decides whether an occurrence becomes a run, and when: cool-down, conditions, loop limit, one run at a time. */
export class Runner {
  readonly #lanes = new Map<string, Lane>();
  /** Those that wait for one of the runs under way to end. */
  readonly #crowded = new Set<Lane>();
  readonly #runs = new Set<Promise<void>>();
  readonly #stopping = new AbortController();

  constructor(
    private readonly parts: TaskParts,
    private readonly marks: Marks,
    private readonly traces: Traces,
  ) {
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Returns the milliseconds of cool-down that are left if it was dropped for them, and 0 if it was taken. */
  offer(rule: Rule, occurrence: Occurrence): number {
    const lane = this.#laneOf(rule);
    const { lasting, trace } = occurrence;
    const leftMs = this.#cooldownLeftMs(lane);
    if (leftMs > 0 && !lasting) {
      if (trace?.chain.includes(rule.name)) this.#tellLoop(lane, trace);
      return leftMs;
    }
    if (lasting) lane.waiting = lane.waiting.filter((other) => other.lasting?.id !== lasting.id);
    if (lane.waiting.push(occurrence) > WAITING_MAX) lane.waiting.shift();
    this.#advance(lane);
    return 0;
  }

  /** Calls back once nothing of the rule runs or waits, unless it is forgotten first. */
  whenIdle(rule: Rule, onIdle: () => void): void {
    this.#advance(Object.assign(this.#laneOf(rule), { onIdle }));
  }

  /** Drops what waits. A run that is under way ends as it began. */
  forget({ id }: Rule): void {
    const lane = this.#lanes.get(id);
    if (!lane) return;
    lane.cancelWait?.();
    lane.waiting = [];
    lane.onIdle = undefined;
    if (!lane.isRunning) this.#lanes.delete(id);
  }

  async stop(): Promise<void> {
    for (const { rule } of this.#lanes.values()) this.forget(rule);
    this.#stopping.abort();
    await Promise.all(this.#runs);
  }

  #laneOf(rule: Rule): Lane {
    const { clock } = this.parts;
    let lane = this.#lanes.get(rule.id);
    if (!lane) {
      // Only a cool-down that was asked for is worth being deaf for after a restart.
      const { ranMs = -Infinity } = rule.cooldown_s ? this.marks.of(rule) : {};
      const ranAtMs = clock.uptimeMs() - Math.max(0, clock.now() - ranMs);
      lane = { rule, waiting: [], ranAtMs, loopToldAtMs: -Infinity };
      this.#lanes.set(rule.id, lane);
    }
    lane.rule = rule;
    return lane;
  }

  #cooldownLeftMs({ rule, ranAtMs }: Lane): number {
    const { config, clock } = this.parts;
    const cooldownS = rule.cooldown_s ?? ("time" in rule.trigger ? 0 : config.RULE_COOLDOWN_S);
    return ranAtMs + cooldownS * 1000 - clock.uptimeMs();
  }

  #advance(lane: Lane): void {
    lane.cancelWait?.();
    while (!lane.isRunning && lane.waiting.length > 0) {
      const leftMs = this.#cooldownLeftMs(lane);
      if (leftMs > 0) {
        lane.waiting = lane.waiting.filter(({ lasting }) => lasting);
        lane.cancelWait = wait(this.parts.clock, leftMs, () => this.#advance(lane));
        return;
      }
      if (this.#runs.size >= RUNS_MAX) return void this.#crowded.add(lane);
      const next = lane.waiting.shift();
      if (next && this.#admits(lane, next)) this.#begin(lane, next);
    }
    if (!lane.isRunning) lane.onIdle?.();
  }

  #admits(lane: Lane, { lasting, trace }: Occurrence): boolean {
    const { parts } = this;
    try {
      if (lasting?.isStillSo() === false || !lane.rule.conditions.every((each) => isMet(each, parts))) return false;
    } catch (error) {
      parts.warn("rules", `A condition of ${causeOf(lane.rule)} cannot be judged. ${messageOf(error)}`);
      return false;
    }
    if (!trace || trace.chain.length < parts.config.RULE_CHAIN_MAX) return true;
    this.#tellLoop(lane, trace);
    return false;
  }

  #begin(lane: Lane, { source, news, trace, mark, steps = lane.rule.steps }: Occurrence): void {
    const { parts, marks, traces } = this;
    const { rule } = lane;
    const { signal } = this.#stopping;
    const onward = {
      chain: [...(trace?.chain ?? []), rule.name],
      isRemote: isRemote(rule.trigger) || trace?.isRemote === true,
    };
    const firing = { rule: { ...rule, steps }, source: source(), news: news(), trace: onward, signal };
    lane.isRunning = true;
    lane.ranAtMs = parts.clock.uptimeMs();
    const running = marks
      .write(rule, { ...mark?.(), ranMs: parts.clock.now(), isRunning: true })
      .then(() => run(firing, traces, parts))
      .then((isWhole) => void (isWhole && marks.write(rule, { isRunning: false })))
      .catch((error) => parts.log.error(`rules: ${causeOf(rule)} failed: ${messageOf(error)}`))
      .finally(() => {
        this.#runs.delete(running);
        lane.isRunning = false;
        this.#crowded.add(lane);
        this.#makeWay();
      });
    this.#runs.add(running);
  }

  #makeWay(): void {
    for (const lane of this.#crowded) {
      if (this.#runs.size >= RUNS_MAX) return;
      this.#crowded.delete(lane);
      this.#advance(lane);
    }
  }

  #tellLoop(lane: Lane, { chain }: Trace): void {
    const { clock, tell, log } = this.parts;
    if (clock.uptimeMs() - lane.loopToldAtMs < LOOP_NOTICE_GAP_MS) return;
    lane.loopToldAtMs = clock.uptimeMs();
    const rules = [...new Set([...chain, lane.rule.name])].map((name) => ({ name }));
    const who = `${theRules(rules)} set ${rules.length > 1 ? "each other" : "itself"} off`;
    const notice = `I stopped a loop: ${who}. It can start again until you change or remove a rule.`;
    log.warn(`rules: ${notice}`);
    void tell(lane.rule.author, notice);
  }
}
