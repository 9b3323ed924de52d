import { join } from "node:path";
import * as z from "zod/mini";
import type { Cancel } from "../../../kernel/clock.js";
import { messageOf } from "../../../kernel/errors.js";
import { StateFile } from "../../../kernel/storage/state-file.js";
import { descriptionSchema } from "../../lent-devices.js";
import type { MeshParts } from "../../parts.js";
import { entrySchema } from "./tools.js";

const WAIT_MS_MIN = 250;
const WAIT_MS_MAX = 15 * 60_000;

const schema = z.array(z.object({ id: z.string(), devices: z.array(descriptionSchema), tools: z.array(entrySchema) }));
export type Stock = z.infer<typeof schema>;

/** Keeps what nodes have described, so that it is known while they are away. The more they change, the later it writes. */
export class Store {
  readonly #file: StateFile<Stock>;
  #waitMs = WAIT_MS_MIN;
  #savedAtMs = 0;
  #cancel: Cancel | undefined;

  constructor(
    private readonly parts: Pick<MeshParts, "clock" | "folder" | "log" | "warn">,
    private readonly current: () => Stock,
  ) {
    this.#file = new StateFile(join(parts.folder, "node-catalogue.json"), { version: 1, schema }, [], parts.log).load();
  }

  get stock(): Readonly<Stock> {
    return this.#file.data;
  }

  saveSoon(): void {
    if (this.#cancel) return;
    const { clock } = this.parts;
    if (clock.uptimeMs() - this.#savedAtMs > WAIT_MS_MAX) this.#waitMs = WAIT_MS_MIN;
    this.#cancel = clock.after(this.#waitMs, () => this.flush());
  }

  flush(): void {
    if (!this.#cancel) return;
    const { clock, warn } = this.parts;
    this.#cancel();
    this.#cancel = undefined;
    this.#savedAtMs = clock.uptimeMs();
    this.#waitMs = Math.min(2 * this.#waitMs, WAIT_MS_MAX);
    try {
      this.#file.save(this.current());
      warn("node catalogue", undefined);
    } catch (error) {
      warn("node catalogue", messageOf(error));
    }
  }
}
