import { mockLlm } from "../support/mock-llm.js";
import { startMote } from "../support/mote.js";

/** A runtime with a small home. With a script, it has that remote model and no reflex, unless `settings` say so. */
export async function startHome(script, settings = {}, options = {}) {
  const llm = script && (await mockLlm(script));
  const mote = await startMote({ ...(llm && { LLM_REMOTE_URL: llm.url, REFLEX: false }), ...settings }, options);
  const devices = {
    lamp: mote.add("light", "Hall Lamp", { area: "Hall" }),
    door: mote.add("lock", "Front Door", { area: "Hall" }),
    porch: mote.add("light", "Porch Light", { area: "Porch" }),
    blinds: mote.add("cover", "Blinds", { area: "Den", state: { value: "open", level: 100 } }),
    relay: mote.add("switch", "Relay", { area: "Shed" }),
  };
  const sent = () => Object.entries(devices).flatMap(([key, { sent }]) => sent.map(({ verb }) => `${key} ${verb}`));
  const streamed = () => mote.frames.map(({ type, content }) => (type === "delta" ? content : "")).join("");
  const text = async (...message) => (await mote.say(...message)).content;
  return { ...mote, ...devices, llm, sent, streamed, text };
}

export const set = (name, action) => ({ name: "device_set", args: { name, action } });
export const get = (name) => ({ name: "device_get", args: { name } });
export const calling = (...calls) => ({ calls });

/** Stands in for the local model: `reply(request, n)` gives text or one call. */
export function scriptedLocal(reply) {
  const requests = [];
  const model = {
    requests,
    profile: () => ({ name: "scripted", tier: "local", contextTokens: 2048 }),
    async complete(request) {
      const said = reply(request, requests.push(request) - 1);
      const message =
        typeof said === "string" ? { content: said } : { content: "", calls: [{ id: `l${requests.length}`, ...said }] };
      return { message: { role: "assistant", ...message }, truncated: false, usage: {} };
    },
  };
  return model;
}

/** What a grammar leaves a model: the first choice of each field of the one tool on offer. */
export function firstChoice({ tools: [tool], toolChoice }) {
  if (toolChoice !== "required") return "Noted.";
  const fields = Object.entries(tool.parameters.properties).map(([key, { enum: values }]) => [key, values?.[0] ?? 40]);
  return { name: tool.name, args: Object.fromEntries(fields) };
}
