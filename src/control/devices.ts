import type { Home, KnownDevice } from "../home/home.js";
import { hasRisk } from "../home/kinds.js";
import { stateText } from "../home/wording.js";
import { nearest } from "../kernel/text.js";
import type { Result } from "./methods.js";

/** Each suggestion is a search of the whole home. */
const SUGGESTIONS_MAX = 8;

export function describeDevice(device: KnownDevice, home: Home): Result<"devices">["devices"][number] {
  const { id, name, aliases = [], kind, area, source, available, verbs, inAll } = device;
  const age = home.ageOf(id);
  const reading = {
    state: stateText(device),
    ageS: age?.isExact ? Math.round(age.ms / 1000) : undefined,
    stale: age?.isStale ?? false,
  };
  return { id, name, aliases, kind, area, source, available, verbs, inAll, risky: hasRisk(device), ...reading };
}

/** All that `mote devices` shows. */
export function listDevices(home: Home): Result<"devices"> {
  const names = home.devices.map(({ spec }) => spec.name);
  return {
    devices: home.devices.map((device) => describeDevice(device, home)),
    hidden: home.hidden.map(({ id, name, source, hidden = "" }) => ({ id, name, source, reason: hidden })),
    skipped: home.skipped,
    unmatched: home.unmatched.map(({ device, line }, n) => {
      const [closest] = n < SUGGESTIONS_MAX ? nearest(device, names) : [];
      return `overrides.json:${line}: no device is called "${device}"${closest ? `; the closest is "${closest}"` : ""}.`;
    }),
  };
}
