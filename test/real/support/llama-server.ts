import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../support/basics.js";

const START_MS_MAX = 180_000;

/** ChatML with tools. SmolLM2-360M's own template has none, and llama-server then drops them without a word. */
const TEMPLATE = String.raw`{%- for message in messages -%}
{{- '<|im_start|>' + ('user' if message.role == 'tool' else message.role) + '\n' -}}
{%- if message.role == 'tool' -%}
{{- '<tool_response>' + message.content + '</tool_response>' -}}
{%- else -%}
{{- message.content or '' -}}
{%- endif -%}
{%- if loop.first and tools -%}
{{- '\n\nYou have access to the following tools:\n<tools>' + (tools | map(attribute='function') | list | tojson) + '</tools>\n\n' -}}
{{- 'To use one, reply with:\n<tool_call>{"name": "tool_name", "arguments": {"argument": "value"}}</tool_call>' -}}
{%- endif -%}
{%- for call in message.tool_calls or [] -%}
{{- '<tool_call>{"name": "' + call.function.name + '", "arguments": ' + (call.function.arguments | tojson) + '}</tool_call>' -}}
{%- endfor -%}
{{- '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}
{{- '<|im_start|>assistant\n' -}}
{%- endif -%}`;

/** Serves a GGUF file with the `llama-server` on PATH. Resolves to `{ url, stop }` once the model is loaded. */
export async function startLlamaServer(modelPath, { contextTokens = 2048, key = "" } = {}) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const flags = `--host 127.0.0.1 --port ${port} --threads 1 --parallel 1 --ctx-size ${contextTokens} --temp 0 --jinja`;
  const args = [
    "--model",
    modelPath,
    ...flags.split(" "),
    "--chat-template",
    TEMPLATE,
    ...(key ? ["--api-key", key] : []),
  ];
  const child = spawn("llama-server", args, { stdio: ["ignore", "ignore", "pipe"] });
  await once(child, "spawn").catch(({ message }) => {
    throw new Error(`These tests need llama.cpp's llama-server on PATH: ${message}`);
  });
  let output = "";
  child.stderr.on("data", (chunk) => {
    output = (output + chunk).slice(-2000);
  });
  const closed = once(child, "close");
  const stop = async () => {
    child.kill("SIGKILL");
    await closed;
  };

  const deadline = performance.now() + START_MS_MAX;
  while (child.exitCode === null && child.signalCode === null && performance.now() < deadline) {
    const health = await fetch(`${url}/health`, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
    if (health?.ok) return { url, stop };
    await sleep(200);
  }
  await stop();
  throw new Error(`llama-server did not start:\n${output}`);
}
