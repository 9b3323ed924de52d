import { useLayoutEffect, useState } from "preact/hooks";

/** A value that outlives the views that show it. */
export class Store<T> {
  readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, show] = useState(store.value);
  useLayoutEffect(() => {
    show(store.value);
    store.listeners.add(show);
    return () => void store.listeners.delete(show);
  }, [store]);
  return store.value;
}

/** One that this browser remembers, where it is allowed to. */
export function remembered(key: string, fallback: string): Store<string> {
  const store = new Store(fallback);
  try {
    store.value = localStorage.getItem(key) ?? fallback;
    localStorage.setItem(key, store.value);
    store.listeners.add((value) => localStorage.setItem(key, value));
  } catch {
    // Storage is blocked, so the value lasts as long as the page.
  }
  return store;
}
