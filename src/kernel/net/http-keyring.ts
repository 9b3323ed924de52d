import { createHmac, randomBytes } from "node:crypto";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Clock } from "../clock.js";
import type { Config } from "../config/symbols.gen.js";
import { MoteError } from "../errors.js";
import type { Log } from "../log.js";
import { StateFile } from "../storage/state-file.js";
import { clip } from "../text.js";
import type { Role } from "../trust.js";
import { type Phone, phoneSchema } from "./http-phone.js";
import type { Pass } from "./http-port.js";
import { KEY_PREFIX, ownersPass } from "./http-token.js";

const PHONES_MAX = 100;
const LOGINS_EACH_MAX = 32;
const NAME_CHARS_MAX = 64;
/** The longest that browsers allow. */
const COOKIE_AGE_S = 400 * 86_400;

const schema = z.object({
  /** A browser keeps one set of cookies for all ports of a host, so each Mote has a name of its own. */
  cookieName: z.string(),
  phones: z.array(z.extend(phoneSchema, { hash: z.string() })),
  logins: z.array(z.object({ sender: z.string(), hash: z.string() })),
});
type Keys = z.infer<typeof schema>;

interface KeyringOptions {
  config: Config;
  clock: Clock;
  log: Log;
  folder: string;
  onWithdrawn(): void;
}

/** The secrets are random and long, so a fast hash is enough, and comparing hashes gives nothing away. */
const hashOf = (secret: string, key = ""): string => createHmac("sha256", key).update(secret).digest("hex");
const random = (bytes: number): string => randomBytes(bytes).toString("base64url");
const fold = (name: string): string => name.trim().normalize().toLowerCase();

export function checkName(given: string): string {
  const name = given.trim();
  if (name === "" || name.length > NAME_CHARS_MAX || /\p{Cc}/u.test(name)) {
    throw new MoteError("invalid", `Give a name of 1 to ${NAME_CHARS_MAX} characters on one line, such as "Ana".`);
  }
  return name;
}

/** Phones' tokens and browsers' cookies, kept as hashes by the process that owns the data folder. */
export class Keyring {
  readonly #file: StateFile<Keys>;

  constructor(private readonly options: KeyringOptions) {
    const empty = { cookieName: KEY_PREFIX + randomBytes(4).toString("hex"), phones: [], logins: [] };
    this.#file = new StateFile<Keys>(join(options.folder, "access.json"), { version: 1, schema }, empty, options.log);
    this.#file.load();
  }

  get cookieName(): string {
    return this.#file.data.cookieName;
  }

  list(): Phone[] {
    return this.#file.data.phones.map(({ hash: _, ...phone }) => phone);
  }

  /** This is the only time that the token is known. */
  add(given: string, role: Role): Phone & { token: string } {
    const { phones } = this.#file.data;
    const name = checkName(given);
    if (this.#find(name)) throw new MoteError("invalid", `"${name}" has a token. Revoke it, or choose another name.`);
    if (phones.length >= PHONES_MAX)
      throw new MoteError("invalid", `There are ${PHONES_MAX} tokens. Revoke one first.`);
    const created = new Date(this.options.clock.now()).toISOString();
    const phone = { id: `phone-${randomBytes(4).toString("hex")}`, name, role, created };
    const token = KEY_PREFIX + random(18);
    this.#save({ phones: [...phones, { ...phone, hash: hashOf(token) }] });
    return { ...phone, token };
  }

  revoke(nameOrId: string): Phone {
    const phone = this.#find(nameOrId);
    if (!phone) throw new MoteError("not_found", `No token is named "${clip(nameOrId, 64)}". See mote access list.`);
    const { phones, logins } = this.#file.data;
    this.#save({
      phones: phones.filter(({ id }) => id !== phone.id),
      logins: logins.filter(({ sender }) => sender !== phone.id),
    });
    return phone;
  }

  /** Returns the Set-Cookie header. */
  logIn(sender: string, isSecure: boolean): string {
    const value = random(32);
    const { logins } = this.#file.data;
    const oldest = logins.filter((login) => login.sender === sender).at(-LOGINS_EACH_MAX);
    const login = { sender, hash: this.#hashOfCookie(value, sender) };
    this.#save({ logins: [...logins.filter((each) => each !== oldest), login] });
    return this.#setCookie(value, COOKIE_AGE_S) + (isSecure ? "; Secure" : "");
  }

  /** Returns the Set-Cookie header. A copy of the cookie stops working too. */
  logOut(cookies: string): string {
    const login = this.#loginOf(cookies);
    if (login) this.#save({ logins: this.#file.data.logins.filter((each) => each !== login) });
    return this.#setCookie("", 0);
  }

  passOfToken(token: string): Pass | undefined {
    const hash = hashOf(token);
    const phone = this.#file.data.phones.find((each) => each.hash === hash);
    return phone && this.#passOf(phone.id);
  }

  passOfCookie(cookies: string): Pass | undefined {
    const login = this.#loginOf(cookies);
    const pass = login && this.#passOf(login.sender);
    return pass && { ...pass, isValid: () => pass.isValid() && this.#file.data.logins.includes(login) };
  }

  #passOf(sender: string): Pass | undefined {
    if (sender === "owner") return ownersPass(this.options.config);
    const phone = this.#file.data.phones.find(({ id }) => id === sender);
    const isValid = (): boolean => this.#file.data.phones.some(({ id }) => id === sender);
    return phone && { sender, name: phone.name, role: phone.role, isValid };
  }

  #find(nameOrId: string): Phone | undefined {
    return this.list().find(({ id, name }) => id === nameOrId || fold(name) === fold(nameOrId));
  }

  #loginOf(cookies: string): Keys["logins"][number] | undefined {
    const { cookieName, logins } = this.#file.data;
    const pair = cookies.split(/; */).find((each) => each.startsWith(`${cookieName}=`));
    const value = pair?.slice(cookieName.length + 1) ?? "";
    const [owners, phones] = [this.#hashOfCookie(value, "owner"), hashOf(value)];
    return logins.find(({ sender, hash }) => hash === (sender === "owner" ? owners : phones));
  }

  /** The owner's is keyed with WS_TOKEN, so that it ends with that, even if Mote was off at the change. */
  #hashOfCookie(value: string, sender: string): string {
    return hashOf(value, sender === "owner" ? this.options.config.WS_TOKEN : "");
  }

  #setCookie(value: string, ageS: number): string {
    return `${this.#file.data.cookieName}=${value}; Path=/; Max-Age=${ageS}; HttpOnly; SameSite=Strict`;
  }

  #save(change: Partial<Keys>): void {
    this.#file.save({ ...this.#file.data, ...change });
    this.options.onWithdrawn();
  }
}
