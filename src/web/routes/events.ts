import { once } from "node:events";
import type { Cancel } from "../../kernel/clock.js";
import { callerOf, type Exchange, type Route, route } from "../route.js";
import { chatIdsOf } from "./chat.js";
import { viewsOf } from "./devices.js";
import { isTheirs } from "./listings.js";
import type { Events } from "./schemas.js";
import { feeds, inboxOf } from "./turn.js";
import { EVENT_STREAM, EventStream } from "./wire.js";

const STREAMS_MAX = 16;
const FLUSH_MS = 200;
const DEVICES_PER_FLUSH = 20;

/** What has changed since the last flush. Only the latest word on each thing is sent, and only as fast as it is read. */
class Changes {
  readonly #devices = new Set<string>();
  readonly #others = new Map<string, () => void>();
  #cancel: Cancel | undefined;

  constructor(
    private readonly exchange: Exchange<unknown>,
    private readonly stream: EventStream,
  ) {}

  device(id: string): void {
    this.#devices.add(id);
    this.#flushSoon();
  }

  other<Name extends keyof Events>(name: Name, data: () => Events[Name], id = ""): void {
    this.#others.set(name + id, () => this.stream.send(data(), name));
    this.#flushSoon();
  }

  removed(id: string): void {
    this.#devices.delete(id);
    this.other("devices", () => ({}));
  }

  stop(): void {
    this.#cancel?.();
  }

  #flushSoon(): void {
    this.#cancel ??= this.exchange.runtime.parts.clock.after(FLUSH_MS, () => {
      this.#cancel = undefined;
      if (!this.stream.isBehind) this.#flush();
      if (this.#devices.size + this.#others.size > 0) this.#flushSoon();
    });
  }

  #flush(): void {
    const { home } = this.exchange.runtime;
    for (const send of this.#others.values()) send();
    this.#others.clear();
    // A lamp must not wait behind a thousand readings.
    const rank = (id: string): number => Number(home.get(id)?.kind === "sensor");
    const due = [...this.#devices].sort((a, b) => rank(a) - rank(b)).slice(0, DEVICES_PER_FLUSH);
    for (const id of due) this.#devices.delete(id);
    const devices = due.flatMap((id) => home.get(id) ?? []);
    for (const view of viewsOf(this.exchange, devices)) this.stream.send(view, "device");
  }
}

function join<T>(set: Set<T>, member: NoInfer<T>): Cancel {
  set.add(member);
  return () => set.delete(member);
}

async function follow(exchange: Exchange<unknown>): Promise<void> {
  const { runtime, visitor, signal, response } = exchange;
  const { home, tracer, agenda, parts } = runtime;
  const { sender, role } = visitor;
  const stream = new EventStream(exchange);
  const changes = new Changes(exchange, stream);
  const [device, list] = [changes.device.bind(changes), (): void => changes.other("devices", () => ({}))];
  const stops = [
    join(feeds, { runtime, sender, stream }),
    home.observe({
      reported: device,
      availability: device,
      described: list,
      rearranged: list,
      removed: changes.removed.bind(changes),
    }),
    join(
      agenda.taskListeners,
      (task, tasks) => isTheirs(task, visitor) && changes.other("task", () => tasks.view(task), task.id),
    ),
  ];
  if (role === "owner") {
    stops.push(join(tracer.listeners, (turn) => stream.isBehind || stream.send(turn, "turn")));
    stops.push(join(parts.journal.listeners, (id, outcome) => changes.other("journal", () => ({ id, outcome }))));
  }
  try {
    receiveNotices(exchange);
    await once(response, "close", { signal });
  } finally {
    for (const stop of stops) stop();
    changes.stop();
  }
}

/** Those kept for a chat that has been deleted come with the outbox's next retry. */
function receiveNotices({ runtime, visitor }: Exchange<unknown>): void {
  const inbox = inboxOf(runtime);
  for (const chat of new Set([callerOf(visitor).chat, ...chatIdsOf(runtime, visitor)])) {
    inbox.reachable({ sender: visitor.sender, chat });
  }
}

export const EVENT_ROUTES: Route[] = [
  route("GET /api/events", "guest", "Events: device, devices, notice, task, and for an owner, turn and journal", {
    produces: EVENT_STREAM,
    atOnceMax: STREAMS_MAX,
    run: follow,
  }),
];
