const TOPIC_BYTES_MAX = 1024;

function isWellFormed(text: string): boolean {
  // A broker drops the whole connection over a control character or a non-character in a topic.
  return text !== "" && Buffer.byteLength(text) <= TOPIC_BYTES_MAX && !/[\p{Cc}\p{Cs}\p{NChar}]/u.test(text);
}

/** Whether this can be published to: wildcards cannot. */
export function isTopic(text: string): boolean {
  return isWellFormed(text) && !/[+#]/.test(text);
}

/** Whether this can be subscribed to. */
export function isFilter(text: string): boolean {
  const valid = (level: string, n: number, levels: string[]): boolean =>
    level === "+" || (level === "#" && n === levels.length - 1) || !/[+#]/.test(level);
  return isWellFormed(text) && text.split("/").every(valid);
}

/** A filter without the `$share/GROUP/` of a shared subscription. */
export function unshared(filter: string): string {
  return filter.replace(/^\$share\/[^/]+\//, "");
}

/** Whether `filter` takes in every topic of `other`, which is a topic or another filter. */
export function covers(filter: string, other: string): boolean {
  const levels = unshared(filter).split("/");
  const others = unshared(other).split("/");
  if (others[0]?.startsWith("$") && levels[0] !== others[0]) return false;
  for (const [n, level] of levels.entries()) {
    if (level === "#") return true;
    if (others[n] === undefined || others[n] === "#" || (level !== "+" && level !== others[n])) return false;
  }
  return levels.length === others.length;
}

/** Whether some topic matches both filters. */
export function overlaps(one: string, other: string): boolean {
  const [levels, others] = [one.split("/"), other.split("/")];
  for (let n = 0; n < Math.max(levels.length, others.length); n++) {
    const pair = [levels[n], others[n]];
    if (pair.includes("#")) return true;
    if (pair.includes(undefined) || (!pair.includes("+") && pair[0] !== pair[1])) return false;
  }
  return true;
}

/** Whether `topic` is `parent` or lies below it. */
export function isUnder(topic: string, parent: string): boolean {
  return topic === parent || topic.startsWith(`${parent}/`);
}
