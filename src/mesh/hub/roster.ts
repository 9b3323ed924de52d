import { join } from "node:path";
import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { StateFile } from "../../kernel/storage/state-file.js";
import type { Member, MeshParts } from "../parts.js";
import { DIALECTS, plain } from "../protocol.js";
import { ID_PREFIX_CHARS_MIN, slug } from "./names.js";

const entrySchema = z.object({
  id: z.string(),
  name: z.string().check(z.regex(/^[a-z][a-z0-9-]{0,23}$/)),
  dialect: z.enum(DIALECTS),
  area: z.optional(z.string()),
  /** Of the token that an unsigned node paired with, which is all that it has for a proof. */
  tokenHash: z.optional(z.string()),
});
type Entry = z.infer<typeof entrySchema>;

export interface Naming {
  name?: string;
  area?: string;
}

export const memberOf = ({ tokenHash: _, ...member }: Entry): Member => member;

/** The paired nodes. Only the owner's word, an approval or a code, leads to a write. */
export class Roster {
  readonly #file: StateFile<Entry[]>;

  constructor(private readonly parts: Pick<MeshParts, "config" | "folder" | "log">) {
    const format = { version: 1, schema: z.array(entrySchema) };
    this.#file = new StateFile<Entry[]>(join(parts.folder, "nodes.json"), format, [], parts.log).load();
  }

  members(): Member[] {
    return this.#file.data.map(memberOf);
  }

  get(id: string): Entry | undefined {
    return this.#file.data.find((entry) => entry.id === id);
  }

  add({ id, name: wish, dialect, tokenHash }: Entry, naming: Naming = {}): Member {
    const entries = this.#file.data;
    if (entries.length >= this.parts.config.HUB_NODES_MAX) {
      throw new MoteError("refused", `The hub has ${entries.length} nodes. Revoke one, or raise HUB_NODES_MAX.`);
    }
    let name = slug(naming.name || wish);
    if (naming.name && this.#isTaken(name)) throw new MoteError("usage", `The name ${name} is taken. Choose another.`);
    for (let n = 2; this.#isTaken(name); n++) name = slug(wish, `-${n}`);
    const area = plain(naming.area ?? "");
    const entry = { id, name, dialect, ...(area && { area }), tokenHash };
    this.#file.save([...entries, entry]);
    this.parts.log.info(`hub: paired ${name} (${id}).`);
    return memberOf(entry);
  }

  remove({ id, name }: Member): void {
    this.#file.save(this.#file.data.filter((entry) => entry.id !== id));
    this.parts.log.info(`hub: revoked ${name} (${id}).`);
  }

  /** Nor may a name be the start of an id, which would leave the owner's commands in doubt. */
  #isTaken(name: string): boolean {
    const mayPose = name.length >= ID_PREFIX_CHARS_MIN;
    return this.#file.data.some((entry) => entry.name === name || (mayPose && entry.id.startsWith(name)));
  }
}
