const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A name from code, such as `heat_cool`, as words. */
export const words = (name: string): string => capital(name.replaceAll("_", " "));

export const count = (n: number, noun: string): string => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`;
  if (ms < 90_000) return `${Number((ms / 1000).toFixed(1))} s`;
  if (ms < 90 * 60_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 48 * 3_600_000 ? `${Math.round(ms / 3_600_000)} h` : `${Math.round(ms / 86_400_000)} days`;
}

export function ago(at: number): string {
  const minutes = Math.round((at - Date.now()) / 60_000);
  if (minutes === 0) return "just now";
  if (Math.abs(minutes) < 60) return relative.format(minutes, "minute");
  const hours = Math.round(minutes / 60);
  return Math.abs(hours) < 24 ? relative.format(hours, "hour") : relative.format(Math.round(hours / 24), "day");
}

/** The time, with the date unless that is today's. */
export function moment(at: number): string {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], {
    hour: "numeric",
    minute: "2-digit",
    ...(!isToday && { day: "numeric", month: "short" }),
  });
}

/** Whether each word of the query is somewhere in the texts. */
export function matches(query: string, ...texts: (string | undefined)[]): boolean {
  const whole = texts.join(" ").toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => whole.includes(word));
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups];
}
