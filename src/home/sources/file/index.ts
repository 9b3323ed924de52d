import { join } from "node:path";
import { MoteError } from "../../../kernel/errors.js";
import { watchUserFile } from "../../../kernel/storage/watched-file.js";
import type { RunningSource, SourceContext } from "../source.js";
import type { FileDevices } from "./devices.js";

/** Follows `devices.json`, where the owner describes devices that announce nothing. */
export default async function startFile(context: SourceContext): Promise<RunningSource> {
  const { folder, clock, log, warn, status } = context;
  const path = join(folder, "devices.json");
  let devices: FileDevices | undefined;

  const prepare = async (text: string | undefined): Promise<() => void> => {
    if (text === undefined) return () => devices?.replace([]);
    const { FileDevices, readDevices } = await import("./devices.js");
    const parts = await readDevices(text, path);
    if (!context.mqtt) throw new MoteError("setting", `${path}: its devices need an MQTT broker. Set MQTT_URL.`);
    return () => {
      devices ??= new FileDevices(context);
      devices.replace(parts);
    };
  };

  const watcher = await watchUserFile({ path, clock, log, warn, prepare });
  if (!devices) status.up();
  return {
    stop() {
      watcher.stop();
      devices?.stop();
    },
  };
}
