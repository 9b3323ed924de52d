import * as z from "zod/mini";
import type { Template } from "../template/index.js";
import * as field from "./fields.js";
import { type Payload, wordIn } from "./payload.js";

const SOURCES_MAX = 8;

const words = { payload_available: field.textOr("online"), payload_not_available: field.textOr("offline") };

const schema = z.object({
  ...words,
  availability_topic: field.optionalStateTopic,
  availability_template: field.valueTemplate,
  availability: field.listOf(
    z.object({ ...words, topic: field.stateTopic, value_template: field.valueTemplate }),
    SOURCES_MAX,
  ),
  availability_mode: z._default(z.enum(["latest", "all", "any"]), "latest"),
});

interface Source {
  topic: string;
  value_template?: Template;
  payload_available: string;
  payload_not_available: string;
  isOnline?: boolean;
}

/** Whether an entity is online. One that names a topic for this is offline until it says otherwise. */
export class Availability {
  readonly sources: Source[];
  readonly #mode: z.infer<typeof schema>["availability_mode"];
  #latest: Source | undefined;

  constructor(settings: unknown) {
    const own = field.read(schema, settings);
    const { availability_topic: topic, availability_template, payload_available, payload_not_available } = own;
    const single = topic
      ? [{ topic, value_template: availability_template, payload_available, payload_not_available }]
      : [];
    this.sources = [...single, ...(own.availability ?? [])];
    this.#mode = own.availability_mode;
  }

  get isOnline(): boolean {
    if (this.sources.length === 0) return true;
    if (this.#mode === "latest") return this.#latest?.isOnline ?? false;
    return this.sources[this.#mode === "all" ? "every" : "some"](({ isOnline }) => isOnline);
  }

  read(source: Source, payload: Payload): void {
    const word = wordIn(payload, source.value_template);
    if (word !== source.payload_available && word !== source.payload_not_available) return;
    source.isOnline = word === source.payload_available;
    this.#latest = source;
  }

  /** Takes over what is known, because a device may not retain it and so may never repeat it. */
  inherit(before: Availability): void {
    for (const source of this.sources) {
      const same = before.sources.find(({ topic }) => topic === source.topic);
      source.isOnline = same?.isOnline;
      if (same && same === before.#latest) this.#latest = source;
    }
  }
}
