/** The speech process. Only it loads sherpa-onnx, which answers a bad model file by exiting. */
import { writeFile } from "node:fs/promises";
import { errnoOf, messageOf } from "../../kernel/errors.js";
import { once } from "../../kernel/once.js";
import { Native } from "./native.js";
import { commandSchema, type Report } from "./protocol.js";

const native = once(async () => {
  const { default: sherpa } = await import("sherpa-onnx-node").catch((error: unknown) => {
    const cause = errnoOf(error) === "ERR_MODULE_NOT_FOUND" ? "is not installed" : "has no build that loads here";
    const fix = "Run `npm install --include=optional` in Mote's folder, or set STT and TTS to a server";
    throw new Error(`the optional package sherpa-onnx-node ${cause}. ${fix}`);
  });
  return new Native(sherpa);
});

function report(message: Report): void {
  // A send fails only when the parent is gone, and `disconnect` deals with that.
  process.send?.(message, undefined, undefined, () => {});
}

/** `process.exit` would wait for native work that may never end. */
function die(): void {
  process.kill(process.pid, "SIGKILL");
}

process.on("message", async (message) => {
  const { id, request } = commandSchema.parse(message);
  try {
    report({ id, output: await (await native()).run(request) });
  } catch (error) {
    report({ id, fault: messageOf(error) });
  }
});
process.on("disconnect", die);
if (!process.connected) die();

// If memory runs out between two looks of the guard, Linux should take this process and leave the service.
writeFile("/proc/self/oom_score_adj", "1000").catch(() => {});
