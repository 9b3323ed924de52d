import { setMaxListeners } from "node:events";
import {
  type Channel,
  type ChannelContext,
  chatServers,
  MoteError,
  messageOf,
  STARTING,
  sleep,
  within,
} from "../../src/api/index.js";
import type { Adapter, App, AppParts, Listener } from "./app.js";
import { Desk } from "./desk.js";
import { Ledger } from "./ledger.js";
import { Outbox } from "./outbox.js";
import { backOffMs, faultOf, Retries } from "./pacing.js";

/** A connection that has lasted this long starts the back-off afresh. */
const STEADY_MS = 60_000;
const BAD_TOKEN_WAIT_MS = 5 * 60_000;
const POLL_GAP_MS = 200;
/** For the last replies, when Mote stops. */
const FAREWELL_MS = 1500;

async function open(adapter: Adapter, context: ChannelContext): Promise<{ parts: AppParts; app: App }> {
  const { web, clock, folder, transcribe, pairing } = context;
  if (!(web && clock && folder && transcribe && pairing)) throw new MoteError("usage", "A chat app needs a runtime.");
  const parts = { ...context, web, clock, folder, transcribe, paired: await pairing() };
  return { parts, app: adapter.open(parts, await chatServers()) };
}

class Link {
  readonly #stopping = new AbortController();
  readonly #retries: Retries;
  readonly #outbox: Outbox;
  readonly #ledger: Ledger;
  readonly #desk: Desk;
  readonly #running: Promise<void>;
  #connection = new AbortController();
  #isUp = false;
  #isLeaving = false;

  constructor(
    { name }: Adapter,
    private readonly app: App,
    private readonly parts: AppParts,
  ) {
    const { signal } = this.#stopping;
    // Each chat may be waiting on it.
    setMaxListeners(0, signal);
    const ledger = new Ledger(name, parts);
    const ticketOf = (chat: string): string | undefined => ledger.tickets.get(chat);
    this.#ledger = ledger;
    this.#retries = new Retries(parts.clock);
    this.#outbox = new Outbox({ ...parts, app, signal, ticketOf, retries: this.#retries });
    this.#desk = new Desk({ ...parts, name, app, signal, ledger, outbox: this.#outbox });
    parts.inbox.onNotice(async ({ content }, to) => this.#isUp && this.#desk.tell(to, content, { isKept: true }));
    const unlisten = parts.paired.onRevoke(({ app, id }) => app === name && this.#desk.dismiss(id));
    const unwatch = parts.onNetwork?.((isUp) => isUp && this.#startOver());
    parts.status.down(STARTING);
    this.#running = this.#stayConnected()
      .catch(() => {})
      .finally(unlisten)
      .finally(unwatch);
  }

  async stop(): Promise<void> {
    this.#isLeaving = true;
    await within(this.parts.clock, FAREWELL_MS, this.#outbox.idle());
    this.#stopping.abort();
    this.#connection.abort();
    await this.#running;
  }

  /** A connection from before an outage may be dead, and would take minutes to show it. */
  #startOver(): void {
    this.#connection.abort();
    this.#retries.cutShort();
  }

  /** Rejects when it is stopped. */
  async #stayConnected(): Promise<never> {
    const { clock, status } = this.parts;
    const { signal } = this.#stopping;
    for (let failures = 0; ; failures++) {
      const startMs = clock.uptimeMs();
      const closed = new MoteError("unavailable", `${this.app.server.title} closed the connection. Trying again.`);
      this.#connection = new AbortController();
      const fault = await this.app.listen(this.#listener()).then(() => closed, faultOf);
      signal.throwIfAborted();
      if (this.#connection.signal.aborted) continue;
      this.#isUp = false;
      status.down(fault.message);
      if (clock.uptimeMs() - startMs > STEADY_MS) failures = 0;
      await this.#retries.wait(fault, fault.code === "setting" ? BAD_TOKEN_WAIT_MS : backOffMs(failures), signal);
      signal.throwIfAborted();
    }
  }

  #listener(): Listener {
    const { clock, status, log } = this.parts;
    const { signal } = this.#connection;
    setMaxListeners(0, signal);
    const ledger = this.#ledger;
    return {
      signal,
      up: (detail) => {
        if (!this.#isUp) this.#retries.cutShort();
        this.#isUp = true;
        status.up(detail);
      },
      hear: (message) => {
        // Unacknowledged, it comes again after the restart.
        if (this.#isLeaving) throw new MoteError("cancelled", "Mote is stopping.");
        try {
          this.#desk.hear(message);
        } catch (error) {
          log.warn(`${this.app.server.title}: a message was lost: ${messageOf(error)}`);
        }
      },
      async poll(step) {
        for (;;) await Promise.all([step(), sleep(clock, POLL_GAP_MS, signal)]);
      },
      get cursor() {
        return ledger.cursor;
      },
      set cursor(value) {
        ledger.cursor = value;
      },
    };
  }
}

export interface AppChannel extends Channel {
  /** For `mote doctor` when no service runs: tries the credentials, and takes no message. */
  probe(context: ChannelContext): Promise<void>;
}

export function appChannel(adapter: Adapter): AppChannel {
  const offerExamination = ({ status, paired }: AppParts): void =>
    status.onExamine?.(async () => paired.problems(adapter.name).map((detail) => ({ result: "warn", detail })));
  return {
    name: adapter.name,
    async start(context) {
      const { parts, app } = await open(adapter, context);
      offerExamination(parts);
      return new Link(adapter, app, parts);
    },
    async probe(context) {
      const { parts, app } = await open(adapter, context);
      offerExamination(parts);
      await app.check(new AbortController().signal).then(
        () => parts.status.up("It accepts the credentials. Messages are taken while mote run is running."),
        (error) => parts.status.down(faultOf(error).message),
      );
    },
  };
}
