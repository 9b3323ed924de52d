import { MoteError } from "../errors.js";

/** The refusal of a download under OFFLINE. `fix` says how else to get the thing. */
export function offlineError(what: string, fix: string): MoteError {
  return new MoteError("refused", `OFFLINE is on, so Mote does not download ${what}. ${fix}, or turn OFFLINE off.`);
}
