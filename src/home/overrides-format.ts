import * as z from "zod/mini";
import { checkKeys, type Entry, readEntries } from "../kernel/storage/user-entries.js";
import { tidy } from "../kernel/storage/user-file.js";
import type { Override } from "./overrides.js";

const LABEL_CHARS_MAX = 80;
const ALIASES_MAX = 32;

export const SYNONYMS: ReadonlyMap<string, string> = new Map([
  ["room", "area"],
  ["alias", "aliases"],
]);

/** Any fault in the value is answered with what it must be. */
function field<T>(schema: z.ZodMiniType<T>, expected: string): (entry: Entry, key: string) => T | undefined {
  return (entry, key) => {
    const parsed = z.safeParse(z.optional(schema), entry.fields[key]);
    return parsed.success ? parsed.data : entry.fail(`"${key}" must be ${expected}.`, key);
  };
}

/** A number or a boolean means the same in quotes. */
const asText = z.pipe(
  z.union([z.string(), z.number(), z.boolean()]),
  z.transform((value) => tidy(String(value))),
);
const name = z.string().check(z.overwrite(tidy), z.regex(/^\P{Cc}+$/u), z.maxLength(LABEL_CHARS_MAX));
/** With a comma it may be one alias or several. */
const loneAlias = z.pipe(
  name.check(z.regex(/^[^,;]*$/)),
  z.transform((alias) => [alias]),
);

export const label = field(name, `text in quotes, of 1 to ${LABEL_CHARS_MAX} characters`);
export const labels = field(
  z.union([loneAlias, z.array(name).check(z.maxLength(ALIASES_MAX))]),
  `a list of up to ${ALIASES_MAX} names, such as ["Big Lamp", "Reading Light"]`,
);
const flag = field(
  z.pipe(
    asText.check(z.regex(/^(true|false|yes|no)$/i)),
    z.transform((word) => /^[ty]/i.test(word)),
  ),
  "true or false",
);
const seconds = field(
  z.pipe(asText.check(z.regex(/^[1-9]\d{0,8}$/)), z.transform(Number)),
  "a whole number of seconds above 0, such as 3600",
);

function overrideOf(entry: Entry): Override {
  checkKeys(entry, ["name", "aliases", "area", "hidden", "risky", "in_all", "stale_after_s"]);
  const said = {
    name: label(entry, "name"),
    aliases: labels(entry, "aliases"),
    area: label(entry, "area"),
    hidden: flag(entry, "hidden"),
    risky: flag(entry, "risky"),
    inAll: flag(entry, "in_all"),
    staleAfterS: seconds(entry, "stale_after_s"),
  };
  const given = Object.entries(said).filter(([, value]) => value !== undefined);
  return { device: entry.name, line: entry.line, ...Object.fromEntries(given) };
}

/** The overrides in the order of the file. Throws the first mistake, with its line. */
export async function readOverrides(text: string, path: string): Promise<Override[]> {
  return (await readEntries(text, path, SYNONYMS)).map(overrideOf);
}
