import * as z from "zod/mini";
import { isTopic } from "../../../kernel/net/topics.js";
import { invalid } from "../discovery/announcement.js";
import * as field from "../discovery/fields.js";

const RELAYS_MAX = 32;

const numbers = z._default(z.array(z.number()).check(z.maxLength(RELAYS_MAX)), []);
const flag = z._default(field.flag, false);

const schema = z.object({
  mac: z.string().check(z.regex(/^[\da-f]{12}$/i, "must be 12 hexadecimal digits")),
  /** The names of the device, of its model and of each relay. */
  dn: field.label,
  md: field.label,
  fn: z._default(z.array(field.label), []),
  /** The topic pattern, and what it can hold: the topic, the host name, and the prefixes cmnd, stat and tele. */
  ft: field.text,
  t: field.text,
  hn: field.textOr(""),
  tp: z.tuple([field.text, field.text, field.text], z.unknown()),
  /** The words for off and on, and those of its last will. */
  state: z._default(z.tuple([field.text, field.text], z.unknown()), ["OFF", "ON"]),
  onln: field.textOr("Online"),
  ofln: field.textOr("Offline"),
  /** What each relay is: 1 plain, 2 a light, 3 half of a shutter. */
  rl: numbers,
  /** SetOptions by number, and each shutter's option bits. */
  so: z._default(z.record(z.string(), z.unknown()), {}),
  sho: numbers,
  /** A light's channels: 1 dimmer, 2 cold and warm, 3 RGB, 4 RGB and white, 5 RGB, cold and warm. */
  lt_st: z._default(field.integer(0, 5), 0),
  /** Its colour and white channels are one light. */
  lk: z._default(field.flag, true),
  /** It is an iFan; it has a Tuya chip; it is in deep sleep between reports. */
  if: flag,
  ty: flag,
  dslp: flag,
});

/** The three topics under which a device takes commands, answers them and reports unasked. */
type Topics = Record<"cmnd" | "stat" | "tele", string>;

export type Config = z.infer<typeof schema> & Topics;

function topicOf({ ft, t, hn, mac }: z.infer<typeof schema>, prefix: string): string {
  const tokens: Record<string, string> = { prefix, topic: t, hostname: hn, id: mac.slice(-6) };
  const topic = ft
    .replace(/%(prefix|topic|hostname|id)%/g, (_, token: string) => tokens[token] ?? "")
    .replaceAll("//", "/")
    .replace(/\/$/, "");
  return isTopic(`${topic}/STATUS`) && topic ? topic : invalid("its topic is not valid. Correct Topic or FullTopic.");
}

/** Reads a message on `PREFIX/MAC/config`. Throws the reason why it cannot be used. */
export function readConfig(json: unknown): Config {
  const own = field.read(schema, json);
  // The firmware adds a missing prefix, but only for commands.
  const ft = own.ft.includes("%prefix%") ? own.ft : `${own.ft}/%prefix%`;
  const [cmnd, stat, tele] = own.tp;
  return { ...own, ft, cmnd: topicOf({ ...own, ft }, cmnd), stat: topicOf(own, stat), tele: topicOf(own, tele) };
}

/** Every topic under which it obeys: its own, the default group's, and the fallback. */
export function commandTopicsOf(config: Config): string[] {
  const group = config.ft.includes("%topic%") ? [topicOf({ ...config, t: "tasmotas" }, config.tp[0])] : [];
  return [config.cmnd, ...group, `${config.tp[0]}/DVES_${config.mac.slice(-6)}_fb`];
}

export function hasOption({ so }: Config, number: number): boolean {
  return so[number] === 1;
}
