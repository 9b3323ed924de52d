import { randomBytes } from "node:crypto";
import { join } from "node:path";
import * as z from "zod/mini";
import { makePrivate } from "../../kernel/config/secrets.js";
import { messageOf } from "../../kernel/errors.js";
import { StateFile } from "../../kernel/storage/state-file.js";
import { DeviceKey, KEY_BYTES } from "../identity.js";
import type { MeshParts } from "../parts.js";

const HUBS_MAX = 8;

const schema = z.object({
  seed: z.string().check(z.regex(/^[\da-f]{64}$/)),
  tokens: z.array(z.object({ hub: z.string(), token: z.string() })),
});
type Stored = z.infer<typeof schema>;

/** This node's key, and the token that each hub has issued to it. */
export class Credentials {
  readonly key: DeviceKey;
  readonly #file: StateFile<Stored>;
  /** The hub that has just turned down the token that it issued. */
  #doubter: string | undefined;

  constructor(private readonly parts: Pick<MeshParts, "config" | "folder" | "log" | "hide">) {
    const path = join(parts.folder, "node.json");
    const fresh: Stored = { seed: randomBytes(KEY_BYTES).toString("hex"), tokens: [] };
    this.#file = new StateFile(path, { version: 1, schema }, fresh, parts.log).load();
    const { seed, tokens } = this.#file.data;
    if (seed === fresh.seed) this.#save(fresh, "This node will have to be paired again at its next start.");
    else for (const warning of makePrivate(path)) parts.log.warn(warning);
    for (const secret of [seed, ...tokens.map(({ token }) => token)]) parts.hide(secret);
    this.key = new DeviceKey(Buffer.from(seed, "hex"));
  }

  tokenFor(hub: string): string {
    return (hub !== this.#doubter && this.#issuedBy(hub)) || this.parts.config.HUB_TOKEN;
  }

  /** Says whether there is another token to try. The two take turns, since either refusal could be a passing one. */
  refused(hub: string, token: string): boolean {
    const { HUB_TOKEN } = this.parts.config;
    this.#doubter = HUB_TOKEN && token !== HUB_TOKEN ? hub : undefined;
    return this.#doubter !== undefined;
  }

  accepted(hub: string, issued: string | undefined): void {
    const token = issued ?? (hub === this.#doubter ? undefined : this.#issuedBy(hub));
    this.#doubter = undefined;
    if (token === this.#issuedBy(hub)) return;
    if (token) this.parts.hide(token);
    const others = this.#file.data.tokens.filter((each) => each.hub !== hub).slice(1 - HUBS_MAX);
    const tokens = token ? [...others, { hub, token }] : others;
    this.#save({ ...this.#file.data, tokens }, "HUB_TOKEN is still needed to connect.");
  }

  #issuedBy(hub: string): string | undefined {
    return this.#file.data.tokens.find((each) => each.hub === hub)?.token;
  }

  #save(data: Stored, otherwise: string): void {
    try {
      this.#file.save(data);
    } catch (error) {
      this.parts.log.warn(`${messageOf(error)} ${otherwise}`);
    }
  }
}
