import type { Config } from "../kernel/config/symbols.gen.js";
import { Budget } from "./budget.js";
import { Ledger } from "./ledger.js";
import type { Model, Models } from "./model.js";
import type { RemoteModelOptions } from "./remote/remote-model.js";
import { type Slot, slotsOf, visionSlot } from "./remote/slots.js";
import { describeBackends, describeSpending } from "./reports.js";
import { Router, type RouterOptions } from "./router.js";
import { type Sighting, see } from "./vision.js";

/** The router together with its remote models and their account. */
export class Routing {
  readonly #ledger: Ledger;
  readonly #budget: Budget;
  readonly #router: Router;
  readonly #remotes = new Map<string, Model>();

  constructor(
    private readonly options: RemoteModelOptions & Pick<RouterOptions, "network"> & { folder: string },
    local: () => Promise<Model>,
  ) {
    this.#ledger = new Ledger(options);
    this.#budget = new Budget(options.config, this.#ledger);
    const remote = ({ prefix }: Slot): Promise<Model> =>
      this.#remote(prefix, (config) => slotsOf(config).find((slot) => slot.prefix === prefix));
    this.#router = new Router({ ...options, ledger: this.#ledger, budget: this.#budget, backends: { local, remote } });
  }

  readonly complete: Models["complete"] = (build, options) => this.#router.complete(build, options);

  get used(): Ledger["sinceStart"] {
    return this.#ledger.sinceStart;
  }

  see(sighting: Sighting): Promise<string> {
    return see(this.options.config, () => this.#remote("VISION", visionSlot), sighting);
  }

  describe(): string {
    const { config, redact } = this.options;
    return redact(describeBackends(config, this.#budget, (name) => this.#router.healthOf(name)));
  }

  spending(): string {
    return describeSpending(this.options.config, this.#ledger);
  }

  reset(): void {
    this.#router.reset();
  }

  async close(): Promise<void> {
    this.#ledger.close();
    await Promise.all([...this.#remotes.values()].map((model) => model.close()));
  }

  async #remote(prefix: Slot["prefix"], find: (config: Config) => Slot | undefined): Promise<Model> {
    const { RemoteModel } = await import("./remote/remote-model.js");
    const model = this.#remotes.get(prefix) ?? new RemoteModel(this.options, find, this.#budget);
    this.#remotes.set(prefix, model);
    return model;
  }
}
