import { randomBytes } from "node:crypto";
import * as z from "zod/mini";
import { isRecord, isTooDeep, parseJson } from "../../kernel/json.js";
import type { Call } from "../model.js";
import { BadReply } from "./faults.js";

const CALLS_MAX = 128;

export const callDeltaSchema = z.looseObject({
  index: z.nullish(z.number()),
  id: z.nullish(z.union([z.string(), z.number()])),
  function: z.nullish(z.object({ name: z.nullish(z.string()), arguments: z.optional(z.unknown()) })),
});

interface Draft {
  index: number | undefined;
  id: string;
  name: string;
  /** The arguments as JSON text. */
  text: string;
  /** What the provider attached to the call, such as a thought signature. */
  fields: Record<string, unknown>;
}

/**
 * Puts tool calls together from their deltas. Servers leave out the index, give every call index 0, leave out the
 * id, or repeat the id and name in every delta, so none of those can tell calls apart alone.
 */
export class CallDrafts {
  readonly #drafts: Draft[] = [];

  /** All that the model has written of its calls. */
  get text(): string {
    return this.#drafts.map(({ name, text }) => name + text).join("");
  }

  /** Returns whether the delta added anything. */
  add({ index, id, type: _type, function: body, ...fields }: z.infer<typeof callDeltaSchema>): boolean {
    const args = body?.arguments ?? "";
    const text = typeof args === "string" ? args : JSON.stringify(args);
    const piece: Draft = { index: index ?? undefined, id: String(id ?? ""), name: body?.name ?? "", text, fields };
    const draft = this.#continuedBy(piece);
    if (!draft) {
      if (this.#drafts.push(piece) > CALLS_MAX) throw new BadReply(`made more than ${CALLS_MAX} calls in one reply`);
      return true;
    }
    Object.assign(draft.fields, fields);
    if (repeats(piece, draft)) return false;
    draft.id ||= piece.id;
    if (piece.name !== draft.name) draft.name += piece.name;
    draft.text += text;
    return text !== "";
  }

  /** Each call with an id that is in neither `takenIds` nor this reply. A call that was cut off is left out. */
  finish(takenIds: Iterable<string>, truncated: boolean): (Call & Pick<Draft, "fields">)[] {
    const taken = new Set(takenIds);
    return this.#drafts
      .filter((draft) => (truncated ? isWhole(draft) : draft.name || draft.text))
      .map(({ id: given, name, text, fields }) => {
        // Nine letters and digits is the one form that every provider takes back.
        const id = given && !taken.has(given) ? given : randomBytes(5).toString("hex").slice(1);
        taken.add(id);
        return { id, name, args: argumentsIn(text), fields };
      });
  }

  #continuedBy(piece: Draft): Draft | undefined {
    const slot = this.#drafts.filter(({ index }) => (index ?? piece.index) === (piece.index ?? index));
    const draft = slot.findLast(({ id }) => id !== "" && id === piece.id) ?? slot.at(-1);
    if (!draft) return undefined;
    // A new id means a new call, except from servers that make one up for each piece of the arguments.
    if (piece.id && draft.id && piece.id !== draft.id) {
      return !piece.name && piece.text && !isWhole(draft) ? draft : undefined;
    }
    if (!piece.name || !draft.name || (draft.id && !piece.id) || repeats(piece, draft)) return draft;
    return piece.name !== draft.name || isWhole(draft) ? undefined : draft;
  }
}

function isWhole({ text }: Draft): boolean {
  return text.trimEnd().endsWith("}") && parseJson(text) !== undefined;
}

/** Some servers close a call by sending its head, or all of it, once more. */
function repeats(piece: Draft, draft: Draft): boolean {
  if (!piece.id || piece.id !== draft.id || piece.name !== draft.name) return false;
  return piece.text === "" || (piece.text === draft.text && isWhole(draft));
}

function argumentsIn(text: string): unknown {
  if (text.trim() === "") return {};
  const value = parseJson(text);
  return isRecord(value) && !isTooDeep(value) ? value : text;
}
