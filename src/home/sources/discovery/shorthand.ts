import { isRecord } from "../../../kernel/json.js";

export type Settings = Record<string, unknown>;

/** The short forms of the keys that Mote reads. */
const ENTITY_KEYS = {
  avty: "availability",
  avty_mode: "availability_mode",
  avty_t: "availability_topic",
  avty_tpl: "availability_template",
  bri_cmd_t: "brightness_command_topic",
  bri_cmd_tpl: "brightness_command_template",
  bri_scl: "brightness_scale",
  bri_stat_t: "brightness_state_topic",
  bri_val_tpl: "brightness_value_template",
  cdevs: "child_devices",
  cmd_t: "command_topic",
  cmd_tpl: "command_template",
  cmps: "components",
  cod_form: "code_format",
  dev: "device",
  dev_cla: "device_class",
  e: "encoding",
  en: "enabled_by_default",
  ent_cat: "entity_category",
  exp_aft: "expire_after",
  migr_discvry: "migrate_discovery",
  o: "origin",
  off_dly: "off_delay",
  on_cmd_type: "on_command_type",
  ops: "options",
  p: "platform",
  pl_avail: "payload_available",
  pl_cls: "payload_close",
  pl_lock: "payload_lock",
  pl_not_avail: "payload_not_available",
  pl_off: "payload_off",
  pl_on: "payload_on",
  pl_open: "payload_open",
  pl_rst: "payload_reset",
  pl_stop: "payload_stop",
  pl_unlk: "payload_unlock",
  pos_clsd: "position_closed",
  pos_open: "position_open",
  pos_t: "position_topic",
  pos_tpl: "position_template",
  set_pos_t: "set_position_topic",
  set_pos_tpl: "set_position_template",
  stat_cla: "state_class",
  stat_closing: "state_closing",
  stat_clsd: "state_closed",
  stat_jam: "state_jammed",
  stat_locked: "state_locked",
  stat_locking: "state_locking",
  stat_off: "state_off",
  stat_on: "state_on",
  stat_open: "state_open",
  stat_opening: "state_opening",
  stat_stopped: "state_stopped",
  stat_t: "state_topic",
  stat_unlocked: "state_unlocked",
  stat_unlocking: "state_unlocking",
  stat_val_tpl: "state_value_template",
  sug_dsp_prc: "suggested_display_precision",
  sup_clrm: "supported_color_modes",
  t: "topic",
  uniq_id: "unique_id",
  unit_of_meas: "unit_of_measurement",
  val_tpl: "value_template",
};

const DEVICE_KEYS = {
  cdev: "child_device",
  cns: "connections",
  ids: "identifiers",
  mf: "manufacturer",
  sa: "suggested_area",
};

const TOPIC_KEYS = Object.values(ENTITY_KEYS).filter((key) => key.endsWith("topic"));
/** Too long for any topic, so cutting a base here spares the work of copying it and changes no verdict. */
const BASE_CHARS_MAX = 2048;

/** A short key wins over its long form, as in Home Assistant. */
function lengthen(settings: Settings, keys: Record<string, string>): Settings {
  const entries = Object.entries(settings);
  const longs = entries.filter(([key]) => !Object.hasOwn(keys, key));
  const shorts = entries.filter(([key]) => Object.hasOwn(keys, key)).map(([key, value]) => [keys[key], value]);
  return Object.fromEntries([...longs, ...shorts]);
}

function withBase(topic: string, base: string): string {
  if (topic.endsWith("~")) return topic.slice(0, -1) + base;
  return topic.startsWith("~") ? base + topic.slice(1) : topic;
}

function expandLevel(settings: Settings, outerBase: unknown): Settings {
  const expanded = lengthen(settings, ENTITY_KEYS);
  const base = expanded["~"] ?? outerBase;
  if (typeof base !== "string") return expanded;
  for (const key of TOPIC_KEYS) {
    const topic = expanded[key];
    if (typeof topic === "string") expanded[key] = withBase(topic, base.slice(0, BASE_CHARS_MAX));
  }
  return expanded;
}

/** Spells out short keys and the base topic `~`, here and in the availability list and the device block. */
export function expand(settings: Settings, outerBase?: unknown): Settings {
  const expanded = expandLevel(settings, outerBase);
  const { availability, device, "~": base = outerBase } = expanded;
  if (availability) {
    expanded.availability = [availability].flat().map((item) => (isRecord(item) ? expandLevel(item, base) : item));
  }
  if (isRecord(device)) expanded.device = lengthen(device, DEVICE_KEYS);
  return expanded;
}
