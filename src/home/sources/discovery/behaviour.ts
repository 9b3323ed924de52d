import type { Command, DeviceSpec, State } from "../../device.js";
import { print, type Template, type Value, type Variables } from "../template/index.js";
import { type Payload, wordIn } from "./payload.js";

export type Publication = [topic: string, payload: string];

export interface Reader {
  /** Absent when the device does not report this. */
  topic: string | undefined;
  /** What the message changes, if anything. Throws if it cannot be read. */
  read(payload: Payload): State | undefined;
}

/** What one entity's settings mean: all that differs between components. It does no I/O. */
export interface Behaviour {
  traits: Pick<
    DeviceSpec,
    "kind" | "verbs" | "reports" | "deviceClass" | "unit" | "levelStep" | "range" | "modes" | "commandTopics"
  >;
  /** Those on one topic run in this order. */
  readers: Reader[];
  /** The messages for a command whose verb it takes, in order. */
  encode?(command: Command): Publication[];
  /** It is unavailable when it has been silent for this long. */
  expireAfterS?: number;
  /** It reports only `on`, which lasts this long. */
  offDelayS?: number;
}

/** The word with which any device says that it does not know its state. */
export const UNKNOWN = "None";

/** Reads a state that is one of a few words. Where two states share a word, the first wins. */
export function wordReader(
  topic: string | undefined,
  template: Template | undefined,
  words: [word: string, value: string | undefined][],
): Reader {
  return {
    topic,
    read(payload) {
      const word = wordIn(payload, template);
      const found = words.find(([known]) => known === word);
      return found && { value: found[1] };
    },
  };
}

export function powerReader(
  topic: string | undefined,
  template: Template | undefined,
  words: { payload_on: string; payload_off: string },
): Reader {
  return wordReader(topic, template, [
    [words.payload_on, "on"],
    [words.payload_off, "off"],
    [UNKNOWN, undefined],
  ]);
}

/** `value`, or what a command template makes of it. A verb is offered only when its topic is there. */
export function publication(
  topic: string | undefined,
  template: Template | undefined,
  value: Value,
  variables?: Variables,
): Publication {
  return [topic ?? "", template?.({ value, ...variables }) ?? print(value)];
}

/** The keys of `conditions` that hold. */
export function those<T extends string>(conditions: Record<T, unknown>): T[] {
  return (Object.keys(conditions) as T[]).filter((key) => conditions[key]);
}

export function present(...topics: (string | undefined)[]): string[] {
  return [...new Set(topics)].filter((topic) => topic !== undefined);
}

/** How coarse a range of `steps` is, in points of 100, with room for rounding on the way there and back. */
export function levelStepOf(steps: number): number | undefined {
  return steps >= 100 ? undefined : Math.ceil(100 / steps) + Number(100 % steps !== 0);
}
