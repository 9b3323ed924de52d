import * as z from "zod/mini";
import { isRecord, parseJson } from "../../../../kernel/json.js";
import type { Command, State } from "../../../device.js";
import { readFloat, roundHalfEven, type Variables } from "../../template/index.js";
import { invalid } from "../announcement.js";
import { type Behaviour, levelStepOf, type Publication, present, those, UNKNOWN } from "../behaviour.js";
import * as field from "../fields.js";
import { type Payload, wordIn } from "../payload.js";

const RANGE_VARIABLES = ["position_open", "position_closed"];
const position = field.integer(-1e9, 1e9);
/** Null says that the cover does not take the command. */
const payloadOr = (fallback: string): z.ZodMiniType<string | null> => z.nullable(field.textOr(fallback));

const schema = z.object({
  command_topic: field.optionalCommandTopic,
  payload_open: payloadOr("OPEN"),
  payload_close: payloadOr("CLOSE"),
  payload_stop: payloadOr("STOP"),
  state_topic: field.optionalStateTopic,
  value_template: field.valueTemplate,
  state_open: field.textOr("open"),
  state_opening: field.textOr("opening"),
  state_closed: field.textOr("closed"),
  state_closing: field.textOr("closing"),
  state_stopped: field.textOr("stopped"),
  position_topic: field.optionalStateTopic,
  position_template: field.template("value", "value_json", ...RANGE_VARIABLES),
  set_position_topic: field.optionalCommandTopic,
  set_position_template: field.template("value", "position", ...RANGE_VARIABLES),
  position_open: z._default(position, 100),
  position_closed: z._default(position, 0),
  device_class: field.keyword,
});

class Cover implements Behaviour {
  readonly traits: Behaviour["traits"];
  readonly readers: Behaviour["readers"];
  /** Negative for a cover that counts from open to closed. */
  readonly #span: number;
  #level: number | undefined;
  #value: string | undefined;
  /** Whether it is open follows from its position, because it has not said which. */
  #followsPosition: boolean;
  #wasToldToStop = false;

  constructor(private readonly own: z.infer<typeof schema>) {
    const { command_topic: commands, state_topic: states, position_topic: positions } = own;
    this.#span = own.position_open - own.position_closed;
    this.#followsPosition = !states;
    this.traits = {
      kind: "cover",
      verbs: those({
        open: commands && own.payload_open !== null,
        close: commands && own.payload_close !== null,
        stop: commands && own.payload_stop !== null,
        set: own.set_position_topic,
      }),
      reports: those({ value: states ?? positions, level: positions }),
      deviceClass: own.device_class ?? undefined,
      levelStep: levelStepOf(Math.abs(this.#span)),
      commandTopics: present(commands, own.set_position_topic),
    };
    this.readers = [
      { topic: positions, read: (payload) => this.#readPosition(payload) },
      { topic: states, read: (payload) => this.#readState(payload) },
    ];
  }

  encode({ verb, value: percent = 0 }: Command): Publication[] {
    const { own } = this;
    this.#wasToldToStop = verb === "stop";
    if (verb !== "set") {
      const payload = verb === "open" ? own.payload_open : verb === "close" ? own.payload_close : own.payload_stop;
      return [[own.command_topic ?? "", payload ?? ""]];
    }
    const position = Math.round(percent);
    const value = BigInt(roundHalfEven((position * this.#span) / 100 + own.position_closed));
    const payload = own.set_position_template?.({ ...this.#range(), value, position: BigInt(position) });
    return [[own.set_position_topic ?? "", payload ?? String(value)]];
  }

  #range(): Variables {
    return { position_open: BigInt(this.own.position_open), position_closed: BigInt(this.own.position_closed) };
  }

  #readPosition(payload: Payload): State | undefined {
    const template = this.own.position_template;
    const word = wordIn(payload, template && ((message) => template({ ...message, ...this.#range() })));
    const json = word.startsWith("{") ? parseJson(word) : undefined;
    const given = isRecord(json) ? json.position : word;
    const raw = typeof given === "string" ? readFloat(given) : given;
    if (typeof raw !== "number" || !Number.isFinite(raw)) return undefined;
    const level = Math.max(0, Math.min(100, Math.floor(((raw - this.own.position_closed) * 100) / this.#span)));
    this.#level = level;
    return this.#followsPosition ? { level, value: this.#atRest() } : { level };
  }

  #readState(payload: Payload): State | undefined {
    const { own } = this;
    const word = wordIn(payload, own.value_template);
    const words = [own.state_stopped, own.state_opening, own.state_closing, own.state_open, own.state_closed, UNKNOWN];
    const index = word === "" ? -1 : words.indexOf(word);
    if (index < 0) return undefined;
    this.#followsPosition = index === 0;
    this.#value = [this.#atRest(), "opening", "closing", "open", "closed"][index];
    // It may say once more that it is closing before the command to stop reaches it.
    this.#wasToldToStop &&= this.#value === "closing";
    return { value: this.#value };
  }

  /** In this format, a cover with no position that stops while closing has closed. Not if Mote halted it, though. */
  #atRest(): string {
    if (this.own.position_topic) return this.#level === 0 ? "closed" : "open";
    if (this.#value === "closing" && !this.#wasToldToStop) return "closed";
    if (this.#value === "closing" || this.#value === "stopped") return "stopped";
    return this.#value === "closed" ? "closed" : "open";
  }
}

export function coverOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  if (own.position_open === own.position_closed) invalid("position_open and position_closed must differ.");
  if (present(own.command_topic, own.state_topic, own.position_topic, own.set_position_topic).length === 0) {
    invalid("it needs a command_topic, state_topic, position_topic or set_position_topic.");
  }
  return new Cover(own);
}
