import { KINDS } from "../../home/kinds.js";
import { spanOf } from "../../home/wording.js";
import type { Cancel } from "../../kernel/clock.js";
import { chatKey } from "../../kernel/trust.js";
import type { Author, TaskParts } from "../parts.js";
import type { Marks } from "./marks.js";
import { few, Phrasing, sentence, theRules } from "./phrasing.js";
import { devicesOf, type Rule } from "./rule.js";

const ROUND_MS = 60_000;
/** A device that is back within this was only restarting, or being announced anew. */
const BLIP_MS = 5000;
/** How long a source has to bring its devices once it is up, and how long to come up. */
const ARRIVAL_MS = 20_000;
const OUTAGE_MS = 300_000;

/** What is wrong with a device, in words that follow its name. `runningMs` is how long it has had to speak. */
export function troubleOf(id: string, { home, config }: TaskParts, runningMs = 0): string | undefined {
  const device = home.get(id);
  if (!device?.available) return device ? "is offline" : "is missing";
  const age = home.ageOf(id);
  if (age) return age.isStale ? `has been silent for ${spanOf(age.ms)}` : undefined;
  const isOverdue = KINDS[device.kind].measures && runningMs > config.READING_STALE_S * 1000;
  return isOverdue ? `has been silent for ${spanOf(runningMs)}` : undefined;
}

/** Tells an author, once, that a device which a rule depends on is missing, offline or silent. */
export class Watchdog {
  readonly #startedAtMs: number;
  #troubledSinceMs = new Map<string, number>();
  #sourcesDownAtMs: number;
  #dueAtMs = Infinity;
  #cancel: Cancel | undefined;

  constructor(
    private readonly rules: () => readonly Rule[],
    private readonly marks: Marks,
    private readonly parts: TaskParts,
  ) {
    this.#startedAtMs = parts.clock.uptimeMs();
    this.#sourcesDownAtMs = this.#startedAtMs;
    this.lookIn(BLIP_MS);
  }

  /** Looks no later than that. */
  lookIn(delayMs = 1000): void {
    const { clock } = this.parts;
    if (clock.uptimeMs() + delayMs >= this.#dueAtMs) return;
    this.#cancel?.();
    this.#dueAtMs = clock.uptimeMs() + delayMs;
    this.#cancel = clock.after(delayMs, () => this.#look());
  }

  stop(): void {
    this.#cancel?.();
  }

  #look(): void {
    const { parts, marks } = this;
    const nowMs = parts.clock.uptimeMs();
    const { outage } = parts.home;
    if (outage) this.#sourcesDownAtMs = nowMs;
    const graceMs = outage ? OUTAGE_MS : nowMs - this.#sourcesDownAtMs < ARRIVAL_MS ? Infinity : BLIP_MS;
    const troubled = new Map<string, number>();
    const news = new Map<string, { author: Author; troubles: Set<string>; rules: Set<Rule> }>();
    let isUndecided = false;
    for (const rule of this.rules().filter(({ enabled }) => enabled)) {
      const { told = [] } = marks.of(rule);
      const known = devicesOf(rule).filter((id) => {
        const trouble = troubleOf(id, parts, nowMs - this.#startedAtMs);
        if (!trouble) return false;
        const sinceMs = this.#troubledSinceMs.get(id) ?? nowMs;
        troubled.set(id, sinceMs);
        if (told.includes(id)) return true;
        isUndecided = true;
        if (nowMs - sinceMs < graceMs) return false;
        const { author } = rule;
        const notice = news.get(chatKey(author)) ?? { author, troubles: new Set(), rules: new Set() };
        news.set(chatKey(author), notice);
        notice.troubles.add(`${new Phrasing(rule, parts).name(id)} ${trouble}`);
        notice.rules.add(rule);
        return true;
      });
      if (known.join() !== told.join()) marks.note(rule, { told: known });
    }
    for (const { author, troubles, rules } of news.values()) {
      const text = sentence(`${few([...troubles], "more are too")}, so ${theRules([...rules])} may not work`);
      void parts.tell(author, outage ? `${text} ${outage}` : text);
    }
    this.#troubledSinceMs = troubled;
    this.#dueAtMs = Infinity;
    this.lookIn(isUndecided ? BLIP_MS : ROUND_MS);
  }
}
