export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

/** Sets the entry as the newest. If that makes too many, it drops the oldest and returns it. */
export function keepLatest<K, V>(map: Map<K, V>, key: K, value: V, sizeMax: number): V | undefined {
  map.delete(key);
  map.set(key, value);
  const [oldest] = map.size > sizeMax ? map : [];
  if (oldest) map.delete(oldest[0]);
  return oldest?.[1];
}

/** Between half and all of a wait, so that the boards of a street do not all return in the same second. */
export function jittered(waitMs: number): number {
  return waitMs * (0.5 + Math.random() / 2);
}
