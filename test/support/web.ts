import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/**
 * A loopback server for the current test. `answer(request, response)` ends the response itself, or returns a value to
 * send as JSON. Requests collect in `seen`, each with its `body`.
 */
export async function mockSite(answer) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const entry = { method, url, headers, body: Buffer.concat(await request.toArray()).toString() };
    seen.push(entry);
    const value = answer(entry, response);
    if (value === undefined || value === response) return;
    response.setHeader("content-type", "application/json").end(JSON.stringify(value));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}`, seen, close };
}

/** Every name leads to the mocks, so that no test can leave this machine. */
export const toLoopback = async () => ["127.0.0.1"];
