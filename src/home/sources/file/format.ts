import { messageOf } from "../../../kernel/errors.js";
import { isRecord } from "../../../kernel/json.js";
import { checkKeys, type Entry, readEntries } from "../../../kernel/storage/user-entries.js";
import { listOf } from "../../../kernel/text.js";
import { label, labels, SYNONYMS } from "../../overrides-format.js";
import type { Part } from "../discovery/announcement.js";
import { Availability } from "../discovery/availability.js";
import { behaviourOf } from "../discovery/components/index.js";
import { expand, type Settings } from "../discovery/shorthand.js";

const KINDS = "light switch fan cover valve lock climate vacuum scene button sensor binary_sensor".split(" ");
const OWN_KEYS = ["kind", "name", "aliases", "area", "unique_id", "qos", "~"];
const AVAILABILITY_KEYS = ["topic", "value_template", "payload_available", "payload_not_available"];
const KEY_SYNONYMS = new Map([...SYNONYMS, ["type", "kind"], ["unit", "unit_of_measurement"]]);

/** Has discovery read the settings, and notes the keys that it looks at, so that no list of them can fall behind. */
function trial(kind: string, settings: Settings): { keys: string[]; refusal?: string } {
  const keys = new Set(OWN_KEYS);
  const note = (key: string | symbol): string | symbol => {
    if (typeof key === "string") keys.add(key);
    return key;
  };
  const watched = new Proxy(settings, {
    get: (target, key) => Reflect.get(target, note(key)),
    has: (target, key) => Reflect.has(target, note(key)),
  });
  let refusal: string | undefined;
  for (const read of [() => behaviourOf(kind, watched), () => new Availability(watched)]) {
    try {
      read();
    } catch (error) {
      refusal ??= messageOf(error);
    }
  }
  return { keys: [...keys], refusal };
}

/** Refuses what the discovery format allows, but a person is unlikely to mean. */
function checkValues({ fields, fail }: Entry): void {
  for (const [key, value] of Object.entries(fields)) {
    if (key.endsWith("topic") && typeof value === "string" && value !== value.trim()) {
      fail(`"${key}" starts or ends with a space. Remove it.`, key);
    }
    if (/^(payload|state)_/.test(key) && typeof value === "boolean") {
      fail(`"${key}" must be in quotes, exactly as the device spells it.`, key);
    }
    if (key === "qos" && !/^[012]$/.test(String(value))) fail('"qos" must be 0, 1 or 2.', key);
  }
}

function checkSettings(entry: Entry, kind: string): void {
  const { fields, fail } = entry;
  const { refusal } = trial(kind, fields);
  const blamed = refusal?.match(/\w+/g)?.find((word) => Object.hasOwn(fields, word));
  if (refusal && blamed) fail(refusal, blamed);
  // A key that is missing is most often there but misspelt. Without a command topic, a light is not read to its end.
  const { keys } = trial(kind, { command_topic: "any", ...fields });
  checkKeys(entry, keys, `a key that this ${kind} takes`);
  for (const item of [fields.availability].flat().filter(isRecord)) {
    checkKeys({ ...entry, fields: item, fail: (problem) => fail(problem, "availability") }, AVAILABILITY_KEYS);
  }
  if (refusal) fail(refusal);
  checkValues(entry);
}

function partOf(typed: Entry): Part {
  const entry = { ...typed, fields: expand(typed.fields) };
  if (Object.keys(entry.fields).length < Object.keys(typed.fields).length) {
    entry.fail("a key is set twice, in its short and its long form. Keep one.");
  }
  const kind = label(entry, "kind")?.toLowerCase().replace(/[ -]/, "_") ?? "";
  if (!KINDS.includes(kind)) entry.fail(`"kind" must be ${listOf(KINDS, "or")}.`, "kind");
  checkSettings(entry, kind);
  const uniqueId = label(entry, "unique_id");
  const { aliases: _aliases, area: _area, ...settings } = entry.fields;
  return {
    key: uniqueId ? `${kind} ${uniqueId}` : entry.name.toLowerCase(),
    component: kind,
    objectId: entry.name,
    name: label(entry, "name") ?? entry.name,
    aliases: labels(entry, "aliases"),
    area: label(entry, "area"),
    settings,
  };
}

/** The devices of the file, as discovery would announce them. Throws the first mistake, with its line. */
export async function readDevices(text: string, path: string): Promise<Part[]> {
  const lines = new Map<string, number>();
  return (await readEntries(text, path, KEY_SYNONYMS)).map((entry) => {
    const part = partOf(entry);
    const twin = lines.get(part.key);
    if (twin) entry.fail(`its unique_id is also that of the device on line ${twin}. Change one.`, "unique_id");
    lines.set(part.key, entry.line);
    return part;
  });
}
