import { chmodSync, statSync } from "node:fs";
import { FILE_MODE } from "../storage/durable.js";
import { SYMBOLS, type SymbolName, type Value } from "./kconfig.js";

export const HIDDEN = "********";

/** Anything shorter would match inside ordinary words, and hide little. */
const SECRET_CHARS_MIN = 4;

/** The parts of a value that must not be shown. */
export function secretsIn(name: SymbolName, value: Value): string[] {
  const { secret } = SYMBOLS[name];
  return (secret ? [String(value)] : secretsInUrl(String(value))).filter(Boolean);
}

function secretsInUrl(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const { protocol, username, password, searchParams } = new URL(text);
  // On the web, a user with no password is a token.
  const login = password || (/^(http|mpd)/.test(protocol) ? username : "");
  const keys = [...searchParams].filter(([name]) => /key|token|secret|pass|pwd/i.test(name));
  // A query string decodes escapes without throwing on a stray percent sign.
  const decoded = new URLSearchParams(`p=${login.replace(/[+&]/g, encodeURIComponent)}`).get("p") ?? "";
  return [login, decoded, ...keys.map(([, value]) => value)];
}

/** Takes other users' access to a file away. Returns a warning if that cannot be done. */
export function makePrivate(path: string): string[] {
  try {
    const { mode } = statSync(path);
    if (mode & 0o077) chmodSync(path, mode & FILE_MODE);
    return [];
  } catch {
    return [`Other users can read the secrets in ${path}. Run: chmod 600 ${path}`];
  }
}

export class Redactor {
  /** Longest first, or a secret that contains another would be left half shown. */
  #secrets: string[] = [];

  learn(secrets: string[]): void {
    const forms = secrets
      .filter(({ length }) => length >= SECRET_CHARS_MIN)
      .flatMap((secret) => [
        secret,
        JSON.stringify(secret).slice(1, -1),
        new URLSearchParams({ "": secret }).toString().slice(1),
      ]);
    this.#secrets = [...new Set([...this.#secrets, ...forms])].sort((a, b) => b.length - a.length);
  }

  /** Removes every secret that has been learned, and the password of any URL. */
  readonly redact = (text: string): string => {
    let clean = text;
    for (const secret of this.#secrets) clean = clean.replaceAll(secret, HIDDEN);
    return clean.includes("://") ? clean.replace(/(:\/\/[^\s/:@]{0,256}:)[^\s/]{1,1024}@/g, `$1${HIDDEN}@`) : clean;
  };
}
