/** What the soak says, and how often. */
import type { Random } from "../../../train/random.js";
import { messageOf } from "../load/doors.js";
import { lampName, ROOMS } from "../load/stage.js";

export const LAMPS = 48;

interface Kind {
  /** Of 10,000. The cheap kinds weigh most, so that a million messages take minutes. */
  weight: number;
  /** It may start a model, so it is left out while memory is measured. */
  wakesModels?: boolean;
  /** How at least some must end, or the kind tests nothing. */
  ends: string;
  say?(random: Random, n: number): string;
  /** In place of a well-formed message. */
  frame?(random: Random, chat: string, id: string): { payload: string; id?: string };
}

const lamp = (random: Random): string => lampName(random.between(0, LAMPS - 1));
const SLASH_COMMANDS = { "/help": 700, "/nope": 100, "/model": 80, "/cost": 80, "/time": 30, "/new": 9, "/cancel": 1 };
const OVERSIZE = "x".repeat(70_000);

export const KINDS = {
  command: {
    weight: 400,
    ends: "reflex",
    say: (random) => random.expand(`(turn|switch) (on|off) the ${lamp(random)}`),
  },
  question: {
    weight: 500,
    ends: "reflex",
    say: (random) =>
      random.chance(0.8) ? `is the ${lamp(random)} on?` : `what is the ${ROOMS[random.between(0, 3)]} temperature?`,
  },
  "slash command": {
    weight: 4800,
    ends: "command",
    say: (random) => random.weighted(SLASH_COMMANDS),
  },
  "approval left open": { weight: 100, ends: "approval", say: () => "unlock the front door" },
  timer: { weight: 20, ends: "reflex", say: (random) => `set a timer for ${random.between(1, 3)} seconds` },
  note: { weight: 20, wakesModels: true, ends: "command", say: (_, n) => `/note parcel ${n} is behind the shed` },
  "remote turn": {
    weight: 20,
    wakesModels: true,
    ends: "remote",
    say: (random, n) => random.expand(`(why did|tell me why) the (river|empire|comet) change course in ${n}`),
  },
  "malformed frame": {
    weight: 4110,
    ends: "bad_frame",
    frame(random, chat_id, id) {
      if (random.chance(0.3)) return { payload: random.pick(["[]", "null", `[${random.next()}]`]) };
      const content = random.pick<unknown>([7, "", " ", [id], JSON.parse(`${"[".repeat(200)}${"]".repeat(200)}`)]);
      return { payload: JSON.stringify({ type: "message", content, chat_id, id }), id };
    },
  },
  "oversize frame": {
    weight: 30,
    ends: "too_large",
    frame: (_, chat, id) => ({ payload: messageOf(OVERSIZE, chat, id), id }),
  },
} satisfies Record<string, Kind>;

export type KindName = keyof typeof KINDS;

export function draw(random: Random, mayWakeModels: boolean): KindName {
  const kinds = Object.entries<Kind>(KINDS).filter(([, { wakesModels }]) => mayWakeModels || !wakesModels);
  return random.weighted<KindName>(Object.fromEntries(kinds.map(([name, { weight }]) => [name, weight])));
}

export function compose(name: KindName, random: Random, chat: string, n: number): { payload: string; id?: string } {
  const [{ say, frame }, id]: [Kind, string] = [KINDS[name], String(n)];
  return frame?.(random, chat, id) ?? { payload: messageOf(say?.(random, n) ?? "", chat, id), id };
}
