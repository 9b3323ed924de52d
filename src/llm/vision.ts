import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError } from "../kernel/errors.js";
import { type Model, ModelError, type ModelRequest, type Picture } from "./model.js";
import { visionSlot } from "./remote/slots.js";

export interface Sighting {
  picture: Picture;
  question: string;
  signal: AbortSignal;
}

/** A picture goes to one server only: the others were not chosen to see it. */
export async function see(
  config: Config,
  load: () => Promise<Model>,
  { picture, question, signal }: Sighting,
): Promise<string> {
  if (config.LLM_PROFILE === "local-only") {
    throw new MoteError("refused", "LLM_PROFILE is local-only, so no picture is sent to a vision model.");
  }
  if (!visionSlot(config))
    throw new MoteError("unavailable", "There is no vision model. Set VISION_URL and VISION_MODEL.");
  const request: ModelRequest = {
    messages: [{ role: "user", content: question }],
    picture,
    tools: [],
    toolChoice: "auto",
    replyTokensMax: config.LLM_REPLY_TOKENS,
  };
  const model = await load();
  const { message, truncated } = await model
    .complete(request, { signal, onText() {}, onStatus() {} })
    .catch((error: unknown) => {
      throw error instanceof ModelError ? new MoteError("unavailable", adviceOn(error)) : error;
    });
  // Some chat templates open the think tag themselves, so the reply only closes it.
  const text = message.content.replace(/^.*<\/think>/s, "").trim();
  if (text === "") throw new MoteError("unavailable", "The vision model gave no answer. Check VISION_MODEL.");
  return truncated ? `${text} […]` : text;
}

function adviceOn({ kind, message }: ModelError): string {
  if (kind === "overflow") return "The picture is too large for the vision model. Use a smaller one.";
  return kind === "rejected" ? `${message} VISION_MODEL has to be a model that takes pictures.` : message;
}
