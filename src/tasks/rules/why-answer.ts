import type { Change } from "../../home/changes.js";
import type { KnownDevice } from "../../home/home.js";
import { KINDS } from "../../home/kinds.js";
import { phrasebook } from "../../home/phrasebook.js";
import { DEVICE_SET } from "../../home/select.js";
import { Wording } from "../../home/wording.js";
import { capitalised } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import { instantOf, localTime, twoDigits } from "../../kernel/zone.js";
import type { Recorded } from "../../toolbox/journal.js";
import { type Grammar, grammarFor } from "../../understand/later/rules/grammar.js";
import { isNumeric, valuesOf } from "../../understand/later/rules/states.js";
import type { TaskParts } from "../parts.js";
import { leadsTo, reachOf, reasonFor } from "./why-reason.js";

const EXPLAINED_MAX = 6;
const JOURNAL_BYTES = 1024 * 1024;

class Account {
  readonly #grammar: Grammar;
  readonly wording: Wording;
  readonly #journal: Recorded[];
  /** There may have been commands before this that `#journal` lacks. */
  readonly #knownSinceMs: number;

  constructor(
    private readonly caller: Caller,
    private readonly parts: TaskParts,
  ) {
    this.#grammar = grammarFor(caller.language);
    this.wording = new Wording(parts.home, this.#grammar.code);
    this.#journal = parts.journal.read(JOURNAL_BYTES);
    this.#knownSinceMs = parts.journal.fitsIn(JOURNAL_BYTES) ? 0 : (this.#journal[0]?.at ?? 0);
  }

  /** Sentences on how the device came into this state, or else on its last change. */
  of(device: KnownDevice, state: string | undefined): string[] {
    const { wording } = this;
    const present = wording.state(device);
    if (device.kind === "sensor" && isNumeric(device)) return [present, this.#grammar.say("notSensor")];
    const values = state === undefined ? undefined : (valuesOf(device, state) ?? [state]);
    const fits = ({ value = "" }): boolean => values?.includes(value) ?? true;
    const changes = this.parts.home.changesOf(device.id);
    const turns = changes.filter(({ before, now }) => before.value !== now.value);
    const asked = values
      ? (turns.findLast(({ before, now }) => fits(now) && !fits(before)) ?? turns.findLast(({ now }) => fits(now)))
      : changes.at(-1);
    if (asked && fits(device.state) && device.available) return this.#told(asked, device);
    if (asked) return [...this.#told(asked, device), this.#grammar.say("butNow"), present];
    if (fits(device.state)) return [present, this.#grammar.say("noChange"), ...this.#lastCommand(device)];
    const last = turns.at(-1);
    return [present, this.#grammar.say("neverSo"), ...(last ? this.#told(last, device) : this.#lastCommand(device))];
  }

  #told(change: Change, device: KnownDevice): string[] {
    const { clock } = this.parts;
    const grammar = this.#grammar;
    const reason = device.verbs.length > 0 ? reasonFor(change, device, this.#journal, this.parts) : undefined;
    const isKnown = change.isWitnessed || reason !== undefined;
    const what = grammar.say(isKnown ? "changed" : "found", {
      name: this.wording.name(device),
      state: KINDS[device.kind].describe(change.now, device, phrasebook(grammar.code)) ?? "",
      time: this.#time(clock.now() - (clock.uptimeMs() - change.uptimeMs)),
    });
    if (!isKnown) return [what, ...this.#lastCommand(device)];
    const why = reason
      ? grammar.say(reason.isSure ? "command" : "likely", this.#slotsOf(reason.entry))
      : grammar.say(
          device.verbs.length === 0 ? "notSensor" : change.wallMs < this.#knownSinceMs ? "tooLongAgo" : "notMe",
        );
    return [capitalised(what), why];
  }

  /** The journal outlasts a restart, but cannot show what else has happened since. */
  #lastCommand(device: KnownDevice): string[] {
    if (device.verbs.length === 0) return [];
    const entry = this.#journal.findLast((each) =>
      ["named", "group"].includes(reachOf(each, device, this.parts.home) ?? ""),
    );
    if (!entry) return [this.#grammar.say(this.#knownSinceMs > 0 ? "noRecentCommand" : "noCommand")];
    const told = this.#grammar.say("lastCommand", { ...this.#slotsOf(entry), time: this.#time(entry.at) });
    const isOverruled = device.state.value !== undefined && !leadsTo(entry, device, device.state, this.parts);
    return isOverruled ? [told, this.#grammar.say("overruled")] : [told];
  }

  /** Only an owner learns who else asked, or what another's rule, job or task is called. */
  #slotsOf({ channel, sender, cause, tool, summary }: Recorded): { who: string; summary: string } {
    const { caller } = this;
    const isOwn = channel === caller.channel && [caller.sender, `${caller.sender} later`].includes(sender);
    const isShown = isOwn || caller.role === "owner";
    const kind = /^the (rule|job|task|timer|schedule)\b/.exec(cause ?? "")?.[1] ?? "job";
    const key = cause ? (isShown ? "cause" : "othersCause") : isOwn ? "you" : isShown ? "person" : "someone";
    const who = this.#grammar.say(key, { channel, sender, kind, cause: cause ?? "" });
    // Any other tool's summary can quote what was said.
    return { who, summary: isShown || tool === DEVICE_SET ? summary : this.#grammar.say("changeIt") };
  }

  #time(wallMs: number): string {
    const { clock, config } = this.parts;
    const today = localTime(clock.now(), config.TIME_ZONE);
    const { year, month, day, hour, minute } = localTime(wallMs, config.TIME_ZONE);
    const isSince = (daysAgo: number): boolean =>
      wallMs >= instantOf({ year: today.year, month: today.month, day: today.day - daysAgo }, config.TIME_ZONE);
    return this.#grammar.say(isSince(0) ? "today" : isSince(1) ? "yesterday" : "dated", {
      clock: `${twoDigits(hour)}:${twoDigits(minute)}`,
      date: `${year}-${twoDigits(month)}-${twoDigits(day)}`,
    });
  }
}

export function explain(devices: KnownDevice[], state: string | undefined, caller: Caller, parts: TaskParts): string {
  const account = new Account(caller, parts);
  // "Why are the lights on?" is about those that are.
  const isSo = (device: KnownDevice): boolean =>
    valuesOf(device, state ?? "")?.includes(device.state.value ?? "") === true;
  const meant = devices.some(isSo) ? devices.filter(isSo) : devices;
  const told = meant.slice(0, EXPLAINED_MAX).flatMap((device) => account.of(device, state));
  if (meant.length > EXPLAINED_MAX)
    told.push(account.wording.say("partOfAll", { count: EXPLAINED_MAX, total: meant.length }));
  return account.wording.sentences(told);
}
