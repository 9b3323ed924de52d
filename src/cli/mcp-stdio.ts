import { once } from "node:events";
import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Method, Params, Result } from "../control/methods.js";
import { abortable, sleep, systemClock, within } from "../kernel/clock.js";
import type { ConfigInputs } from "../kernel/config/layers.js";
import type { Desk } from "../toolbox/mcp/desk.js";
import { createServer, Visit } from "../toolbox/mcp/server.js";
import { askOwner, withClient } from "./client.js";
import { remark, stopSignal } from "./command.js";

const RESTART_WAIT_MS = 5000;
const RESTART_POLL_MS = 200;
/** For the requests that came just before the end of the input, as those of a shell pipe do. */
const LAST_ANSWERS_MS = 3000;
const LINE_BYTES_MAX = 4 * 1024 * 1024;

/** Reaches whichever process owns the data folder, by a connection for each request. */
class OwnerDesk implements Desk {
  readonly #pending = new Set<Promise<unknown>>();
  readonly #closed = new AbortController();
  #holding: Promise<unknown> | undefined;
  #hasMetService = false;

  constructor(private readonly inputs: ConfigInputs) {}

  list: Desk["list"] = (signal) => this.#track(this.#request("mcpList", {}, signal));
  call: Desk["call"] = (order, signal) => this.#track(this.#request("mcpCall", order, signal));

  /**
   * With no owner, this process becomes one and stays so. But not once it has met a service, which could then never
   * start again: it waits for that, and otherwise each request gets a runtime that lasts just as long.
   */
  async findOwner(): Promise<void> {
    for (let waitedMs = 0; waitedMs < RESTART_WAIT_MS; waitedMs += RESTART_POLL_MS) {
      const status = await askOwner(this.inputs.folder, "status").catch(() => undefined);
      this.#hasMetService ||= status?.isService ?? false;
      if (status) return;
      if (!this.#hasMetService) return this.#hold();
      await sleep(systemClock, RESTART_POLL_MS, this.#closed.signal);
    }
  }

  async answered(): Promise<void> {
    await nextTurn();
    await Promise.allSettled(this.#pending);
    await nextTurn();
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.allSettled([this.#holding, ...this.#pending]);
  }

  #hold(): Promise<void> {
    const { signal } = this.#closed;
    return new Promise((started, failed) => {
      const holding = withClient(this.inputs, async (client) => {
        client.close();
        started();
        if (!signal.aborted) await once(signal, "abort");
      });
      this.#holding = Promise.all([this.#holding, holding.catch(failed)]);
    });
  }

  async #request<M extends Method>(method: M, params: Params<M>, signal: AbortSignal): Promise<Result<M>> {
    await this.findOwner();
    // An abort closes the connection, and that cancels the call.
    return withClient(this.inputs, async (client) => {
      signal.throwIfAborted();
      return abortable(client.request(method, params), signal);
    });
  }

  #track<T>(request: Promise<T>): Promise<T> {
    this.#pending.add(request);
    return request.finally(() => this.#pending.delete(request));
  }
}

/** Serves MCP on stdin and stdout, until the input ends or a signal comes. */
export async function serveOnStdio(inputs: ConfigInputs): Promise<void> {
  const stop = stopSignal();
  const desk = new OwnerDesk(inputs);
  const visit = new Visit();
  // A trusted plug-in may log, and stdout is the protocol's.
  globalThis.console = new console.Console(process.stderr);
  await desk.findOwner();
  if (process.stdin.isTTY) remark("Serving MCP on stdin and stdout. Ctrl-D ends it. See also: mote mcp --help");
  // The SDK drops its open requests when its input ends, so it is not shown the end.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: LINE_BYTES_MAX });
  const server = serveStdio(() => createServer(desk, visit), { transport });
  const broken = new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => resolve(onclose?.());
  });
  const ended = finished(process.stdin).then(() => within(systemClock, LAST_ANSWERS_MS, desk.answered()));
  await abortable(Promise.race([ended, broken]), stop).catch(() => {});
  process.stdin.destroy();
  await server.close();
  await desk.close();
}
