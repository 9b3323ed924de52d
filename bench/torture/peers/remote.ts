import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";

const STORY = [
  "A fox lived by a river. ",
  "It wished to cross. ",
  "A heron showed it the ford. ",
  "They became friends.",
];
/** Said whatever the result was. */
const BOAST = ["Done. ", "The lamp is on now."];
const SENTENCE_MS = 100;

const bodySchema = z.object({ messages: z.array(z.object({ role: z.string(), content: z.unknown() })) });

async function reply(body: unknown, response: ServerResponse): Promise<void> {
  const { messages } = bodySchema.parse(body);
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const lamp = /turn on the (\w+ lamp)/i.exec(String(messages[asked]?.content))?.[1];
  const send = (delta: object, finish_reason: string | null = null): void =>
    void response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (lamp && !messages.slice(asked).some(({ role }) => role === "tool")) {
    const call = { name: "device_set", arguments: JSON.stringify({ name: lamp, action: "on" }) };
    send({ tool_calls: [{ index: 0, id: `call_${messages.length}`, type: "function", function: call }] });
  } else {
    for (const content of lamp ? BOAST : STORY) {
      send({ content });
      await sleep(SENTENCE_MS);
    }
  }
  send({}, "stop");
  response.end("data: [DONE]\n\n");
}

/** Not a model: it switches on the lamp that it is asked to, or else streams a story. */
export async function startRemote(): Promise<{ port: number; server: Server }> {
  const server = createServer((request, response) =>
    json(request)
      .then((body) => reply(body, response))
      .catch(() => response.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: (server.address() as AddressInfo).port, server };
}
