/** The speech process. Only it loads sherpa-onnx, which answers a bad model file by exiting. */
import { errnoOf, messageOf } from "../../kernel/errors.js";
import { once } from "../../kernel/once.js";
import { serve } from "../../kernel/worker/serve.js";
import { Native } from "./native.js";
import { requestSchema } from "./protocol.js";

const native = once(async () => {
  const { default: sherpa } = await import("sherpa-onnx-node").catch((error: unknown) => {
    const cause = errnoOf(error) === "ERR_MODULE_NOT_FOUND" ? "is not installed" : "has no build that loads here";
    const fix = "Run `npm install --include=optional` in Mote's folder, or set STT and TTS to a server";
    throw new Error(`the optional package sherpa-onnx-node ${cause}. ${fix}`);
  });
  return new Native(sherpa);
});

serve(
  async (_, request) => (await native()).run(requestSchema.parse(request)),
  (error) => ({ kind: "down", message: `The speech engine failed: ${messageOf(error).replace(/\.?\s*$/, ".")}` }),
);
