/** Makes the code cache for the Node that runs this, by starting a service once on an empty folder. */
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { recordCodeCache } from "./code-cache.js";

const WAIT_MS_MAX = 30_000;

const main = join(import.meta.dirname, "mote.cjs");
const folder = mkdtempSync(join(tmpdir(), "mote-compile-"));
const save = recordCodeCache(import.meta.dirname);
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
setTimeout(() => process.exit(1), WAIT_MS_MAX);

// A broker that hangs up is enough to load MQTT and the sources, and by the time of the retry the start is over.
let attempts = 0;
const broker = createServer((socket) => {
  socket.destroy();
  if (++attempts < 2) return;
  save();
  process.exit(0);
});

broker.listen(0, "127.0.0.1", () => {
  process.env = {
    MOTE_HOME: folder,
    MOTE_BOARD: "generic",
    MOTE_LLM_LOCAL_MODEL: "none",
    MOTE_LOG_LEVEL: "error",
    MOTE_WS_PORT: "0",
    MOTE_MQTT_URL: `mqtt://127.0.0.1:${(broker.address() as AddressInfo).port}`,
  };
  process.argv = [process.execPath, main, "run"];
  createRequire(main)(main);
});
