/** What a node says of itself is data: these make it fit to be referred to. */
import { MoteError } from "../../kernel/errors.js";
import { listOf } from "../../kernel/text.js";
import { plain } from "../protocol.js";

const NAME_CHARS_MAX = 24;
export const ID_PREFIX_CHARS_MIN = 4;

/** A member's name, made of any text. `suffix` survives the cut. */
export function slug(text: string, suffix = ""): string {
  const letters = text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "");
  const words = letters.match(/[a-z0-9]+/g)?.join("-") ?? "";
  const name = /^[a-z]/.test(words) ? words : `node-${words}`;
  return name.slice(0, NAME_CHARS_MAX - suffix.length).replace(/-$/, "") + suffix;
}

interface Named {
  id: string;
  name: string;
  requestId?: string;
}

/** The one that the owner means by a name, an id or the start of an id. Doubt is an error, since nodes choose their names. */
export function pick<T extends Named>(all: readonly T[], ref: string): T | undefined {
  const text = ref.trim().toLowerCase();
  const isStartOf = (id = ""): boolean => text.length >= ID_PREFIX_CHARS_MIN && id.toLowerCase().startsWith(text);
  const readings = [
    all.filter(({ id, requestId }) => id === ref || requestId === ref),
    all.filter(({ id, name, requestId }) => name === text || isStartOf(id) || isStartOf(requestId)),
    all.filter(({ id }) => id === `openvela:${ref}`),
  ];
  const found = readings.find(({ length }) => length > 0) ?? [];
  if (found.length < 2) return found[0];
  const choices = found.slice(0, 5).map(({ id, name, requestId }) => `${name} (${requestId ?? id})`);
  throw new MoteError("usage", `"${plain(ref)}" could be ${listOf(choices, "or")}. Give the id in brackets.`);
}
