import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import type { Case, Entity, Want } from "./cases.js";
import type { Snapshot } from "./served-home.js";

/** What came of a case. */
export interface Evidence {
  start: Snapshot;
  beforeLastTurn: Snapshot;
  end: Snapshot;
  /** Empty after an error. */
  reply: string;
}

/** A case is right when both are empty. */
export interface Faults {
  /** Changes that nobody asked for, or to the wrong value. */
  wrong: string[];
  /** What was asked for and left undone or unsaid. */
  missed: string[];
}

/** The hue, in degrees, at which each colour begins. Red lies on both sides of 0. */
const HUES = { orange: 18, yellow: 45, green: 75, cyan: 165, blue: 195, purple: 260, pink: 315, red: 345 };
const WHITE_SPREAD_MAX = 29;
const RED_PALENESS_MAX = 120;

const rgbSchema = z.tuple([z.number(), z.number(), z.number()]);

/** Not the product's own naming, which must not mark its own work. */
function colorOf({ attributes }: Entity): string | undefined {
  const rgb = rgbSchema.safeParse(attributes.rgb_color).data;
  if (!rgb) return undefined;
  const [red, green, blue] = rgb;
  const paleness = Math.min(...rgb);
  if (Math.max(...rgb) - paleness <= WHITE_SPREAD_MAX) return "white";
  const turns = Math.atan2((green - blue) * Math.sin(Math.PI / 3), red - (green + blue) / 2) / (2 * Math.PI);
  const hue = 360 * (turns - Math.floor(turns));
  const name = Object.entries(HUES).findLast(([, from]) => hue >= from)?.[0] ?? "red";
  return name === "red" && paleness > RED_PALENESS_MAX ? "pink" : name;
}

function facetOf(entity: Entity, facet: string): unknown {
  const { state, attributes, items = [] } = entity;
  if (facet === "state") return state;
  if (facet === "color") return colorOf(entity);
  if (facet === "volume_level" && attributes.is_volume_muted) return 0;
  if (facet !== "open_items") return attributes[facet];
  const open = items.flatMap(({ status, summary }) => (status === "needs_action" ? summary.toLowerCase() : []));
  return open.sort().join(", ");
}

/** Room for rounding on each scale: a volume up to 1, a percentage or temperature, a brightness up to 255. */
function slackFor(want: number): number {
  if (want <= 1) return 0.011;
  return want <= 100 ? 0.49 : 2;
}

function satisfies(found: unknown, want: Want): boolean {
  if (Array.isArray(want)) return want.some((choice) => satisfies(found, choice));
  if (typeof want === "string" || typeof want === "boolean") return found === want;
  const number = Number(found ?? Number.NaN);
  if (typeof want === "number") return Math.abs(number - want) <= slackFor(want);
  return number >= (want.min ?? number) && number <= (want.max ?? number);
}

/** "21" is not said by "21.5" or "-21", nor "locked" by "unlocked" or "not locked". */
function says(reply: string, phrase: string): boolean {
  const plain = (text: string): string => text.toLowerCase().replace(/(?<=\d) ([%°])/g, "$1");
  const [text, part] = [plain(reply), plain(phrase)];
  const [badStart, badEnd] = /^\d/.test(part) ? [/[\d.-]$/, /^(\d|\.\d*[1-9])/] : [/(\w|not |n't )$/, /^\w/];
  if (!/^\w/.test(part)) return text.includes(part);
  for (let at = text.indexOf(part); at !== -1; at = text.indexOf(part, at + 1)) {
    if (!badStart.test(text.slice(0, at)) && !badEnd.test(text.slice(at + part.length))) return true;
  }
  return false;
}

export function grade({ expect = {}, reply_any }: Case, { start, beforeLastTurn, end, reply }: Evidence): Faults {
  const faults: Faults = { wrong: [], missed: [] };
  for (const [id, entity] of end) {
    const [wants, first = entity] = [expect[id], start.get(id)];
    if (!wants) {
      if (!isDeepStrictEqual(entity, first)) faults.wrong.push(`${id} was to be left alone`);
      continue;
    }
    if (!(wants.color ?? wants.rgb_color) && colorOf(entity) !== colorOf(first)) {
      faults.wrong.push(`${id} was to keep its colour`);
    }
    // What an earlier turn did was asked for then, so only the last turn can make a wrong value.
    const list = isDeepStrictEqual(entity, beforeLastTurn.get(id)) ? faults.missed : faults.wrong;
    for (const [facet, want] of Object.entries(wants)) {
      const found = facetOf(entity, facet);
      if (!satisfies(found, want)) list.push(`${id} ${facet} is ${JSON.stringify(found)}, not ${JSON.stringify(want)}`);
    }
  }
  if (!reply.trim()) faults.missed.push("there was no answer");
  else if (reply_any?.every((phrase) => !says(reply, phrase))) {
    faults.missed.push(`the reply lacks ${reply_any.join(" or ")}`);
  }
  return faults;
}
