import { join } from "node:path";
import * as z from "zod/mini";
import { fold } from "../../home/names.js";
import { MoteError } from "../../kernel/errors.js";
import { StateFile } from "../../kernel/storage/state-file.js";
import { clip } from "../../kernel/text.js";
import { type Caller, chatKey, isSamePerson } from "../../kernel/trust.js";
import { OWNER } from "../jobs/heartbeat.js";
import type { TaskParts } from "../parts.js";
import { Marks } from "./marks.js";
import { NAMED_MAX, Phrasing, theRules } from "./phrasing.js";
import { callsOf, devicesOf, type Rule, ruleSchema } from "./rule.js";

const FILLERS = ["the", "a", "my", "rule", "rules", "about", "for", "that", "with", "of", "called", "named"];

const storeSchema = z.object({ lastId: z.int(), rules: z.array(ruleSchema) });

const isInScope = ({ scope }: Caller, rule: Rule): boolean =>
  !scope?.barsDevices?.(devicesOf(rule)) && !callsOf(rule.steps).some(({ tool }) => scope?.barsTool(tool));

const maySee = (caller: Caller, { author }: Rule): boolean =>
  caller.role === "owner" || author.role !== "owner" || isSamePerson(author, caller);

/** The rules that are kept. rules.json is written only when somebody changes one. */
export class Book {
  readonly marks: Marks;
  readonly #file: StateFile<z.infer<typeof storeSchema>>;

  constructor(
    private readonly parts: TaskParts,
    private readonly onChange: () => Promise<void>,
  ) {
    const format = { version: 1, schema: storeSchema };
    const faults: string[] = [];
    const log = { ...parts.log, warn: (fault: string) => void faults.push(fault) };
    this.#file = new StateFile(join(parts.folder, "rules.json"), format, { lastId: 0, rules: [] }, log).load();
    if (faults.length > 0) this.#tellOfDamage(faults);
    this.marks = new Marks(parts, this.all);
    for (const { secret } of this.all()) if (secret) parts.hide(secret);
  }

  readonly all = (): readonly Rule[] => this.#file.data.rules;

  get nextId(): string {
    return `r${this.#file.data.lastId + 1}`;
  }

  seenBy(caller: Caller): Rule[] {
    return this.all().filter((rule) => maySee(caller, rule) && isInScope(caller, rule));
  }

  /** Those with this id or name, or failing that, those whose name or wording holds all of these words. */
  matching(said: string | undefined, caller: Caller): Rule[] {
    const rules = this.seenBy(caller);
    const none = 'There are no rules. To make one, say "when the door opens, tell me", for example.';
    if (rules.length === 0) throw new MoteError("not_found", none);
    if (said === undefined) return rules;
    const key = fold(said);
    const words = key.split(" ").filter((word) => !FILLERS.includes(word));
    const holds = (text: string): boolean => words.every((word) => ` ${fold(text)} `.includes(` ${word} `));
    const ways: ((rule: Rule) => boolean)[] = [
      ({ id }) => id === key || id === `r${words.join(" ")}`,
      ({ name }) => name === said,
      // Said loosely, "freezer" is as much "Freezer 2" as "Freezer".
      ({ name }) =>
        [fold(name), fold(name).replace(/ \d+$/, "")].some((own) => own && [key, words.join(" ")].includes(own)),
      // An id that is gone must not be taken for a reading in some other rule.
      (rule) => !/^r?\d+$/.test(words.join(" ")) && holds(`${rule.name} ${new Phrasing(rule, this.parts).whole()}`),
    ];
    for (const way of ways) {
      const found = rules.filter(way);
      if (found.length > 0) return found;
    }
    throw new MoteError("not_found", `No rule fits "${clip(said, 64)}". The choice is ${theRules(rules, "or")}.`);
  }

  one(said: string | undefined, caller: Caller): Rule {
    const found = this.matching(said, caller);
    if (found[0] && found.length === 1) return found[0];
    const choices = found
      .slice(0, NAMED_MAX)
      .map((rule) => `rule ${rule.id}, ${new Phrasing(rule, this.parts).whole()}`);
    throw new MoteError("invalid", `That could mean ${found.length} rules: ${choices.join("; ")}. Say which.`);
  }

  /** Adds it, or replaces the rule with its id. */
  put(rule: Rule): Promise<void> {
    const { lastId, rules } = this.#file.data;
    if (rule.secret) this.parts.hide(rule.secret);
    if (rule.id === this.nextId) this.#file.save({ lastId: lastId + 1, rules: [...rules, rule] });
    else this.#file.save({ lastId, rules: rules.map((other) => (other.id === rule.id ? rule : other)) });
    return this.onChange();
  }

  remove(gone: readonly Rule[]): Promise<void> {
    const { lastId, rules } = this.#file.data;
    this.#file.save({ lastId, rules: rules.filter((rule) => !gone.includes(rule)) });
    return this.onChange();
  }

  /** Whoever counts on an alarm has to know that it may be gone. */
  #tellOfDamage(faults: string[]): void {
    const { log, tell } = this.parts;
    for (const fault of faults) log.warn(fault);
    const rest = this.all().length > 0 ? "I loaded the last good copy" : "no rule could be read";
    const chats = new Map([OWNER, ...this.all().map(({ author }) => author)].map((chat) => [chatKey(chat), chat]));
    for (const chat of [...chats.values()].slice(0, NAMED_MAX)) {
      void tell(chat, `The file of rules was damaged, and ${rest}. Check them with: mote rules`);
    }
  }
}
