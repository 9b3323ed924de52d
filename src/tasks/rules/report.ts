/** What is said of a rule that is kept. */
import { messageOf } from "../../kernel/errors.js";
import { listOf } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import type { TaskParts } from "../parts.js";
import { Telling } from "../time/telling.js";
import { dueMsOf } from "./clockwork.js";
import type { Marks } from "./marks.js";
import { Phrasing, sentence } from "./phrasing.js";
import { isAnyChange, isMet, passes, readingOf } from "./reading.js";
import { remoteCaller, remoteObjection } from "./risk.js";
import { type Call, devicesOf, idsOf, isRemote, type Rule } from "./rule.js";
import { isReadable } from "./topics.js";
import { troubleOf } from "./watchdog.js";

/** What keeps it from working now, each as a sentence. */
export function problemsOf(rule: Rule, parts: TaskParts): string[] {
  const { trigger } = rule;
  const phrasing = new Phrasing(rule, parts);
  const problems = devicesOf(rule).flatMap((id) => {
    const trouble = troubleOf(id, parts);
    return trouble ? sentence(`${phrasing.name(id)} ${trouble}`) : [];
  });
  if (!("topic" in trigger)) return problems;
  if (!parts.mqtt?.connected) problems.push("The MQTT broker is not connected.");
  if (!isReadable(trigger.topic, parts.config.MQTT_READ_ALLOW)) problems.push("Its topic is not in MQTT_READ_ALLOW.");
  return problems;
}

/** When it next runs, if it goes by the clock. */
export function nextOf(rule: Rule, marks: Marks, parts: TaskParts): string[] {
  if (!rule.enabled || !("time" in rule.trigger)) return [];
  try {
    const dueMs = dueMsOf(rule, rule.trigger.time, marks, parts);
    const telling = new Telling(parts.config.TIME_ZONE, parts.clock.now());
    return [dueMs === undefined ? "Its time is over." : `It is next due ${telling.moment(dueMs)}.`];
  } catch (error) {
    return [messageOf(error)];
  }
}

export function lineOf(rule: Rule, marks: Marks, parts: TaskParts): string {
  const { ranMs } = marks.of(rule);
  const telling = new Telling(parts.config.TIME_ZONE, parts.clock.now());
  return [
    `"${rule.name}" (${rule.id}${rule.enabled ? "" : ", turned off"}): ${new Phrasing(rule, parts).whole()}.`,
    ...(ranMs === undefined ? [] : [`It last ran ${telling.moment(ranMs)}.`]),
    ...nextOf(rule, marks, parts),
    ...problemsOf(rule, parts),
  ].join(" ");
}

/** Only the command line sees the secret: a chat is stored, and models read it. */
export function hookOf({ id, trigger, secret }: Rule, { channel, chat, cause }: Caller): string[] {
  if (!("webhook" in trigger)) return [];
  const call = `To set it off, POST to /hooks/${trigger.webhook} on the HTTP port with`;
  return channel === "cli" && chat === "tools" && !cause
    ? [`${call} the header "Authorization: Bearer ${secret}".`]
    : [`${call} WS_TOKEN or its own secret, which this shows: mote rules list ${id}`];
}

const passingIn = ({ trigger }: Rule, { home }: TaskParts): string | undefined =>
  "device" in trigger && !isAnyChange(trigger)
    ? idsOf(trigger).find((id) => passes(trigger, readingOf(home, id, trigger.part)))
    : undefined;

/** Nobody should wait for an alarm about what was already so. */
export function alreadySo(rule: Rule, parts: TaskParts): string[] {
  const [{ trigger }, id] = [rule, passingIn(rule, parts)];
  if (!id || !rule.enabled || !("device" in trigger)) return [];
  const so = trigger.for_s ? "the time counts from now" : "the rule waits for the next time";
  return [sentence(`${new Phrasing(rule, parts).standing(trigger, id)} already, so ${so}`)];
}

function forecastOf(call: Call, rule: Rule, parts: TaskParts): string {
  const isGuarded = isRemote(rule.trigger) && !parts.config.RULE_REMOTE_RISK;
  const caller = isGuarded ? remoteCaller(call.tool, rule.author) : rule.author;
  try {
    const proposal = parts.toolbox.foresee({ name: call.tool, args: call.args }, caller);
    const objection = isGuarded && remoteObjection(proposal, caller, parts);
    if (objection) return `It would not ${call.summary}. ${objection}`;
    if (call.approved || !parts.toolbox.wantsApproval(proposal)) return `It would ${proposal.summary}.`;
    return `It would not ${call.summary}, since that now takes an owner's approval. Make the rule again to give it.`;
  } catch (error) {
    return `It would not ${call.summary}. ${messageOf(error)}`;
  }
}

/** The trigger and the conditions as they stand now, and what each step would do. */
export function dryRun(rule: Rule, marks: Marks, parts: TaskParts): string {
  const { trigger, conditions, steps } = rule;
  const phrasing = new Phrasing(rule, parts);
  const standing = (part: Rule["trigger"] | Rule["conditions"][number]): string =>
    "device" in part ? `: ${listOf(idsOf(part).map((id) => phrasing.standing(part, id)))}` : "";
  const verdict =
    !("device" in trigger) || isAnyChange(trigger) ? "Waiting" : passingIn(rule, parts) ? "Met" : "Not met";
  const unmet = conditions.filter((condition) => !isMet(condition, parts));
  return [
    `A dry run of "${rule.name}"${rule.enabled ? "" : ", which is turned off"}. Nothing was done.`,
    [`Trigger: ${phrasing.trigger()}. ${verdict}${standing(trigger)}.`, ...nextOf(rule, marks, parts)].join(" "),
    ...conditions.map(
      (each) => `Condition: ${phrasing.condition(each)}. ${unmet.includes(each) ? "Not met" : "Met"}${standing(each)}.`,
    ),
    ...(unmet.length > 0 ? ["Set off now, it would do nothing. With its conditions met:"] : []),
    ...steps.map((step) => ("tool" in step ? forecastOf(step, rule, parts) : `It would ${phrasing.step(step)}.`)),
    ...problemsOf(rule, parts),
  ].join("\n");
}
