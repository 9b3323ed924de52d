import { join } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "../../../kernel/errors.js";
import { StateFile } from "../../../kernel/storage/state-file.js";
import type { SourceContext } from "../source.js";

const FORMAT = { version: 1, schema: z.array(z.string()) };

/**
 * Claims what Home Assistant had when it was last seen, so that a device that it does not expose stays hidden while it
 * is down. Returns the means to renew the claim. One that is partial only adds to it.
 */
export function restoreClaim({
  folder,
  sink,
  log,
  warn,
}: SourceContext): (marks: Set<string>, isPartial: boolean) => void {
  const file = new StateFile<string[]>(join(folder, "home-assistant.json"), FORMAT, [], log).load();
  sink.claim(new Set(file.data));
  return (found, isPartial) => {
    const marks = isPartial ? new Set([...file.data, ...found]) : found;
    sink.claim(marks);
    try {
      if (marks.size !== file.data.length || file.data.some((mark) => !marks.has(mark))) file.save([...marks]);
      warn(undefined);
    } catch (error) {
      warn(messageOf(error));
    }
  };
}
