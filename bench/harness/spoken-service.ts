/** `mote run`, but every message counts as a transcript. So speech is graded by the same trials as text, room and all. */
import { once } from "node:events";
import { Settings } from "../../src/kernel/config/settings.js";
import { dataFolder } from "../../src/kernel/paths.js";
import { Runtime } from "../../src/runtime.js";

const { env } = process;
const runtime = new Runtime(await Settings.load({ folder: dataFolder(env), env }), { isService: true });
const inboxOf = runtime.bus.inbox.bind(runtime.bus);
runtime.bus.inbox = (channel) => ({
  ...inboxOf(channel),
  offer: (payload, origin) => inboxOf(channel).offer(payload, { ...origin, isSpoken: true }),
});
await runtime.start();
await once(process, "SIGTERM");
await runtime.stop();
process.exit();
