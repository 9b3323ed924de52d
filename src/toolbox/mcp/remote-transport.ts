import {
  type FetchLike,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { type Dispatcher, fetch, type RequestInit } from "undici";
import { type Clock, within } from "../../kernel/clock.js";
import { createDispatcher } from "../../kernel/net/http-client.js";
import type { RemoteSpec } from "./config.js";
import type { Meter } from "./meter.js";

const GOODBYE_MS = 500;

/** The SDK reads a body, or an event of a stream, whole and whatever its size. */
function meteredFetch(dispatcher: Dispatcher, meter: Meter): FetchLike {
  return async (url, init) => {
    const { body, status, statusText, headers } = await fetch(url, { ...(init as RequestInit), dispatcher });
    const isStream = status === 200 && headers.get("content-type")?.startsWith("text/event-stream");
    let messageBytes = 0;
    const metered = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        const events = isStream
          ? Buffer.from(chunk)
              .toString("latin1")
              .split(/\n\r?\n/).length - 1
          : 0;
        messageBytes += chunk.length;
        if (meter.admits(chunk.length, events, messageBytes)) controller.enqueue(chunk);
        else controller.terminate();
        if (events > 0) messageBytes = 0;
      },
    });
    return new Response(body?.pipeThrough(metered), { status, statusText, headers: [...headers] });
  };
}

/** The SDK goes on waiting for a reply whose stream has ended, unless the sending fails. */
class StreamingTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!("method" in message && message.method.startsWith("tools/"))) return super.send(message, options);
    return new Promise((_, reject) => {
      // A turn later, when a reply that did come has settled the request.
      const onRequestStreamEnd = (): void => void setImmediate(reject, new Error("its reply was cut off"));
      super.send(message, { ...options, onRequestStreamEnd }).catch(reject);
    });
  }
}

/** `hangUp` ends the session, so that the server can let go of it. */
export function remoteTransport(
  { url, headers, isSse }: RemoteSpec,
  { clock, meter, proxyUrl }: { clock: Clock; meter: Meter; proxyUrl: string },
): { transport: Transport; hangUp(): Promise<void> } {
  const dispatcher = createDispatcher(proxyUrl);
  const options = { requestInit: { headers }, fetch: meteredFetch(dispatcher, meter) };
  const transport = new (isSse ? SSEClientTransport : StreamingTransport)(new URL(url), options);
  async function hangUp(): Promise<void> {
    if ("terminateSession" in transport) await within(clock, GOODBYE_MS, transport.terminateSession()).catch(() => {});
    await transport.close();
    await dispatcher.destroy();
  }
  return { transport, hangUp };
}
