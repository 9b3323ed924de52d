import { unshared } from "./topics.js";

/** A filter's wildcards in their places, and "" for its other levels. */
function shapeOf(filter: string): string[] {
  return filter.split("/").map((level) => (level === "+" || level === "#" ? level : ""));
}

/**
 * Finds the filters that take in a topic. A home has thousands of filters but only a few shapes of them, so masking
 * the topic with each shape turns matching into a few look-ups.
 */
export class FilterIndex<T extends { filter: string }> {
  readonly #items = new Map<string, T[]>();
  readonly #shapes = new Map<string, { shape: string[]; uses: number }>();

  add(item: T): void {
    const filter = unshared(item.filter);
    this.#items.set(filter, [...(this.#items.get(filter) ?? []), item]);
    this.#countShape(filter, +1);
  }

  delete(item: T): void {
    const filter = unshared(item.filter);
    const others = this.#items.get(filter)?.filter((other) => other !== item) ?? [];
    if (others.length > 0) this.#items.set(filter, others);
    else this.#items.delete(filter);
    this.#countShape(filter, -1);
  }

  match(topic: string): readonly T[] {
    let found = this.#items.get(topic) ?? [];
    const levels = topic.split("/");
    for (const { shape } of this.#shapes.values()) {
      const fits = shape.at(-1) === "#" ? levels.length >= shape.length - 1 : levels.length === shape.length;
      if (!fits || (shape[0] && topic.startsWith("$"))) continue;
      const items = this.#items.get(shape.map((wildcard, n) => wildcard || levels[n]).join("/"));
      if (items) found = found.concat(items);
    }
    return found;
  }

  #countShape(filter: string, change: number): void {
    if (!/[+#]/.test(filter)) return;
    const shape = shapeOf(filter);
    const key = shape.join("/");
    const uses = (this.#shapes.get(key)?.uses ?? 0) + change;
    if (uses > 0) this.#shapes.set(key, { shape, uses });
    else this.#shapes.delete(key);
  }
}
