import * as z from "zod/mini";
import { type Behaviour, publication, those, UNKNOWN, wordReader } from "../behaviour.js";
import * as field from "../fields.js";

const schema = z.object({
  command_topic: field.commandTopic,
  command_template: field.template("value", "code"),
  code_format: field.optionalText,
  state_topic: field.optionalStateTopic,
  value_template: field.valueTemplate,
  payload_lock: field.textOr("LOCK"),
  payload_unlock: field.textOr("UNLOCK"),
  payload_reset: field.textOr(UNKNOWN),
  state_jammed: field.textOr("JAMMED"),
  state_locked: field.textOr("LOCKED"),
  state_locking: field.textOr("LOCKING"),
  state_open: field.textOr("OPEN"),
  state_opening: field.textOr("OPENING"),
  state_unlocked: field.textOr("UNLOCKED"),
  state_unlocking: field.textOr("UNLOCKING"),
});

export function lockOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  return {
    traits: {
      kind: "lock",
      // Mote has no code to give, so a lock that asks for one can only be read.
      verbs: own.code_format ? [] : ["lock", "unlock"],
      reports: those({ value: own.state_topic }),
      commandTopics: [own.command_topic],
    },
    readers: [
      wordReader(own.state_topic, own.value_template, [
        [own.payload_reset, undefined],
        [own.state_jammed, "jammed"],
        [own.state_opening, "opening"],
        [own.state_locking, "locking"],
        [own.state_open, "open"],
        [own.state_unlocking, "unlocking"],
        [own.state_locked, "locked"],
        [own.state_unlocked, "unlocked"],
      ]),
    ],
    encode({ verb }) {
      const value = verb === "lock" ? own.payload_lock : own.payload_unlock;
      return [publication(own.command_topic, own.command_template, value, { code: null })];
    },
  };
}
