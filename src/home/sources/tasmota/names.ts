import type { Config } from "./config.js";
import type { Piece } from "./piece.js";

/** The name, unless it is one that the firmware gives by itself. */
export function givenName(name: string | null | undefined): string | undefined {
  return name && !/^(tasmota|sonoff) ?\d*$/i.test(name) ? name : undefined;
}

/** The settings from which discovery composes a name: the device's, then the piece's own. */
export function namesOf(config: Config, { name, isNamed }: Piece): { name: string | null; device?: { name: string } } {
  const { dn, md, fn, rl, t, mac } = config;
  // A name that is only the model's is the same on every plug of that make.
  const given = dn === md ? undefined : givenName(dn);
  if (name && isNamed && (!given || given === name)) return { name };
  const relay = rl.filter(Boolean).length <= 1 || config.if ? givenName(fn[0]) : undefined;
  const topic = givenName(t)
    ?.replace(/[_/-]+/g, " ")
    .replace(/^\w/, (first) => first.toUpperCase());
  return { name: name ?? null, device: { name: given ?? relay ?? topic ?? `Tasmota ${mac.slice(-6)}` } };
}
