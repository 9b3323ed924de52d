import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { Supervisor, type Trade } from "../../kernel/worker/supervisor.js";
import { OUTPUTS, type Output, type Request } from "./protocol.js";

/** One life of the speech process. */
export class WorkerProcess extends Supervisor {
  /** The files of each model that it holds. */
  readonly loaded = new Map<string, string>();
  protected readonly trade: Trade = {
    name: "The speech engine",
    stallSetting: "SPEECH_TIMEOUT_S",
    signalHints: {
      SIGKILL: "If memory ran out, set STT_MODEL to a smaller model.",
      SIGILL: "This CPU lacks an instruction that sherpa-onnx uses: set STT and TTS to a server.",
    },
    errorOf: (kind, message) => new MoteError(kind === "stalled" ? "timeout" : "unavailable", message),
  };

  async ask<Asked extends Request>(request: Asked): Promise<Output<Asked["type"]>> {
    return z.parse(OUTPUTS[request.type], await this.call(request.type, request)) as Output<Asked["type"]>;
  }
}
