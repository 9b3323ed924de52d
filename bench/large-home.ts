/** Compares the built service in a small and a large Home Assistant. Exits 1 if it grows too much or writes. */
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { printTable } from "../src/cli/command.js";
import { MB } from "../src/kernel/memory-guard.js";
import { packagePath } from "../src/kernel/paths.js";
import { MockHomeAssistant } from "../test/home/home-assistant/mock-server.js";
import { startService } from "./processes.js";

const GROWTH_BYTES_MAX = 25e6;
const RUN_MS = 1000 * Number(process.argv[2] ?? 60);
const TICK_MS = 20;
const AREAS = 40;
const ENTITIES_PER_DEVICE = 4;

/** Fields that Mote does not read, so that the replies are as large as the real server's. */
const UNREAD = {
  categories: {},
  config_entry_id: "01JABCDEFGHJKMNPQRSTVWXYZ0",
  config_subentry_id: null,
  created_at: 1700000000.123456,
  modified_at: 1700000000.123456,
  disabled_by: null,
  icon: null,
  labels: [],
  name: null,
  original_name: "An entity's own name",
  translation_key: "translation_key",
};
const LIGHT = {
  supported_color_modes: ["color_temp", "xy"],
  min_color_temp_kelvin: 2000,
  max_color_temp_kelvin: 6535,
  effect_list: ["blink", "breathe", "okay", "channel_change", "finish_effect", "stop_effect"],
  color_mode: "xy",
  brightness: 180,
  hs_color: [345, 75],
  rgb_color: [255, 64, 112],
  xy_color: [0.588, 0.274],
  supported_features: 44,
};
const SENSOR = { state_class: "measurement", unit_of_measurement: "°C", device_class: "temperature" };

const idOf = (n: number): string => `${n % 2 ? "sensor" : "light"}.entity_number_${n}`;
const deviceId = (n: number): string => String(n).padStart(32, "0");

/** Every entity is exposed and comes from Zigbee2MQTT, which is the most that Mote can have to keep. */
function furnish(server: MockHomeAssistant, count: number): void {
  for (let n = 0; n < count; n++) {
    const device_id = deviceId(Math.floor(n / ENTITIES_PER_DEVICE));
    server.add(idOf(n), {
      state: n % 2 ? "20.5" : "on",
      attributes: { ...(n % 2 ? SENSOR : LIGHT), friendly_name: `Entity number ${n}` },
      entry: { ...UNREAD, id: deviceId(n), platform: "mqtt", device_id },
    });
  }
  server.answers["config/area_registry/list"] = () =>
    Array.from({ length: AREAS }, (_, n) => ({ area_id: `area_${n}`, name: `Room ${n}`, aliases: [] }));
  server.answers["config/device_registry/list"] = () =>
    Array.from({ length: Math.ceil(count / ENTITIES_PER_DEVICE) }, (_, n) => ({
      ...UNREAD,
      id: deviceId(n),
      area_id: `area_${n % AREAS}`,
      identifiers: [["mqtt", `zigbee2mqtt_0x${String(n).padStart(16, "0")}`]],
    }));
}

/** The size of the files that have been made or changed since a time. */
function bytesWritten(folder: string, sinceMs: number): number {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((path) => statSync(join(folder, path)))
    .reduce((sum, file) => sum + (file.mtimeMs > sinceMs ? Math.max(1, file.size) : 0), 0);
}

async function measure(count: number, changesPerS: number): Promise<{ peakMb: number; written: number }> {
  const server = await new MockHomeAssistant().listen();
  furnish(server, count);
  const folder = mkdtempSync(join(tmpdir(), "mote-bench-"));
  const env = { MOTE_HOME: folder, MOTE_HA_URL: server.url, MOTE_HA_TOKEN: server.token, MOTE_LOG_LEVEL: "warn" };
  const mote = await startService([packagePath("dist/mote.cjs"), "run"], env);
  try {
    const startedMs = Date.now();
    let peakMb = 0;
    for (let sent = 0; Date.now() - startedMs < RUN_MS; await sleep(TICK_MS)) {
      for (; sent < ((Date.now() - startedMs) * changesPerS) / 1000; sent++) {
        const n = sent % count;
        if (n % 2) server.change(idOf(n), (sent % 307).toFixed(1));
        else server.change(idOf(n), "on", { brightness: 1 + (sent % 251) });
      }
      peakMb = Math.max(peakMb, mote.residentMb());
    }
    const connections = server.requests.filter(({ type }) => type === "subscribe_entities").length;
    if (connections !== 1) throw new Error(`Mote subscribed ${connections} times.`);
    return { peakMb, written: bytesWritten(folder, startedMs) };
  } finally {
    await mote.stop();
    server.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

// The small home is idle, so the difference holds the cost of the traffic as well as of the entities.
const small = await measure(50, 0);
const large = await measure(2000, 500);
const growthMb = large.peakMb - small.peakMb;
const [isSmall, isQuiet] = [growthMb * MB <= GROWTH_BYTES_MAX, large.written === 0];
printTable([
  ["50 entities, idle", `${small.peakMb.toFixed(1)} MiB`, ""],
  ["2,000 entities, 500 changes a second", `${large.peakMb.toFixed(1)} MiB`, ""],
  ["difference of the peaks", `${growthMb.toFixed(1)} MiB`, `25 MB ${isSmall ? "met" : "MISSED"}`],
  ["written to the data folder", `${large.written} bytes`, `none ${isQuiet ? "met" : "MISSED"}`],
]);
process.exitCode = isSmall && isQuiet ? 0 : 1;
