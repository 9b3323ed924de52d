/** Not a model: an OpenAI-compatible server on loopback that makes the calls it is told to, then repeats their results. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import * as z from "zod/mini";
import type { Calls } from "./month.js";

const bodySchema = z.object({ messages: z.array(z.object({ role: z.string(), content: z.unknown() })) });

export class ScriptedModel {
  /** Completions so far. */
  asked = 0;
  /** For the next completion only. */
  calls: Calls = [];
  readonly #server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const message = this.#answer(bodySchema.parse(await json(request)));
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }] }));
  });

  /** Resolves to its URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  #answer({ messages }: z.infer<typeof bodySchema>): object {
    const { calls } = this;
    this.calls = [];
    this.asked++;
    const tool_calls = calls.map(({ name, args }, n) => ({
      id: `call_${this.asked}_${n}`,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    if (calls.length > 0) return { role: "assistant", content: "", tool_calls };
    const results = messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1);
    return { role: "assistant", content: results.map(({ content }) => content).join(" ") || "All right." };
  }
}
