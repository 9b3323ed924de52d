/** Edit distance, where swapping two neighbours counts as one slip. */
export function distance(a: string, b: string): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        (previous[j] ?? 0) + 1,
        (row[j - 1] ?? 0) + 1,
        (previous[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? (twoBack[j - 2] ?? 0) + 1 : Number.POSITIVE_INFINITY,
      );
    }
    [twoBack, previous] = [previous, row];
  }
  return previous[b.length] ?? 0;
}

/** The `count` candidates most like `word`, best first. */
export function nearest(word: string, candidates: Iterable<string>, count = 1): string[] {
  const fold = (text: string): string => text.slice(0, 64).toLowerCase();
  return [...new Set(candidates)]
    .map((candidate) => ({ candidate, slips: distance(fold(word), fold(candidate)) }))
    .sort((a, b) => a.slips - b.slips)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}

/** Shortens text for a message, on a character boundary. */
export function clip(text: string, charsMax: number): string {
  return text.length <= charsMax ? text : `${text.slice(0, charsMax - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Makes each run of white space one space, and drops those at the ends. */
export function squeeze(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** "1 turn", "2 turns". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The longest start of `bytes` that fits and ends between two UTF-8 characters. */
export function utf8Head(bytes: Buffer, bytesMax: number): Buffer {
  let end = Math.min(bytesMax, bytes.length);
  let lead = end - 1;
  while (lead > 0 && end - lead < 4 && ((bytes[lead] ?? 0) & 0xc0) === 0x80) lead--;
  const width = Math.clz32(~((bytes[lead] ?? 0) << 24));
  if (lead + width > end) end = lead;
  return bytes.subarray(0, Math.max(0, end));
}

/** "a", "a and b", "a, b and c". `Intl.ListFormat` would page in megabytes of ICU data. */
export function listOf(items: readonly string[], conjunction = "and"): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} ${conjunction} ${items.at(-1)}`;
}

/** Decodes a file as editors save it: UTF-8 or UTF-16, with or without a byte order mark. */
export function decodeText(bytes: Buffer): string {
  const even = bytes.subarray(0, bytes.length & ~1);
  const [first, second] = bytes;
  let text: string;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) text = even.toString("utf16le");
  else if ((first === 0xfe && second === 0xff) || (first === 0 && second)) {
    text = Buffer.from(even).swap16().toString("utf16le");
  } else text = bytes.toString("utf8");
  return text.replace(/^\uFEFF+/, "");
}
