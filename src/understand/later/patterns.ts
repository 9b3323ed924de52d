/** Times that repeat, as cron patterns. */
import { DAY_MINUTES, minutesOf, usualOf } from "./hours.js";
import { has, type Marks, repeats, sumOf, weekdaysOf } from "./moment.js";

/** Friday night at one is on Saturday. */
function weekdayField(marks: Marks, minutes: number): string {
  const shifted = weekdaysOf(marks)?.map((each) => (each + Math.floor(minutes / DAY_MINUTES)) % 7);
  return shifted?.sort().join(",").replace("1,2,3,4,5", "1-5") ?? "*";
}

function hourField(hours: number[]): string {
  const [low, high] = [Math.min(...hours), Math.max(...hours)];
  if (hours.length >= 24) return "*";
  return hours.length > 2 && high - low < hours.length ? `${low}-${high}` : hours.sort((a, b) => a - b).join();
}

export function cronOf(marks: Marks, minutes: number): string {
  const [day, month] = marks.date?.split("/") ?? [];
  const weekdays = weekdayField(marks, minutes) + (marks.nthday === undefined ? "" : `#${marks.nthday}`);
  return `${minutes % 60} ${Math.floor(minutes / 60) % 24} ${day || "*"} ${month || "*"} ${weekdays}`;
}

/** The minutes since midnight from which and to which an interval runs. With no end, that is round the clock. */
function windowOf(marks: Marks, end: Marks | undefined): [first: number, last: number] | undefined {
  if (has(marks, "sun") || (!marks.at && (end || marks.part)) || (end && !end.at)) return undefined;
  const first = marks.at ? usualOf(minutesOf(marks)) : 0;
  if (!end) return [first, first + DAY_MINUTES - 1];
  const ends = minutesOf(end).map((each) => (each > first ? each : each + DAY_MINUTES));
  return ends.length > 0 ? [first, Math.min(...ends)] : undefined;
}

/** "Every 2 hours from 9 to 5 on weekdays". Undefined if no pattern says just that. */
export function cronOfInterval(marks: Marks, end: Marks | undefined): string | undefined {
  const step = sumOf(marks.every) / 60;
  const window = windowOf(marks, end);
  if (!window || has(marks, "day", "date", "next", "in") || !Number.isInteger(step) || step < 1) return undefined;
  const [first, last] = window;
  // The hours after midnight would belong to other days.
  if (has(marks, "days") && (!repeats(marks) || last > DAY_MINUTES)) return undefined;
  const isHours = step % 60 === 0 && (end || DAY_MINUTES % step === 0);
  const isMinutes = 60 % step === 0 && (end ? first % 60 === 0 && last % 60 === 0 : !marks.at);
  if (!isHours && !isMinutes) return undefined;
  const stride = Math.max(step, 60);
  const count = Math.floor((last - first) / stride) + Number(Boolean(isHours) || !end);
  const hours = Array.from({ length: count }, (_, n) => Math.floor((first + n * stride) / 60) % 24);
  return `${isHours ? first % 60 : `*/${step}`} ${hourField(hours)} * * ${weekdayField(marks, 0)}`;
}
