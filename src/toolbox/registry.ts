import { join } from "node:path";
import * as z from "zod/mini";
import { MoteError } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import { StateFile } from "../kernel/storage/state-file.js";
import { clip, nearest } from "../kernel/text.js";
import { isAtLeast, type Role } from "../kernel/trust.js";
import { check } from "../kernel/zod.js";
import type { Tool } from "./tool.js";

/** What every provider accepts as a function name. */
const NAME = /^[A-Za-z][A-Za-z0-9_-]{0,63}$/;

/** A plug-in may be plain JavaScript, and a misspelt effect or role must not loosen the guard. */
const traitsSchema = z.object({
  effect: z.enum(["read", "act", "risky"]),
  role: z.optional(z.enum(["guest", "member", "owner"])),
});

const switchesSchema = z.object({ disabled: z.array(z.string()) });

/** The tools that exist, and the owner's on/off switch for each. */
export class Registry {
  readonly #tools = new Map<string, Tool>();
  readonly #schemas = new Map<Tool, Record<string, unknown>>();
  readonly #switches: StateFile<z.infer<typeof switchesSchema>>;

  constructor(folder: string, log: Log) {
    const format = { version: 1, schema: switchesSchema };
    this.#switches = new StateFile(join(folder, "tools.json"), format, { disabled: [] }, log);
  }

  load(): void {
    this.#switches.load();
  }

  add(tool: Tool): void {
    if (!NAME.test(tool.name)) throw new MoteError("usage", `The tool name "${tool.name}" must match ${NAME}.`);
    if (this.#tools.has(tool.name)) throw new MoteError("usage", `Two tools are named ${tool.name}. Rename one.`);
    check(traitsSchema, tool, "usage", `The tool ${tool.name} is declared wrongly`);
    this.#tools.set(tool.name, tool);
  }

  all(): Tool[] {
    return [...this.#tools.values()];
  }

  usableBy(role: Role): Tool[] {
    return this.all().filter((tool) => this.isEnabled(tool) && isAtLeast(role, tool.role ?? "owner"));
  }

  named(name: string): Tool {
    const tool = this.#tools.get(name);
    if (tool) return tool;
    const [closest] = nearest(name, this.#tools.keys());
    throw new MoteError("not_found", `There is no tool named "${clip(name, 64)}"; the closest is ${closest}.`);
  }

  /** The JSON Schema of a tool's arguments. */
  parameters(tool: Tool): Record<string, unknown> {
    let parameters = this.#schemas.get(tool);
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
