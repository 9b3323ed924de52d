import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/**
 * An OpenAI-compatible server on loopback that plays a script, and closes when the current test ends.
 *
 * `script` is an array of replies, one for each request, or a function `(body, n) => reply` that may be async and
 * counts `n` from 0. A request past the end of the array gets a 500. A reply is one of:
 *
 * - a string: that text, streamed word by word
 * - `{ content?, calls?: [{ name, args, id?, ...fields }], fields?, finish?, usage?, stream? }`: `args` that are a
 *   string go out as they are, `fields` join the message, and `stream: false` answers with one JSON document
 * - `{ status, error?, body?, headers? }`: `error` is a message or an error object, and `body` replaces the whole body
 * - `{ chunks, end? }`: raw SSE. A string is written as it is and an object as a `data:` event. `end` is "hang" or
 *   "die"; without it the response just ends, with no `[DONE]`
 * - "hang": says nothing. "die": drops the connection
 * - `(response, request) => void`, for anything else
 *
 * Like the strictest providers, it answers 400 when calls and results do not pair up. That uses no reply.
 *
 * `requests` holds the parsed body of every chat request, `refusals` the reason for each such 400, and `http` the
 * method, URL and headers of every request of any kind. `options.key` demands that API key, and `options.port`
 * picks the port.
 */
export async function mockLlm(script, { key, port = 0 } = {}) {
  const llm = { url: "", requests: [], refusals: [], http: [], close };
  let played = 0;

  async function answer(request, body) {
    const { pathname } = new URL(request.url, llm.url);
    if (key && request.headers.authorization !== `Bearer ${key}`) return { status: 401, error: "Invalid API key." };
    if (!pathname.endsWith("/chat/completions")) return { status: 404, error: "No such route." };
    llm.requests.push(body);
    const error = unpaired(body.messages);
    if (error) {
      llm.refusals.push(error);
      return { status: 400, error };
    }
    const n = played++;
    const reply = typeof script === "function" ? await script(body, n) : script[n];
    return reply ?? { status: 500, error: `The script has no reply for request ${n}.` };
  }

  const server = createServer(async (request, response) => {
    llm.http.push({ method: request.method, url: request.url, headers: request.headers });
    const parts = await request.toArray().catch(() => undefined);
    if (!parts) return;
    const body = JSON.parse(Buffer.concat(parts).toString() || "{}");
    const reply = await answer(request, body);
    if (typeof reply === "function") reply(response, request);
    else send(response, reply, body);
  });

  async function close() {
    server.closeAllConnections();
    await new Promise((done) => server.close(done));
  }

  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(close);
  llm.url = `http://127.0.0.1:${server.address().port}`;
  return llm;
}

/** A stream event that carries one delta. */
export function delta(fields, finish = null) {
  return { choices: [{ index: 0, delta: fields, finish_reason: finish }] };
}

export const DONE = "data: [DONE]\n\n";

function unpaired(messages) {
  const waiting = new Set();
  for (const { role, tool_calls = [], tool_call_id } of messages) {
    if (role === "tool") {
      if (!waiting.delete(tool_call_id)) return `The tool result ${tool_call_id} follows no call.`;
      continue;
    }
    if (waiting.size > 0) break;
    for (const { id } of tool_calls) waiting.add(id);
    if (waiting.size < tool_calls.length) return "Two calls have the same id.";
  }
  return waiting.size > 0 ? `The call ${[...waiting][0]} has no result.` : undefined;
}

function send(response, reply, body) {
  if (reply === "hang") return;
  if (reply === "die") return response.destroy();
  if (reply.status) return sendJson(response, reply);
  if (reply.chunks) return sendChunks(response, reply);
  const { content = "", calls = [], fields, usage, ...rest } = typeof reply === "string" ? { content: reply } : reply;
  const { finish = calls.length > 0 ? "tool_calls" : "stop", stream = body.stream } = rest;
  const toolCalls = calls.map(wireCall);
  if (!stream) {
    const message = { role: "assistant", content, ...fields, ...(calls.length > 0 && { tool_calls: toolCalls }) };
    return sendJson(response, { status: 200, body: { choices: [{ message, finish_reason: finish }], usage } });
  }
  const chunks = [
    delta({ role: "assistant", ...fields }),
    ...content.split(/(?<= )/).map((word) => delta({ content: word })),
    ...toolCalls.flatMap(callDeltas),
    delta({}, finish),
    ...(usage ? [{ choices: [], usage }] : []),
    DONE,
  ];
  sendChunks(response, { chunks });
}

let callsMade = 0;

function wireCall({ name, args = {}, id = `call_${++callsMade}`, ...fields }) {
  const text = typeof args === "string" ? args : JSON.stringify(args);
  return { id, type: "function", function: { name, arguments: text }, ...fields };
}

/** The name first and the arguments in pieces, as real servers send them. */
function callDeltas({ function: { name, arguments: text }, ...call }, index) {
  const size = Math.min(4096, Math.ceil(text.length / 2));
  const parts = [{ ...call, function: { name, arguments: "" } }];
  for (let at = 0; at < text.length; at += size) parts.push({ function: { arguments: text.slice(at, at + size) } });
  return parts.map((part) => delta({ tool_calls: [{ index, ...part }] }));
}

function sendJson(response, { status, error = "Scripted failure.", body, headers }) {
  const payload = body ?? { error: typeof error === "string" ? { message: error } : error };
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof payload === "string" ? payload : JSON.stringify(payload));
}

function sendChunks(response, { chunks, end }) {
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  for (const chunk of chunks) response.write(typeof chunk === "string" ? chunk : `data: ${JSON.stringify(chunk)}\n\n`);
  // Half-closing the socket delivers what was written, then cuts the body short. Newer Nodes write a tick later.
  if (end === "die") setImmediate(() => response.socket?.end());
  else if (end !== "hang") response.end();
}
