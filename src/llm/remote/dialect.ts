import type { Endpoint } from "./endpoint.js";
import type { Refusal } from "./faults.js";
import type { Effort } from "./reasoning.js";
import { type Quirk, quirksIn } from "./request-body.js";

/** How a server wants to be asked. */
export interface Dialect {
  path: string;
  quirks: readonly Quirk[];
  /** One by one, since many a model takes "high" but not "none". */
  refusedEfforts: readonly Effort[];
}

export function effortFor({ refusedEfforts }: Dialect, wanted: Effort): Effort {
  return refusedEfforts.includes(wanted) ? "default" : wanted;
}

/** The next thing to try after a refusal. A dialect only ever advances, so this runs out. */
export function adapt(dialect: Dialect, refusal: Refusal, { paths }: Endpoint, sent: Effort): Dialect | undefined {
  const path = paths[paths.indexOf(dialect.path) + 1];
  if (refusal.isWrongPath && path) return { ...dialect, path };
  if (!refusal.blamesRequest || refusal.isOverflow) return undefined;
  // A complaint about reasoning is about the effort, unless it points into the messages.
  const isAboutHistory = sent === "default" || /reasoning_(content|details)|messages/.test(refusal.body);
  const found = quirksIn(refusal.body).filter(
    (quirk) => !dialect.quirks.includes(quirk) && (quirk !== "noNativeFields" || isAboutHistory),
  );
  if (found.length > 0) return { ...dialect, quirks: [...dialect.quirks, ...found] };
  // Not every server says which field it disliked.
  return sent === "default" ? undefined : { ...dialect, refusedEfforts: [...dialect.refusedEfforts, sent] };
}
