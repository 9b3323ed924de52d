import { randomInt } from "node:crypto";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Cancel, Clock } from "../clock.js";
import type { Config } from "../config/symbols.gen.js";
import { MoteError } from "../errors.js";
import type { Log } from "../log.js";
import { StateFile } from "../storage/state-file.js";
import { clip } from "../text.js";
import type { Role } from "../trust.js";
import { roleSchema } from "../trust.js";

const LISTS = { telegram: "TELEGRAM_ALLOW", feishu: "FEISHU_ALLOW", wechat: "WECHAT_ALLOW" } as const;
export type AppName = keyof typeof LISTS;
const APPS = Object.keys(LISTS) as AppName[];

/** With none that is taken for another. Eight of them make 39 bits. */
const LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ";
const CODE = new RegExp(`^(?:/start )?([${LETTERS}]{4})-?([${LETTERS}]{4})$`, "i");
const CODE_LASTS_S = 600;
const CODES_MAX = 8;
const GUESSES_MAX = 5;
const GUESSERS_MAX = 100;
const WAITING_MAX = 16;

/** One with no role was revoked while a setting listed it, which may be a variable that no command can change. */
const entrySchema = z.object({ app: z.enum(APPS), id: z.string(), name: z.string(), role: z.optional(roleSchema) });
type Entry = z.infer<typeof entrySchema>;

type Person = Omit<Entry, "role">;
type Sender = Entry & { state: "paired" | "listed" | "revoked" | "waiting" };

const refOf = ({ app, id }: Omit<Person, "name">): string => `${app}:${id}`;

/** Who may write by a chat app, and as what. Only a change of that is written, so a stranger wears nothing. */
export class Pairing {
  readonly #file: StateFile<Entry[]>;
  readonly #waiting = new Map<string, Person>();
  readonly #guesses = new Map<string, number>();
  readonly #listeners = new Set<(person: Person) => void>();
  #codes: { code: string; role: Role; endMs: number }[] = [];

  constructor(private readonly base: { config: Config; clock: Clock; log: Log; folder: string }) {
    const format = { version: 1, schema: z.array(entrySchema) };
    this.#file = new StateFile(join(base.folder, "chats.json"), format, [], base.log).load();
  }

  roleOf(app: AppName, id: string): Role | undefined {
    return this.#known().find((sender) => sender.app === app && sender.id === id)?.role;
  }

  list(): Sender[] {
    const waiting = [...this.#waiting.values()].filter(({ app, id }) => !this.roleOf(app, id));
    return [...this.#known(), ...waiting.map((person): Sender => ({ ...person, state: "waiting" }))];
  }

  /** What keeps people out of an app that works. */
  problems(app: AppName): string[] {
    const bad = this.base.config[LISTS[app]].filter((item) => !readItem(item));
    const form = "Write ID or ID:ROLE, with an id from mote chats list and guest, member or owner.";
    if (bad.length > 0) return bad.map((item) => `"${clip(item, 60)}" in ${LISTS[app]} admits nobody. ${form}`);
    const isUsed = this.#known().some((sender) => sender.app === app && sender.role);
    return isUsed ? [] : ["Nobody is paired, so nobody is answered. Run: mote chats code"];
  }

  knock(person: Person): void {
    this.#waiting.delete(refOf(person));
    this.#waiting.set(refOf(person), person);
    for (const oldest of [...this.#waiting.keys()].slice(0, -WAITING_MAX)) this.#waiting.delete(oldest);
  }

  newCode(role: Role): { code: string; lastsS: number } {
    const half = (): string => Array.from({ length: 4 }, () => LETTERS[randomInt(LETTERS.length)]).join("");
    const code = `${half()}-${half()}`;
    const endMs = this.base.clock.uptimeMs() + CODE_LASTS_S * 1000;
    this.#codes = [...this.#codes, { code, role, endMs }].slice(-CODES_MAX);
    this.#guesses.clear();
    return { code, lastsS: CODE_LASTS_S };
  }

  /** Pairs the person if the text is an open code. */
  redeem(person: Person, text: string): boolean {
    const guess = CODE.exec(text.trim())?.slice(1).join("-").toUpperCase();
    this.#codes = this.#codes.filter(({ endMs }) => endMs > this.base.clock.uptimeMs());
    const guesses = this.#guesses.get(refOf(person)) ?? 0;
    if (!guess || this.#codes.length === 0 || guesses >= GUESSES_MAX) return false;
    const open = this.#codes.find(({ code }) => code === guess);
    if (open) this.#put(person, [{ ...person, role: open.role }]);
    else this.#guesses.set(refOf(person), guesses + 1);
    this.#codes = this.#codes.filter((code) => code !== open && this.#guesses.size < GUESSERS_MAX);
    return open !== undefined;
  }

  approve(ref: string, role: Role): Sender {
    const person = this.#find(ref, true);
    this.#put(person, [{ ...person, role }]);
    return this.#known().find((sender) => refOf(sender) === refOf(person)) ?? { ...person, state: "paired", role };
  }

  revoke(ref: string): Sender {
    const person = this.#find(ref, false);
    this.#put(person, this.#listed().some((sender) => refOf(sender) === refOf(person)) ? [person] : []);
    for (const listener of this.#listeners) listener(person);
    return { ...person, state: "revoked" };
  }

  onRevoke(listener: (person: Person) => void): Cancel {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #put(person: Person, entries: Entry[]): void {
    this.#file.save([...this.#file.data.filter((entry) => refOf(entry) !== refOf(person)), ...entries]);
    this.#waiting.delete(refOf(person));
  }

  /** Never by name, which anybody can choose. */
  #find(ref: string, mayBeNew: boolean): Person {
    const [found, ...others] = this.list().filter((sender) => refOf(sender) === ref || sender.id === ref);
    if (found && others.every(({ app }) => app === found.app)) {
      return { app: found.app, id: found.id, name: others[0]?.name ?? found.name };
    }
    const app = APPS.find((name) => ref.startsWith(`${name}:`));
    const id = app && ref.slice(app.length + 1);
    if (app && id && mayBeNew && readItem(id)?.id === id) return { app, id, name: "" };
    throw new MoteError(
      "not_found",
      `"${clip(ref, 80)}" names no one sender. Give APP:ID as mote chats list shows it.`,
    );
  }

  #listed(): Sender[] {
    return APPS.flatMap((app) =>
      this.base.config[LISTS[app]].flatMap((item): Sender[] => {
        const listed = readItem(item);
        return listed ? [{ app, name: "", state: "listed", ...listed }] : [];
      }),
    );
  }

  /** A revocation is stronger than a setting, and a setting is stronger than a pairing. */
  #known(): Sender[] {
    const stored = this.#file.data.map((entry): Sender => ({ ...entry, state: entry.role ? "paired" : "revoked" }));
    const weakestFirst = [...stored, ...this.#listed(), ...stored.filter(({ role }) => !role)];
    return [...new Map(weakestFirst.map((sender) => [refOf(sender), sender])).values()];
  }
}

function readItem(item: string): { id: string; role: Role } | undefined {
  const [, id, written = "member"] = /^(\w[^\s:]{0,127})(?::(\w+))?$/.exec(item) ?? [];
  const role = roleSchema.safeParse(written.toLowerCase()).data;
  return id && role ? { id, role } : undefined;
}
