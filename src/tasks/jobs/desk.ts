import type { TaskParts } from "../parts.js";
import type { Store } from "./store.js";
import type { Timing } from "./timing.js";

/** What the tools and the runs of jobs work with. */
export interface Desk {
  parts: TaskParts;
  store: Store;
  timing: Timing;
}
