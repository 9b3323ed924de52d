import * as z from "zod/mini";
import { messageOf } from "../../../kernel/errors.js";
import { isFilter, isTopic } from "../../../kernel/net/topics.js";
import { clip } from "../../../kernel/text.js";
import { explainIssues } from "../../../kernel/zod.js";
import { compile, readFloat, type Template } from "../template/index.js";
import { invalid } from "./announcement.js";
import type { Settings } from "./shorthand.js";

type Schema<T> = z.ZodMiniType<T>;

const PAYLOAD_CHARS_MAX = 1024;
const LABEL_CHARS_MAX = 80;

/** The settings that `schema` names, and no others. Throws the reason for skipping the entity. */
export function read<T>(schema: Schema<T>, settings: unknown): T {
  const parsed = z.safeParse(schema, settings);
  return parsed.success ? parsed.data : invalid(`${explainIssues(parsed.error)}.`);
}

/** Like `read`, for one setting whose key is not known until now. */
export function readOne<T>(schema: Schema<T>, settings: Settings, key: string): T {
  const parsed = z.safeParse(schema, settings[key]);
  return parsed.success ? parsed.data : invalid(`${key}: ${parsed.error.issues[0]?.message}.`);
}

/** Text, a number or a boolean, as Python prints it, put through `convert`. What that throws is the issue. */
function scalar<T>(convert: (text: string) => T): Schema<T> {
  const raw = z.union([z.string(), z.number(), z.boolean()], {
    error: ({ input }) => (input === undefined ? "is missing" : "must be text or a number"),
  });
  return z.pipe(
    raw,
    z.transform((input, { issues }) => {
      try {
        return convert(input === true ? "True" : input === false ? "False" : String(input));
      } catch (error) {
        issues.push({ code: "custom", input, message: messageOf(error) });
        return z.NEVER;
      }
    }),
  );
}

/** One short line. It is a copy, because a slice would keep the whole of a long original alive. */
export function oneLine(text: string, charsMax = LABEL_CHARS_MAX): string {
  const head = text.trim().slice(0, 4 * charsMax);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
  const line = head.replace(/[\s\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]+/g, " ").trim();
  return Buffer.from(clip(line, charsMax)).toString();
}

export const text = scalar((value) =>
  value.length <= PAYLOAD_CHARS_MAX ? value : invalid(`is longer than ${PAYLOAD_CHARS_MAX} characters`),
);
export const optionalText = z.optional(text);
export const textOr = (fallback: string): Schema<string> => z._default(text, fallback);

export const power = { payload_on: textOr("ON"), payload_off: textOr("OFF") };

/** Words for people. Null and blank mean none. */
export const label = z.nullish(scalar((value) => oneLine(value) || null));
export const keyword = z.nullish(scalar((value) => oneLine(value).toLowerCase() || null));

export const flag = scalar((value) => !/^(0|false|no|off|disable)$/i.test(value.trim()));

export function integer(min: number, max: number): Schema<number> {
  return scalar((value) => {
    const number = Math.trunc(Number(value.trim() || Number.NaN));
    return number >= min && number <= max ? number : invalid(`must be a number from ${min} to ${max}`);
  });
}

export const decimal = scalar((value) =>
  Number.isFinite(readFloat(value)) ? Number(value) : invalid("must be a number"),
);

/** Up to the longest wait that a timer can hold. */
export const seconds = z.optional(integer(0, 2_000_000));

export const commandTopic = scalar((value) =>
  isTopic(value) ? value : invalid("must be a topic with no wildcard or control character"),
);
export const optionalCommandTopic = z.optional(commandTopic);

export const stateTopic = scalar((value) => (isFilter(value) ? value : invalid("must be a valid topic filter")));
export const optionalStateTopic = z.optional(stateTopic);

/** A template that may read `variables`. */
export function template(...variables: string[]): z.ZodMiniOptional<Schema<Template>> {
  return z.optional(scalar((source) => compile(source, variables)));
}
export const valueTemplate = template("value", "value_json");

/** A list, where one item may stand for itself. */
export function listOf<T>(item: Schema<T>, itemsMax: number): z.ZodMiniOptional<Schema<T[]>> {
  const wrap = z.transform((input: unknown) => (Array.isArray(input) ? input : [input ?? []].flat()));
  const short = z.custom<unknown[]>((list) => Array.isArray(list) && list.length <= itemsMax, {
    error: `has more than ${itemsMax} items`,
  });
  return z.optional(z.pipe(z.pipe(wrap, short), z.array(item)));
}
