import * as z from "zod/mini";
import { type RunOptions, Supervisor, type Trade } from "../../kernel/worker/supervisor.js";
import { ModelError } from "../model.js";
import { type Input, OPERATIONS, type Operation, type Output } from "./protocol.js";

/** One life of the model process. */
export class WorkerProcess extends Supervisor {
  protected readonly trade: Trade = {
    name: "The local model's process",
    stallSetting: "LLM_LOCAL_STALL_S",
    signalHints: {
      SIGKILL: "That usually means that memory ran out: set LLM_LOCAL_MODEL to a smaller model.",
      SIGILL: "This CPU lacks an instruction that node-llama-cpp uses: set LLM_REMOTE_URL to use a model elsewhere.",
    },
    errorOf: (kind, message) => new ModelError(kind === "stalled" ? "down" : kind, message),
  };

  async run<Name extends Operation>(operation: Name, input: Input<Name>, options?: RunOptions): Promise<Output<Name>> {
    return z.parse(OPERATIONS[operation].output, await this.call(operation, input, options)) as Output<Name>;
  }

  override stop(reason: Error = new ModelError("missing", "The local model was unloaded. Try again.")): Promise<void> {
    return super.stop(reason);
  }
}
