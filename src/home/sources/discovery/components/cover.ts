import * as z from "zod/mini";
import { isRecord, parseJson } from "../../../../kernel/json.js";
import type { Command, State } from "../../../device.js";
import { invalid } from "../announcement.js";
import { type Behaviour, levelStepOf, type Publication, present, publication, those, UNKNOWN } from "../behaviour.js";
import * as field from "../fields.js";
import { type Payload, wordIn } from "../payload.js";
import {
  levelAt,
  payloadOr,
  positionAt,
  RANGE_VARIABLES,
  rangeVariables,
  spanOf,
  travelFields,
  wordWithRange,
} from "./travel.js";

const schema = z.object({
  ...travelFields,
  payload_stop: payloadOr("STOP"),
  value_template: field.valueTemplate,
  state_stopped: field.textOr("stopped"),
  position_topic: field.optionalStateTopic,
  position_template: field.template("value", "value_json", ...RANGE_VARIABLES),
  set_position_topic: field.optionalCommandTopic,
  set_position_template: field.template("value", "position", ...RANGE_VARIABLES),
});

class Cover implements Behaviour {
  readonly traits: Behaviour["traits"];
  readonly readers: Behaviour["readers"];
  #level: number | undefined;
  #value: string | undefined;
  /** Whether it is open follows from its position, because it has not said which. */
  #followsPosition: boolean;
  #wasToldToStop = false;

  constructor(private readonly own: z.infer<typeof schema>) {
    const { command_topic: commands, state_topic: states, position_topic: positions } = own;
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
      levelStep: levelStepOf(spanOf(own)),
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
    const variables = { ...rangeVariables(own), position: BigInt(position) };
    return [publication(own.set_position_topic, own.set_position_template, positionAt(position, own), variables)];
  }

  #readPosition(payload: Payload): State | undefined {
    const word = wordWithRange(payload, this.own.position_template, this.own);
    const json = word.startsWith("{") ? parseJson(word) : undefined;
    const level = levelAt(isRecord(json) ? json.position : word, this.own);
    if (level === undefined) return undefined;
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
  if (present(own.command_topic, own.state_topic, own.position_topic, own.set_position_topic).length === 0) {
    invalid("it needs a command_topic, state_topic, position_topic or set_position_topic.");
  }
  return new Cover(own);
}
