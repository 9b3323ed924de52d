import type { Result } from "../control/methods.js";
import { type Finding, finding } from "./finding.js";

const ON_BROKER = ["mqtt channel", "discovery", "zigbee2mqtt", "tasmota", "devices file"];
/** A warning about one of these means that what the owner wrote is not in force. */
const USER_FILE = /file|overrides|\.json/;

/** What the owner of the data folder says, be it the service or a runtime started for this command. */
interface Running {
  status: Result<"status">;
  faults: Result<"examine">;
  home: Result<"devices">;
}

export function unitFindings({ status, faults, home }: Running): Finding[] {
  const isUp = (unit: string): boolean | undefined => status.units.find(({ name }) => name === unit)?.up;
  const [broker, homeAssistant] = [isUp("broker"), isUp("home assistant")];
  const found = [
    ...status.units
      .filter(({ name, up, detail }) => !up || detail !== "" || name === "home assistant")
      // Whatever needs the broker is down with it, which is not worth saying five times.
      .filter(({ name }) => broker !== false || !ON_BROKER.includes(name))
      .map(({ name, up, detail }) => finding(name, up ? "ok" : "fail", detail || "connected")),
    ...faults.map(({ name, result, detail }) => finding(name, result, detail)),
    // A mistyped name would otherwise leave a garage relay unguarded in silence.
    ...home.unmatched.map((detail) => finding("overrides file", "warn", detail)),
    ...status.warnings.map(({ name, detail }) => finding(name, USER_FILE.test(name) ? "fail" : "warn", detail)),
  ].filter(
    (each, n, all) => all.findIndex((other) => other.check === each.check && other.detail === each.detail) === n,
  );
  if (broker === undefined) {
    const loss =
      homeAssistant === undefined ? "Neither MQTT_URL nor HA_URL is set, so there are no devices." : undefined;
    found.push(finding("broker", "off", loss ?? "MQTT_URL is not set."));
  }
  return broker || homeAssistant ? [...found, devices(home, homeAssistant === true)] : found;
}

function devices({ devices: all, skipped }: Running["home"], hasHomeAssistant: boolean): Finding {
  const count = `${all.length} found, ${all.filter(({ available }) => !available).length} offline`;
  if (skipped.length > 0) return finding("devices", "warn", `${count}, ${skipped.length} skipped. See mote devices.`);
  if (all.length > 0) return finding("devices", "ok", count);
  const fix = hasHomeAssistant
    ? "Expose them to Assist in Home Assistant, under Settings > Voice assistants."
    : "Turn on discovery in the devices' bridge, or list them in devices.json.";
  return finding("devices", "warn", `None found. ${fix}`);
}
