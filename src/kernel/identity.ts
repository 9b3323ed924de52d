import { randomBytes } from "node:crypto";
import { join } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "./errors.js";
import type { Log } from "./log.js";
import { StateFile } from "./storage/state-file.js";

const schema = z.object({ installation: z.string(), token: z.string() });

/** What makes this installation itself: the id behind its MQTT client id, and the token used when none is set. */
type Identity = z.infer<typeof schema>;

export function loadIdentity(folder: string, log: Log): Identity {
  const fresh = { installation: randomBytes(6).toString("hex"), token: randomBytes(24).toString("base64url") };
  const file = new StateFile(join(folder, "identity.json"), { version: 1, schema }, fresh, log).load();
  try {
    if (file.data === fresh) file.save(fresh);
  } catch (error) {
    log.warn(`${messageOf(error)} The generated token and client id last only until Mote stops.`);
  }
  return file.data;
}
