import type { IncomingMessage, ServerResponse } from "node:http";
import type { Runtime } from "../../runtime.js";
import type { Visitor } from "../route.js";

/** Answers a request of someone who has been let in. */
export async function serveApi(
  _runtime: Runtime,
  _visitor: Visitor,
  _signal: AbortSignal,
  _request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  response.writeHead(404).end();
}
