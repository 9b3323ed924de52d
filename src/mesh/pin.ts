import { MoteError } from "../kernel/errors.js";

/** A SHA-256 as 64 digits in lower case, from any of the forms that programs print. */
export function digitsOf(fingerprint: string): string | undefined {
  const digits = fingerprint
    .toLowerCase()
    .replace(/[\s:]/g, "")
    .replace(/^(sha-?256)?(fingerprint)?=?/, "");
  return /^[0-9a-f]{64}$/.test(digits) ? digits : undefined;
}

export const SHOW_PIN = "The hub logs its own at each start";

/** The digits of HUB_FINGERPRINT, if it is set. One that is mistyped must not pass for none. */
export function readPin(setting: string): string | undefined {
  const pin = digitsOf(setting);
  if (pin || setting === "") return pin;
  throw new MoteError("setting", `HUB_FINGERPRINT is not a SHA-256, which has 64 hex digits. ${SHOW_PIN}.`);
}
