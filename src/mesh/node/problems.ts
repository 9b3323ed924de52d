/** What a node tells its owner about its hub. */
import type { Config } from "../../kernel/config/symbols.gen.js";
import { messageOf } from "../../kernel/errors.js";
import type { MeshParts } from "../parts.js";
import { plain, Refusal } from "../protocol.js";

const SKEW_MS_MAX = 60_000;
const SPANS = { days: 86_400_000, hours: 3_600_000, minutes: 60_000, seconds: 1000 };

export function isPairing(error: unknown): boolean {
  if (!(error instanceof Refusal)) return false;
  const { code, details } = error.fault;
  return ["PAIRING_REQUIRED", "NOT_PAIRED"].some((known) => known === (details?.code ?? code));
}

function pairingAdvice(requestId: string, id: string, hasToken: boolean): string {
  // It goes into a command that the owner will paste.
  const request = requestId.match(/^\w[\w-]{0,63}$/)?.[0];
  const mote = `mote nodes approve ${id.slice(0, 16)}`;
  if (!request) return `Run there: ${mote} (on an OpenClaw gateway: openclaw devices list, and approve it)`;
  // A Mote hub names a request after the node.
  if (!id.startsWith(request)) return `Run there: openclaw devices approve ${request} (on a Mote hub: ${mote})`;
  return `${hasToken ? "It did not take HUB_TOKEN as a pairing code. " : ""}Run there: ${mote}`;
}

/** The same words for the same fault, so that each try does not log it again. */
export function explain(error: unknown, { hub, id }: { hub: string; id: string }, { HUB_TOKEN }: Config): string {
  if (!(error instanceof Refusal)) return `Cannot join the hub at ${hub}. ${messageOf(error)}`;
  const { code, details } = error.fault;
  if (isPairing(error)) {
    const requestId = typeof details?.requestId === "string" ? details.requestId : "";
    return `The hub at ${hub} has not paired this node yet. ${pairingAdvice(requestId, id, HUB_TOKEN !== "")}`;
  }
  const words = plain(error.message, 300).replace(/[^.?]$/, "$&.");
  const isOfToken = /^AUTH|TOKEN/.test(typeof details?.code === "string" ? details.code : code);
  return `The hub at ${hub} refused this node: ${words}${isOfToken ? " Check HUB_TOKEN." : ""}`;
}

/** Holds a warning for as long as the two clocks disagree. */
export function skewWatch({ clock, warn }: Pick<MeshParts, "clock" | "warn">): (hubNow?: number) => void {
  let isWarned = false;
  return (hubNow) => {
    if (hubNow === undefined) return;
    const aheadMs = clock.now() - hubNow;
    const skewMs = Math.abs(aheadMs);
    if (isWarned === skewMs > SKEW_MS_MAX) return;
    isWarned = !isWarned;
    const [unit, unitMs] = Object.entries(SPANS).find(([, ms]) => skewMs >= 2 * ms) ?? ["seconds", 1000];
    const skew = `${Math.round(skewMs / unitMs)} ${unit} ${aheadMs > 0 ? "ahead of" : "behind"}`;
    const problem = `Clock skew: this board is ${skew} the hub. Calls still work. Check NTP on both (timedatectl).`;
    warn("clock", isWarned ? problem : undefined);
  };
}
