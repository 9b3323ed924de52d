import { isRecord } from "../../../kernel/json.js";

export type Settings = Record<string, unknown>;

/** The short forms of the keys that Mote reads. */
const ENTITY_KEYS = {
  avty: "availability",
  avty_mode: "availability_mode",
  avty_t: "availability_topic",
  avty_tpl: "availability_template",
  b_tpl: "blue_template",
  bri_cmd_t: "brightness_command_topic",
  bri_cmd_tpl: "brightness_command_template",
  bri_scl: "brightness_scale",
  bri_stat_t: "brightness_state_topic",
  bri_tpl: "brightness_template",
  bri_val_tpl: "brightness_value_template",
  cdevs: "child_devices",
  clr_temp_cmd_t: "color_temp_command_topic",
  clr_temp_cmd_tpl: "color_temp_command_template",
  clr_temp_k: "color_temp_kelvin",
  clr_temp_stat_t: "color_temp_state_topic",
  clr_temp_tpl: "color_temp_template",
  clr_temp_val_tpl: "color_temp_value_template",
  clrm_stat_t: "color_mode_state_topic",
  clrm_val_tpl: "color_mode_value_template",
  cmd_off_tpl: "command_off_template",
  cmd_on_tpl: "command_on_template",
  cmd_t: "command_topic",
  cmd_tpl: "command_template",
  cmps: "components",
  cod_form: "code_format",
  curr_temp_t: "current_temperature_topic",
  curr_temp_tpl: "current_temperature_template",
  dev: "device",
  dev_cla: "device_class",
  e: "encoding",
  en: "enabled_by_default",
  ent_cat: "entity_category",
  exp_aft: "expire_after",
  g_tpl: "green_template",
  hs_cmd_t: "hs_command_topic",
  hs_cmd_tpl: "hs_command_template",
  hs_stat_t: "hs_state_topic",
  hs_val_tpl: "hs_value_template",
  max_k: "max_kelvin",
  max_mirs: "max_mireds",
  migr_discvry: "migrate_discovery",
  min_k: "min_kelvin",
  min_mirs: "min_mireds",
  mode_cmd_t: "mode_command_topic",
  mode_cmd_tpl: "mode_command_template",
  mode_stat_t: "mode_state_topic",
  mode_stat_tpl: "mode_state_template",
  o: "origin",
  off_dly: "off_delay",
  on_cmd_type: "on_command_type",
  ops: "options",
  p: "platform",
  pct_cmd_t: "percentage_command_topic",
  pct_cmd_tpl: "percentage_command_template",
  pct_stat_t: "percentage_state_topic",
  pct_val_tpl: "percentage_value_template",
  pl_avail: "payload_available",
  pl_cls: "payload_close",
  pl_lock: "payload_lock",
  pl_not_avail: "payload_not_available",
  pl_off: "payload_off",
  pl_on: "payload_on",
  pl_open: "payload_open",
  pl_paus: "payload_pause",
  pl_prs: "payload_press",
  pl_ret: "payload_return_to_base",
  pl_rst: "payload_reset",
  pl_rst_pct: "payload_reset_percentage",
  pl_stop: "payload_stop",
  pl_strt: "payload_start",
  pl_unlk: "payload_unlock",
  pos: "reports_position",
  pos_clsd: "position_closed",
  pos_open: "position_open",
  pos_t: "position_topic",
  pos_tpl: "position_template",
  pow_cmd_t: "power_command_topic",
  pow_cmd_tpl: "power_command_template",
  r_tpl: "red_template",
  rgb_cmd_t: "rgb_command_topic",
  rgb_cmd_tpl: "rgb_command_template",
  rgb_stat_t: "rgb_state_topic",
  rgb_val_tpl: "rgb_value_template",
  rgbw_cmd_t: "rgbw_command_topic",
  rgbw_cmd_tpl: "rgbw_command_template",
  rgbw_stat_t: "rgbw_state_topic",
  rgbw_val_tpl: "rgbw_value_template",
  rgbww_cmd_t: "rgbww_command_topic",
  rgbww_cmd_tpl: "rgbww_command_template",
  rgbww_stat_t: "rgbww_state_topic",
  rgbww_val_tpl: "rgbww_value_template",
  set_pos_t: "set_position_topic",
  set_pos_tpl: "set_position_template",
  spd_rng_max: "speed_range_max",
  spd_rng_min: "speed_range_min",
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
  stat_tpl: "state_template",
  stat_unlocked: "state_unlocked",
  stat_unlocking: "state_unlocking",
  stat_val_tpl: "state_value_template",
  sug_dsp_prc: "suggested_display_precision",
  sup_clrm: "supported_color_modes",
  sup_feat: "supported_features",
  t: "topic",
  temp_cmd_t: "temperature_command_topic",
  temp_cmd_tpl: "temperature_command_template",
  temp_stat_t: "temperature_state_topic",
  temp_stat_tpl: "temperature_state_template",
  temp_unit: "temperature_unit",
  uniq_id: "unique_id",
  unit_of_meas: "unit_of_measurement",
  val_tpl: "value_template",
  xy_cmd_t: "xy_command_topic",
  xy_cmd_tpl: "xy_command_template",
  xy_stat_t: "xy_state_topic",
  xy_val_tpl: "xy_value_template",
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
