import type { Slots } from "../../home/phrasebook.js";
import { twoDigits } from "../../kernel/zone.js";
import type { Grammar } from "./grammar.js";
import type { Marks } from "./moment.js";

export const DAY_MINUTES = 24 * 60;

/** The hour for a part of the day that is given alone, and for a day that is. */
const USUAL_HOURS: Partial<Record<string, number>> = { morning: 8, noon: 12, afternoon: 15, evening: 19, night: 21 };
const USUAL_HOUR = 9;
/** Before this, an hour of the night is past midnight, and a bare hour on some other day is in the afternoon. */
const EARLY_HOUR = 6;

function hourIn(part: string, hour: number): number {
  const early = hour % 12;
  if (part === "morning") return early;
  if (part === "noon" && hour === 11) return hour;
  const isPastMidnight = part === "night" ? early < EARLY_HOUR : part === "evening" && early === 0;
  return early + (isPastMidnight ? 24 : 12);
}

function hoursOf(hour: number, isPadded: boolean, { half, part }: Marks): number[] {
  const early = hour % 12;
  if (hour > 12) return half === "am" || part === "morning" ? [] : [hour];
  if (half === "am") return [part === "night" || part === "evening" ? early + 24 : early];
  if (half === "pm") return [early + 12];
  if (part) return [hourIn(part, hour)];
  return isPadded ? [hour] : [early, early + 12];
}

/** The minutes since midnight that the marks can mean: two if they are unclear, none if no clock shows that time. */
export function minutesOf(marks: Marks): number[] {
  if (!marks.at) return [(USUAL_HOURS[marks.part ?? ""] ?? USUAL_HOUR) * 60];
  const [hour = 0, minute = 0] = marks.at.split(":").map(Number);
  if (hour * 60 + minute > DAY_MINUTES || Math.abs(minute) > 59) return [];
  // Ten to twelve in the morning is just before noon.
  const isBeforeNoon = hour === 12 && minute < 0 && (marks.half === "am" || marks.part === "morning");
  const hours = isBeforeNoon ? [hour] : hoursOf(hour, marks.at.startsWith("0"), marks);
  return hours.map((each) => each * 60 + minute).map((each) => (each < 0 ? each + DAY_MINUTES : each));
}

/** Of an unclear hour's two meanings, the one at which more people are up. */
export function usualOf([early = 0, late = early]: number[], isWaking = false): number {
  return early >= (isWaking ? 1 : EARLY_HOUR) * 60 ? early : late;
}

/** A time of day on both clocks, for a reply to choose from. */
export function clockOf(minutes: number, grammar: Grammar): Slots {
  const [hour, minute] = [Math.floor(minutes / 60) % 24, twoDigits(minutes % 60)];
  return {
    time: `${hour}:${minute}`,
    short: `${hour % 12 || 12}:${minute}`,
    half: grammar.say(hour < 12 ? "am" : "pm"),
  };
}
