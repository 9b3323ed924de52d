import { withClient } from "../client.js";
import { type Command, expectArgs, print, printJson, printTable, remark } from "../command.js";

const devices: Command = async ({ args, flags, inputs }) => {
  expectArgs(args[0] === "list" ? args.slice(1) : args, 0, 0, "mote devices [--json]");
  const home = await withClient(inputs, (client) => client.request("devices", {}));
  if (flags.json) {
    printJson(home);
    return 0;
  }
  const rows = home.devices.map(({ area = "-", name, kind, state }) => [area, name, kind, state]).sort();
  if (rows.length > 0) printTable([["ROOM", "NAME", "KIND", "STATE"], ...rows]);
  else remark("No devices are known. Set MQTT_URL to the broker that they announce themselves on; see mote doctor.");
  for (const { id, reason } of home.skipped) print(`skipped ${id}: ${reason}`);
  return 0;
};

export default devices;
