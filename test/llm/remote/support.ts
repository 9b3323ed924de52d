import { onTestFinished } from "vitest";
import { systemClock } from "../../../src/kernel/clock.js";
import { Settings } from "../../../src/kernel/config/settings.js";
import { RemoteModel } from "../../../src/llm/remote/remote-model.js";
import { memoryLog, tempFolder } from "../../support/basics.js";

export const LAMP_TOOL = {
  name: "set_lamp",
  description: "Switch the lamp.",
  parameters: { type: "object", properties: { on: { type: "boolean" } }, required: ["on"] },
};

export const user = (content) => ({ role: "user", content });

/** A remote model with real settings. `ask` fills in what a request leaves out, and collects `texts` and `statuses`. */
export async function remoteModel(url, overrides = {}, clock = systemClock) {
  const inputs = { folder: tempFolder(), env: {}, overrides: { BOARD: "generic", LLM_REMOTE_URL: url, ...overrides } };
  const { config, redact } = await Settings.load(inputs);
  const log = memoryLog();
  const model = new RemoteModel({ config, clock, log, redact });
  onTestFinished(() => model.close());
  const texts = [];
  const statuses = [];
  const ask = (request = {}, signal = new AbortController().signal) =>
    model.complete(
      { messages: [user("Hello")], tools: [], toolChoice: "auto", replyTokensMax: 256, ...request },
      { signal, onText: (text) => texts.push(text), onStatus: (text) => statuses.push(text) },
    );
  return { model, config, log, ask, texts, statuses };
}

/** The error that `promise` rejects with. */
export function failure(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`Expected a failure, got ${JSON.stringify(value)}`)),
    (error) => error,
  );
}
