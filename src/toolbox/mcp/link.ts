import { abortable, type Cancel, within } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import type { Host } from "../family.js";
import type { Tool, ToolResult } from "../tool.js";
import { configPath, type ServerSpec, warningName } from "./config.js";
import { Connection } from "./connection.js";
import { type Listing, omissionsOf, toolsOf } from "./tools.js";

const FIRST_WAIT_S = 8;
const RETRY_MS = 1000;
const RETRY_MS_MAX = 300_000;
/** A server that fails sooner than this after a start is not yet well, and its back-off goes on growing. */
const STEADY_MS = 60_000;
const RELIST_GAP_MS = 1000;

/** Keeps one server connected. Its tools stay listed while it is down, so that a call can say why it failed. */
export class Link {
  tools: Tool[] = [];
  /** Resolves when the first attempt has ended, or has been waited for long enough. */
  readonly ready: Promise<void>;
  #connection: Connection | undefined;
  #opening: Promise<Connection> | undefined;
  #listed = "";
  #retryMs = RETRY_MS;
  #cancelRetry: Cancel | undefined;
  #cancelRelist: Cancel | undefined;
  #isClosed = false;

  constructor(
    private readonly name: string,
    private readonly spec: ServerSpec,
    private readonly host: Host,
  ) {
    const attempt = this.#open().catch(() => "failed");
    this.ready = within(host.clock, FIRST_WAIT_S * 1000, attempt).then((end) => {
      if (!end) this.#warn(this.#connection?.explain(`it has not answered in ${FIRST_WAIT_S} s. Still waiting`));
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelRetry?.();
    await this.#connection?.close();
  }

  #warn(cause: string | undefined): void {
    const { name, host } = this;
    if (!this.#isClosed) host.warn(warningName(name), cause && `${configPath(host.folder)}: "${name}": ${cause}`);
  }

  #open(): Promise<Connection> {
    this.#opening ??= this.#attempt();
    return this.#opening;
  }

  async #attempt(): Promise<Connection> {
    const { clock } = this.host;
    this.#cancelRetry?.();
    const connection = new Connection(this.spec, this.host);
    this.#connection = connection;
    let openedMs = Number.POSITIVE_INFINITY;
    connection.ended.addEventListener("abort", () => {
      this.#opening = undefined;
      this.#cancelRelist?.();
      if (this.#isClosed) return;
      this.#warn(messageOf(connection.ended.reason));
      if (clock.uptimeMs() - openedMs > STEADY_MS) this.#retryMs = RETRY_MS;
      this.#cancelRetry = clock.after(this.#retryMs, () => this.#open().catch(() => {}));
      this.#retryMs = Math.min(this.#retryMs * 2, RETRY_MS_MAX);
    });
    let isInDoubt = false;
    const note = (): void => {
      isInDoubt = true;
    };
    // One list at a time with a pause after it, however often the server announces a change.
    const relist = async (): Promise<void> => {
      [isInDoubt, connection.onDoubt] = [false, note];
      const listing = await connection.list().catch(() => undefined);
      if (!listing || connection.ended.aborted) return;
      this.#take(listing);
      this.#cancelRelist = clock.after(RELIST_GAP_MS, follow);
    };
    const follow = (): void => {
      connection.onDoubt = relist;
      if (isInDoubt) void relist();
    };
    connection.onDoubt = note;
    this.#take(await connection.open());
    openedMs = clock.uptimeMs();
    follow();
    return connection;
  }

  #take(listing: Listing): void {
    this.#warn(omissionsOf(listing));
    const listed = JSON.stringify(listing.tools);
    if (listed !== this.#listed) this.tools = toolsOf(this.name, listing, (...call) => this.#call(...call));
    this.#listed = listed;
  }

  /** A call does not wait out the back-off, and is sent once at most. */
  async #call(tool: string, args: unknown, signal: AbortSignal): Promise<ToolResult> {
    let connection: Connection;
    try {
      if (this.#isClosed) throw new Error("it has been changed or removed.");
      connection = await abortable(this.#open(), signal);
      await connection.verify(signal);
      if (!this.#isClosed) connection = await abortable(this.#open(), signal);
      connection.ended.throwIfAborted();
    } catch (error) {
      return { outcome: "failed", text: `Nothing was sent to the MCP server ${this.name}: ${messageOf(error)}` };
    }
    return connection.call(tool, args, signal);
  }
}
