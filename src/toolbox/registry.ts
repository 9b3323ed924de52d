import { join } from "node:path";
import * as z from "zod/mini";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import { StateFile } from "../kernel/storage/state-file.js";
import { clip, nearest } from "../kernel/text.js";
import { roleSchema } from "../kernel/trust.js";
import { check } from "../kernel/zod.js";
import type { Supply } from "./family.js";
import type { Tool } from "./tool.js";

/** What every provider accepts as a function name. */
const NAME = /^[A-Za-z][A-Za-z0-9_-]{0,63}$/;

/** A plug-in may be plain JavaScript, and a misspelt effect or role must not loosen the guard. */
const traitsSchema = z.object({
  effect: z.enum(["read", "act", "risky"]),
  role: z.optional(roleSchema),
});

/** Reflex and the contract count on these being what they are, so none may be hidden. */
const FIXED = ["device_set", "device_get", "get_current_time", "run_shell"];

const switchesSchema = z.object({ disabled: z.array(z.string()) });

/** Tools that come when they are first needed. */
interface Supplier {
  name: string;
  /** Undefined while it is off. */
  open(): Promise<Supply> | undefined;
  warn(problem: string | undefined): void;
  /**
   * Whether it could have a tool of this name. Without it, it is loaded to find out.
   * One that lays claim to names in this way yields them in silence to an earlier supplier, which had them first.
   */
  mayHave?(name: string): boolean;
}

interface Shelf extends Supplier {
  supply?: Promise<Supply>;
  stocking?: Promise<void>;
  tools: Tool[];
}

function vet(tool: Tool, taken: { has(name: string): boolean }): void {
  if (!NAME.test(tool.name)) throw new MoteError("usage", `The tool name "${tool.name}" must match ${NAME}.`);
  if (taken.has(tool.name)) throw new MoteError("usage", `Two tools are named ${tool.name}. Rename one.`);
  check(traitsSchema, tool, "usage", `The tool ${tool.name} is declared wrongly`);
}

/** The tools that exist, and the owner's on/off switch for each. */
export class Registry {
  readonly #added = new Map<string, Tool>();
  readonly #shelves: Shelf[] = [];
  readonly #lent = new Map<string, Tool>();
  #tools = new Map<string, Tool>();
  readonly #schemas = new WeakMap<Tool, Record<string, unknown>>();
  readonly #switches: StateFile<z.infer<typeof switchesSchema>>;

  constructor(folder: string, log: Log) {
    const format = { version: 1, schema: switchesSchema };
    this.#switches = new StateFile(join(folder, "tools.json"), format, { disabled: [] }, log);
  }

  load(): void {
    this.#switches.load();
  }

  /** It hides a supplier's tool of the same name, so a new built-in tool breaks no program that had the name first. */
  add(tool: Tool): void {
    vet(tool, { has: (name) => this.#added.has(name) || FIXED.includes(name) });
    this.#added.set(tool.name, tool);
    this.#tools.set(tool.name, tool);
  }

  /**
   * Adds a node's tools, until the function that it returns is called. Nothing is rebuilt, as hundreds of nodes may
   * come at once. Any other tool hides one of the same name.
   */
  lend(tools: readonly Tool[]): () => void {
    for (const tool of tools) vet(tool, this.#lent);
    for (const tool of tools) this.#lent.set(tool.name, tool);
    return () => {
      for (const { name } of tools) this.#lent.delete(name);
    };
  }

  isLent(tool: Tool): boolean {
    return this.#lent.get(tool.name) === tool;
  }

  addSupplier(supplier: Supplier): void {
    this.#shelves.push({ ...supplier, tools: [] });
  }

  /** Brings the tools up to date: all of them, or as many as it takes to know the one that is `wanted`. */
  async update(wanted?: string): Promise<void> {
    if (wanted === undefined) return void (await Promise.all(this.#shelves.map((shelf) => this.#stock(shelf))));
    if (this.#added.has(wanted) || this.#lent.has(wanted)) return;
    for (const shelf of this.#shelves) {
      if (shelf.mayHave?.(wanted) === false) continue;
      await this.#stock(shelf);
      if (shelf.tools.some(({ name }) => name === wanted)) return;
    }
  }

  /** The name of the supplier that it came from, if one did. */
  supplierOf(tool: Tool): string | undefined {
    return this.#shelves.find(({ tools }) => tools.includes(tool))?.name;
  }

  #stock(shelf: Shelf): Promise<void> {
    shelf.stocking ??= this.#fetch(shelf)
      .catch((error) => shelf.warn(messageOf(error)))
      .finally(() => {
        shelf.stocking = undefined;
      });
    return shelf.stocking;
  }

  async #fetch(shelf: Shelf): Promise<void> {
    shelf.supply ??= shelf.open();
    const supply = (await shelf.supply) ?? [];
    const tools = Array.isArray(supply) ? supply : await supply();
    if (tools.length === shelf.tools.length && tools.every((tool, n) => tool === shelf.tools[n])) return;
    shelf.tools = tools;
    this.#rebuild();
  }

  /** Always in the same order, whichever supplier was quickest, since a prompt's start has to stay the same. */
  #rebuild(): void {
    const tools = new Map<string, Tool>();
    for (const shelf of this.#shelves) {
      let problem: string | undefined;
      for (const tool of shelf.tools.filter(({ name }) => !(shelf.mayHave && tools.has(name)))) {
        try {
          vet(tool, tools);
          tools.set(tool.name, tool);
        } catch (error) {
          problem ??= messageOf(error);
        }
      }
      if (shelf.tools.length > 0) shelf.warn(problem);
    }
    this.#tools = new Map([...tools, ...this.#added]);
  }

  all(): Tool[] {
    const lent = [...this.#lent.values()].filter(({ name }) => !this.#tools.has(name));
    return [...this.#tools.values(), ...lent.sort((a, b) => (a.name < b.name ? -1 : 1))];
  }

  /** The built-in and the added tools as they now are, each with its schema. */
  async described(): Promise<(Tool & { parameters: Record<string, unknown> })[]> {
    await this.update();
    return this.all().map((tool) => ({ ...tool, parameters: this.parameters(tool) }));
  }

  named(name: string): Tool {
    const tool = this.#tools.get(name) ?? this.#lent.get(name);
    if (tool) return tool;
    const [closest] = nearest(name, [...this.#tools.keys(), ...this.#lent.keys()]);
    throw new MoteError("not_found", `There is no tool named "${clip(name, 64)}"; the closest is ${closest}.`);
  }

  /** The JSON Schema of a tool's arguments. */
  parameters(tool: Tool): Record<string, unknown> {
    let parameters = tool.parameters ?? this.#schemas.get(tool);
    if (!parameters) {
      const { $schema: _, ...schema } = z.toJSONSchema(tool.input, { io: "input", unrepresentable: "any" });
      parameters = schema;
      this.#schemas.set(tool, parameters);
    }
    return parameters;
  }

  isEnabled({ name }: Tool): boolean {
    return !this.#switches.data.disabled.includes(name);
  }

  setEnabled({ name }: Tool, enabled: boolean): void {
    const others = this.#switches.data.disabled.filter((other) => other !== name);
    this.#switches.save({ disabled: enabled ? others : [...others, name] });
  }
}
