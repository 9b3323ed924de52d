import * as z from "zod/mini";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import { isRecord } from "../../../kernel/json.js";
import { checkKeys, type Entry } from "../../../kernel/storage/user-entries.js";
import { keyOf, tidy } from "../../../kernel/storage/user-file.js";
import { clip, listOf, nearest } from "../../../kernel/text.js";
import { label, labels, SYNONYMS } from "../../overrides-format.js";

const ENTRIES_MAX = 64;
const DAY_S = 86_400;
/** The keys whose values are words of Mote's. Any other is a name, a path or text to send, where case counts. */
const CHOICES = ["type", "kind", "safe", "bias", "byte_order", "device_class"];

const must = (expected: string): { error: string } => ({ error: `must be ${expected}` });
const text = (pattern: RegExp, expected: string) => z.string(must(expected)).check(z.regex(pattern, must(expected)));
const choice = <const T extends string[]>(...words: T) => z.enum(words, must(listOf(words, "or")));
const flag = z._default(z.boolean(must("true or false")), false);

/** A number means the same in quotes, which is the only way to write "0x48" in JSON. */
function number(low: number, high: number, { isWhole = true } = {}) {
  const unquote = (value: unknown): unknown =>
    typeof value === "string" && /^(-?\d+(\.\d+)?|0x[\da-f]+)$/i.test(value) ? Number(value) : value;
  const expected = must(`a ${isWhole ? "whole " : ""}number from ${low} to ${high}`);
  const fits = (value: number): boolean => value >= low && value <= high && (!isWhole || Number.isInteger(value));
  return z.pipe(z.transform(unquote), z.number(expected).check(z.refine(fits, expected)));
}

/** 0, "gpiochip0" and "/dev/gpiochip0" are one chip, and must be seen to be. */
function chip(prefix: string) {
  const spell = (value: unknown = 0): unknown =>
    /^\d+$/.test(String(value)) ? prefix + Number(value) : String(value).replace(/^\/dev\/(?=gpiochip\d+$)/, "");
  const expected = `a number, or a name such as "${prefix}0"`;
  return z.prefault(z.pipe(z.transform(spell), text(/^(?!-|.*\.\.)[\w/.:-]+$/, expected)), 0);
}

const fileName = (example: string) => text(/^\w[\w:.@ -]*$/, `a name such as "${example}"`);
const serialText = text(/^[^\0\r\n]{1,256}$/, "one line of text");
const port = text(/./, 'the name of an entry of type "serial"');

const polled = { device_class: z.optional(fileName("door")), poll_s: z._default(number(1, DAY_S), 60) };
const measured = {
  ...polled,
  unit: z.optional(text(/^\P{Cc}{1,16}$/u, 'short text, such as "°C"')),
  scale: z._default(number(-1e9, 1e9, { isWhole: false }), 1),
  offset: z._default(number(-1e9, 1e9, { isWhole: false }), 0),
};
const driven = {
  kind: z.optional(choice("switch", "light", "fan")),
  safe: z._default(choice("off", "on"), "off"),
  max_on_s: z.optional(number(0.1, 30 * DAY_S, { isWhole: false })),
};
const pin = {
  chip: chip("gpiochip"),
  line: number(0, 1023),
  active_low: flag,
  bias: z.optional(choice("pull-up", "pull-down", "disabled")),
};

const SHAPES = {
  gpio_out: { ...pin, ...driven },
  gpio_in: { ...pin, ...polled },
  pwm: {
    chip: chip("pwmchip"),
    channel: number(0, 255),
    frequency_hz: z._default(number(1, 1e6), 1000),
    active_low: flag,
    ...driven,
  },
  led: { device: fileName("ACT"), ...driven },
  w1: { device: fileName("28-0316a2794aff"), ...measured },
  iio: { device: fileName("iio:device0"), channel: fileName("voltage0"), ...measured },
  hwmon: { device: fileName("cpu_thermal"), channel: fileName("temp1"), ...measured },
  i2c: {
    bus: z._default(number(0, 1023), 1),
    address: number(0x08, 0x77),
    register: z.optional(number(0, 0xff)),
    length: z._default(number(1, 4), 1),
    signed: flag,
    byte_order: z._default(choice("big", "little"), "big"),
    ...measured,
  },
  serial: {
    path: text(/^\/\P{Cc}+$/u, 'a full path, such as "/dev/ttyUSB0"'),
    baud: z._default(number(50, 4e6), 9600),
    format: z._default(text(/^[78][NEO][12]$/, 'data bits, parity and stop bits, such as "8N1"'), "8N1"),
    newline: z._default(text(/^(\n|\r\n?)$/, '"\\n", "\\r\\n" or "\\r"'), "\n"),
  },
  serial_switch: {
    port,
    on: serialText,
    off: serialText,
    state_on: z.optional(serialText),
    state_off: z.optional(serialText),
    ...driven,
  },
  serial_sensor: { port, prefix: z.optional(serialText), ask: z.optional(serialText), ...measured },
};

type Type = keyof typeof SHAPES;
export type Wiring<T extends Type = Type> = {
  [K in T]: z.infer<z.ZodMiniObject<(typeof SHAPES)[K]>> & { type: K; name: string; area?: string; aliases?: string[] };
}[T];

const TYPES = Object.keys(SHAPES) as Type[];
const isType = (word: unknown): word is Type => TYPES.some((type) => type === word);

/** The keys that say what an entry occupies. Sensors that are only read can share. */
const CLAIMS: Partial<Record<Type, string[]>> = {
  gpio_out: ["chip", "line"],
  gpio_in: ["chip", "line"],
  pwm: ["chip", "channel"],
  led: ["device"],
  serial: ["path"],
  serial_switch: ["port", "on"],
};

/** Read apart from the other keys, so that a line stays untouched even if one of its two names has a second mistake. */
function claimOf({ fields }: Entry): string | undefined {
  const { type } = fields;
  if (!isType(type)) return undefined;
  const shape: Record<string, z.ZodMiniType> = SHAPES[type];
  const parts = CLAIMS[type]?.map((key) => [key, z.safeParse(shape[key] ?? z.never(), fields[key]).data]);
  return parts?.every(([, value]) => value !== undefined) ? parts.map((part) => part.join(" ")).join(", ") : undefined;
}

function wiringOf(entry: Entry, others: Entry[]): Wiring {
  const { name, fields } = entry;
  const { type } = fields;
  if (!/^\P{Cc}{1,80}$/u.test(name)) entry.fail("a name has 1 to 80 characters.");
  if (!isType(type)) {
    const hint = typeof type === "string" ? ` The nearest is "${nearest(type, TYPES)}".` : "";
    return entry.fail(`expected settings in braces, with a "type" of ${listOf(TYPES, "or")}.${hint}`);
  }
  checkKeys(entry, ["type", "area", "aliases", ...Object.keys(SHAPES[type])], `a key of a ${type}`);
  const { data, error } = z.safeParse(z.object(SHAPES[type]), fields);
  if (error) entry.fail(`"${String(error.issues[0]?.path[0])}" ${error.issues[0]?.message}.`);
  if (fields.safe === "on" && "max_on_s" in fields) entry.fail('"max_on_s" needs "safe" to be "off".');
  if (type === "serial_switch" && fields.on === fields.off) entry.fail('"on" and "off" must differ.');
  if ("state_on" in fields !== "state_off" in fields) entry.fail('give both "state_on" and "state_off", or neither.');
  const claim = claimOf(entry);
  for (const other of others) {
    if (other.name.toLowerCase() === name.toLowerCase()) entry.fail("the name is there twice. Keep one.");
    if (claim && claim === claimOf(other)) entry.fail(`"${clip(other.name, 64)}" is on ${claim} too. Keep one.`);
  }
  // The shape was chosen by the type.
  return { ...data, type, name, area: label(entry, "area"), aliases: labels(entry, "aliases") } as Wiring;
}

function fieldOf([typed, value]: [string, unknown]): [string, unknown] {
  const key = SYNONYMS.get(keyOf(typed)) ?? keyOf(typed);
  return [key, CHOICES.includes(key) && typeof value === "string" ? tidy(value).toLowerCase() : value];
}

/** The sound entries of a board's `hardware`, and by name what is wrong with each of the rest. */
export function readWiring(hardware: Record<string, unknown>): { sound: Wiring[]; faults: Map<string, string> } {
  const fail = (problem: string): never => {
    throw new MoteError("setting", problem);
  };
  const entries = Object.entries(hardware).map(([name, body]): Entry => {
    const fields = Object.fromEntries(Object.entries(isRecord(body) ? body : {}).map(fieldOf));
    return { name: tidy(name), line: 0, fields, fail };
  });
  const sound: Wiring[] = [];
  const faults = new Map<string, string>();
  for (const [n, entry] of entries.slice(0, ENTRIES_MAX + 1).entries()) {
    try {
      if (n === ENTRIES_MAX) fail(`a board has at most ${ENTRIES_MAX} entries. This one and the rest are left out.`);
      const others = entries.filter((other) => other !== entry);
      sound.push(wiringOf(entry, others));
    } catch (error) {
      faults.set(entry.name, messageOf(error));
    }
  }
  return { sound, faults };
}
