/** Turns what a trigger or a condition names into ids and states, and refuses what could never come true. */
import type { Kind } from "../../home/device.js";
import type { KnownDevice } from "../../home/home.js";
import { prefer, select } from "../../home/select.js";
import { Wording } from "../../home/wording.js";
import { MoteError } from "../../kernel/errors.js";
import { isFilter, isUnder } from "../../kernel/net/topics.js";
import { clip, listOf } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import type { Condition, Trigger } from "../../understand/later/forms.js";
import type { TaskParts } from "../parts.js";
import { checkWhen, sunTime } from "../time/when.js";
import { asReading, isAnyChange, isThreshold, type Part, readingIn } from "./reading.js";
import { idsOf, type Test } from "./rule.js";

const MOTOR = ["open", "closed", "opening", "closing", "stopped"];
const STATES: Partial<Record<Kind, readonly string[]>> = {
  light: ["on", "off"],
  switch: ["on", "off"],
  fan: ["on", "off"],
  binary_sensor: ["on", "off"],
  cover: MOTOR,
  valve: MOTOR,
  lock: ["locked", "unlocked", "locking", "unlocking", "jammed", "open"],
  media_player: ["on", "off", "playing", "paused", "idle", "standby", "buffering"],
  vacuum: ["cleaning", "returning", "docked", "paused", "idle", "error"],
};
const BINARY_ON = "open wet motion detected triggered occupied present unlocked low connected pressed true".split(" ");
const BINARY_OFF = "closed dry clear empty absent locked normal disconnected false".split(" ");
/** Words that mean other states than their own, or more. */
const MEANINGS: Partial<Record<Kind, Record<string, string[]>>> = {
  binary_sensor: Object.fromEntries([
    ...BINARY_ON.map((word) => [word, ["on"]]),
    ...BINARY_OFF.map((word) => [word, ["off"]]),
  ]),
  cover: { open: ["open", "stopped"] },
  valve: { on: ["open"], off: ["closed"] },
  media_player: { on: ["on", "playing", "paused", "idle", "buffering"], off: ["off", "standby"] },
};

const invalid = (reason: string): MoteError => new MoteError("invalid", reason);

const statesOf = ({ kind, modes }: KnownDevice): readonly string[] | undefined =>
  kind === "climate" ? modes && [...new Set([...modes, "off"])] : STATES[kind];

/** The states of this device that a word stands for. */
function meaningOf(word: string, device: KnownDevice, part: Part): readonly string[] {
  const [said, states] = [asReading(word), statesOf(device)];
  if (said === undefined) return [];
  if (part !== "value" || (!states && device.unit && device.kind === "sensor")) {
    return typeof said === "number" ? [String(said)] : [];
  }
  if (device.kind === "climate" && said === "on") return states?.filter((state) => state !== "off") ?? [];
  const meant = Object.entries(MEANINGS[device.kind] ?? {}).find(([each]) => each === said)?.[1] ?? [String(said)];
  return meant.filter((state) => states?.includes(state) ?? true);
}

/** A threshold on a thermostat means the temperature that it measures, and on a lamp its level. */
function partFor(test: Test, { reports }: KnownDevice): Part {
  const numeric = isThreshold(test) ? (["temperature", "level"] as const) : [];
  return test.part ?? numeric.find((part) => reports.includes(part)) ?? "value";
}

/** Why the device could never pass, in words that follow its name. */
function faultOf(test: Test, device: KnownDevice): string | undefined {
  const [part, states] = [partFor(test, device), statesOf(device)];
  const { is, above = -Infinity, below = Infinity } = test;
  if (!device.reports.includes(part)) return `reports no ${part === "value" ? "state" : part}`;
  const can = part === "value" && states ? `can be ${listOf(states, "or")}` : "reports a number";
  if (is !== undefined && [is].flat().every((word) => meaningOf(word, device, part).length === 0)) {
    return `is never "${clip(listOf([is].flat(), "or"), 64)}": it ${can}`;
  }
  if (!isThreshold(test)) return undefined;
  const isWordy = !device.unit && typeof readingIn(device.state) === "string";
  if (part === "value" && (isWordy || !["sensor", "todo"].includes(device.kind))) {
    return `has no number to compare${states ? `: it ${can}` : ""}`;
  }
  return part === "level" && (above >= 100 || below <= 0) ? "has a level from 0 to 100" : undefined;
}

function deviceFor(name: string, test: Test, { area }: Caller, { home }: TaskParts): KnownDevice {
  const wording = new Wording(home);
  const able = prefer(select(home, { name }), (device) => !faultOf(test, device));
  const found = area ? prefer(able, ({ areaKey }) => areaKey === home.areaKeyOf(area)) : able;
  const [device] = found;
  if (!device || found.length > 1) {
    const choices = found.slice(0, 8).map((each) => `${wording.name(each)} (${each.id})`);
    throw invalid(`"${clip(name, 64)}" could mean ${listOf(choices, "or")}. Say which.`);
  }
  const fault = faultOf(test, device);
  if (fault) throw invalid(`That could never happen: ${wording.name(device)} ${fault}.`);
  return device;
}

function bindTest(test: Test, caller: Caller, parts: TaskParts): Test {
  const { above, below, for_s } = test;
  if (test.is !== undefined && isThreshold(test)) throw invalid('Give "is", or "above" and "below", but not both.');
  if (above !== undefined && below !== undefined && above >= below) {
    throw invalid(`No reading is both above ${above} and below ${below}. For either of the two, make two rules.`);
  }
  const devices = [...new Set(idsOf(test).map((name) => deviceFor(name, test, caller, parts)))];
  const [part = "value", other] = new Set(devices.map((device) => partFor(test, device)));
  if (other) throw invalid(`One of those is judged by its ${part} and one by its ${other}. Make a rule for each.`);
  const ids = devices.map(({ id }) => id);
  const barred = caller.scope?.barsDevices?.(ids);
  if (barred) throw new MoteError("refused", barred);
  const states = [test.is ?? []].flat().flatMap((word) => {
    const meant = devices.flatMap((device) => meaningOf(word, device, part));
    if (meant.length > 0) return meant;
    throw invalid(
      `That could never happen: "${clip(word, 64)}" is no state of ${new Wording(parts.home).names(devices)}.`,
    );
  });
  const is = test.is === undefined ? undefined : [...new Set(states)];
  if (is && is.length > 8) throw invalid("That is more than 8 states. Make a rule for each device.");
  return { device: ids, part: part === "value" ? undefined : part, is, above, below, for_s };
}

export function bindTrigger(trigger: Trigger, caller: Caller, parts: TaskParts): Trigger {
  const { config, clock, toolbox, mqtt } = parts;
  if ("device" in trigger) {
    if (trigger.for_s && isAnyChange(trigger)) throw invalid("Say which state or reading has to last that long.");
    return bindTest(trigger, caller, parts);
  }
  if ("time" in trigger) checkWhen(trigger.time, config, clock.now());
  else if ("topic" in trigger) {
    const { topic } = trigger;
    if (!isFilter(topic)) throw invalid(`"${clip(topic, 64)}" is no MQTT topic: + is a whole level, and # the last.`);
    if (!mqtt) throw new MoteError("setting", "A topic needs a broker. Set MQTT_URL.");
    if (isUnder(topic, config.MQTT_TOPIC_OUT)) throw invalid(`${topic} carries Mote's own replies. Pick another.`);
    toolbox.foresee({ name: "mqtt_read", args: { topic } }, caller);
  } else if (!/^\w[\w-]{0,63}$/.test(trigger.webhook)) {
    throw invalid("A webhook's name is up to 64 letters, digits, - and _, such as front-bell.");
  } else if (!config.WS) throw new MoteError("setting", "A webhook needs the HTTP port. Turn on WS.");
  return trigger;
}

export function bindCondition(condition: Condition, caller: Caller, parts: TaskParts): Condition {
  if ("device" in condition) {
    if (isAnyChange(condition)) throw invalid('A condition on a device needs "is", "above" or "below".');
    const { for_s: _, ...test } = bindTest(condition, caller, parts);
    return test;
  }
  const [after, before] = [condition.after, condition.before].map((time) => time?.padStart(5, "0"));
  if (!after && !before && !condition.days) throw invalid('A condition needs a device, "after", "before" or "days".');
  if ((after ?? "00:00") === before) throw invalid(`No time is after ${before} and also before it.`);
  // It throws if the home's place is not known.
  if ([after, before].some((time) => time?.startsWith("sun"))) sunTime("sunset", parts.clock.now(), parts.config);
  return { after, before, days: condition.days };
}
