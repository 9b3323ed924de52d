import { isFilter, isTopic, unshared } from "./topics.js";

/** Brokers drop the whole connection over a topic that is deeper than they like: 100 levels for aedes. */
const LEVELS_MAX = 100;

function isShallow(text: string): boolean {
  return text.length < LEVELS_MAX || text.split("/").length <= LEVELS_MAX;
}

/** Whether a broker will take a message on this topic. */
export function canPublish(topic: string): boolean {
  return isTopic(topic) && isShallow(topic);
}

/** Whether a broker will take this filter. A shared one needs both a group and a filter. */
export function canSubscribe(filter: string): boolean {
  const inner = unshared(filter);
  return isFilter(filter) && isShallow(filter) && inner !== "" && !/^\$share(\/|$)/.test(inner);
}
